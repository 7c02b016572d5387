"""Locality-sensitive hashing: which texts are alike enough to be worth comparing exactly."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from datasketch import LeanMinHash, MinHashLSH
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from offdomain.audit.sketches import BINS

# 32 bands of 8 bins miss a pair at Jaccard 0.85 with probability (1 - 0.85^8)^32, 4 in 100,000.
# datasketch's own choice for that threshold misses half of them.
BAND = 8
# Sketches at 0.85 differ in 38 bins, give or take 6, and by somewhat more for short texts.
MOST_DIFFERING_BINS = 68
# A band that more texts than this share is not screened pair by pair.
_CROWD = 16

Sketches = NDArray[np.uint8]
Positions = NDArray[np.intp]


def are_candidates(sketch: Sketches, others: Sketches) -> NDArray[np.bool_]:
    """Whether each of `others` shares a band with `sketch` and differs from it in few bins."""
    shares_band = (sketch.view(np.uint64) == others.view(np.uint64)).any(axis=1)
    return np.asarray(shares_band & (_differing(sketch, others) <= MOST_DIFFERING_BINS))


def families(sketches: Sketches) -> list[Positions]:
    """Disjoint sets of two or more positions, ascending. Every pair of candidates lies within one."""
    links = [pair for buckets in _buckets(sketches) for pair in _links(sketches, buckets)]
    if not links:
        return []
    left, right = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(len(sketches),) * 2)
    _, family = connected_components(graph, directed=False)
    members = np.flatnonzero(np.bincount(family)[family] > 1)
    members = members[family[members].argsort(kind="stable")]
    return np.split(members, np.flatnonzero(np.diff(family[members])) + 1) if members.size else []


def _differing(left: Sketches, right: Sketches) -> NDArray[np.uint16]:
    return np.asarray((left != right).sum(axis=1, dtype=np.uint16))


def _may_have_a_candidate(sketches: Sketches) -> NDArray[np.bool_]:
    """Most texts have none, and sorting each band shows that far faster than the index could take them in."""
    possible = np.zeros(len(sketches), dtype=bool)
    for keys in sketches.view(np.uint64).T:
        order = keys.argsort()
        ordered = keys[order]
        for gap in range(1, _CROWD + 1):
            same = np.flatnonzero(ordered[gap:] == ordered[:-gap])
            pairs = order[np.stack([same, same + gap])]
            pairs = pairs[:, ~possible[pairs].all(axis=0)]
            if gap < _CROWD:
                pairs = pairs[:, _differing(*sketches[pairs]) <= MOST_DIFFERING_BINS]
            possible[pairs] = True
    return possible


def _buckets(sketches: Sketches) -> Iterator[list[set[int]]]:
    """For each band, the index's buckets that hold more than one text."""
    index = MinHashLSH(num_perm=BINS, params=(BINS // BAND, BAND))
    for position in np.flatnonzero(_may_have_a_candidate(sketches)).tolist():
        minhash = LeanMinHash(seed=0, hashvalues=sketches[position], scheme="affine32")
        index.insert(position, minhash, check_duplication=False)
    for table in index.hashtables:
        yield [bucket for bucket in map(table.get, table.keys()) if len(bucket) > 1]


def _links(sketches: Sketches, buckets: list[set[int]]) -> Iterator[Positions]:
    """Pairs that connect all the candidates in each bucket, without listing every pair of a crowded one.

    Each round compares a bucket's members with its first, and retires those that are close to it. A
    candidate of a retired member is, by the triangle inequality, within `reach` of the first.
    """
    members = np.fromiter(chain.from_iterable(buckets), dtype=np.intp)
    bucket = np.repeat(np.arange(len(buckets)), [len(bucket) for bucket in buckets])
    while members.size:
        starts = np.flatnonzero(np.diff(bucket, prepend=-1))
        sizes = np.diff(starts, append=len(members))
        first = np.repeat(members[starts], sizes)
        distance = _differing(sketches[members], sketches[first])
        close = distance <= MOST_DIFFERING_BINS
        reach = np.repeat(np.maximum.reduceat(distance * close, starts), sizes) + MOST_DIFFERING_BINS
        yield np.stack([first, members])[:, (distance <= reach) & (members != first)]
        members, bucket = members[~close], bucket[~close]
