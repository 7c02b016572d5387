"""Near-duplicate search: LSH candidates, verified by the exact Jaccard similarity of character 5-grams."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offdomain.audit.families import Sketches, are_candidates, families
from offdomain.audit.sketches import shingle_set, shingles, sketch

THRESHOLD = 0.85

Matches = list[tuple[int, float]]
"""Positions of earlier texts with their Jaccard similarity, the most similar first."""

_BLOCK = 128
_CORE_SAMPLE = 7


def search(texts: Sequence[str], admit: Callable[[int, Matches], bool]) -> None:
    """Call `admit(position, matches)` for each text that may have a near duplicate, earlier texts first.

    A text is compared only with those for which `admit` returned True. That keeps the work linear when one
    page was copied thousands of times. Whether two texts match never depends on the other texts.
    """
    sketches = sketch(texts)
    for family in families(sketches):
        _search_family([texts[position] for position in family], family.tolist(), sketches[family], admit)


def _search_family(
    texts: list[str], positions: list[int], sketches: Sketches, admit: Callable[[int, Matches], bool]
) -> None:
    jaccard = _pair_jaccard(*texts) if len(texts) == 2 else _family_jaccard(texts)
    admitted = np.zeros(len(texts), dtype=bool)
    for start in range(0, len(texts), _BLOCK):
        block = np.arange(start, min(start + _BLOCK, len(texts)))
        others = np.concatenate([np.flatnonzero(admitted), block])
        for member, similarity in zip(block.tolist(), jaccard(block, others), strict=True):
            hits = np.flatnonzero((similarity >= THRESHOLD) & admitted[others])
            if hits.size:
                hits = hits[are_candidates(sketches[member], sketches[others[hits]])]
            matches = [(positions[others[hit]], float(similarity[hit])) for hit in hits]
            admitted[member] = admit(positions[member], sorted(matches, key=lambda match: -match[1]))


_Jaccard = Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[np.float64]]


def _either_only(left: NDArray[np.uint64], right: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The symmetric difference of two sorted sets. A stable sort merges the two runs in one pass."""
    both = np.concatenate([left, right])
    both.sort(kind="stable")
    differs = np.concatenate(([True], both[1:] != both[:-1], [True]))
    return both[differs[1:] & differs[:-1]]


def _pair_jaccard(*texts: str) -> _Jaccard:
    """Most families are pairs, which need no sparse matrix."""
    left, right = map(shingle_set, texts)
    total, differing = len(left) + len(right), len(_either_only(left, right))
    similarity = (total - differing) / (total + differing)
    return lambda rows, others: np.where(rows[:, None] == others, 1.0, similarity)


def _family_jaccard(texts: list[str]) -> _Jaccard:
    """Each text is held as its difference from the family's common core, so a shared template is free."""
    sample = {
        member: shingle_set(texts[member]) for member in range(0, len(texts), len(texts) // _CORE_SAMPLE + 1)
    }
    codes, counts = np.unique(np.concatenate(list(sample.values())), return_counts=True)
    core = codes[2 * counts > len(sample)]
    sizes = np.empty(len(texts), dtype=np.int32)
    differences = []
    for member, text in enumerate(texts):
        own = sample[member] if member in sample else shingle_set(text)
        sizes[member] = len(own)
        differences.append(_either_only(own, core))
    lengths = np.array([len(difference) for difference in differences], dtype=np.int32)
    codes, columns = np.unique(np.concatenate(differences), return_inverse=True)
    matrix = csr_array(
        (np.ones(len(columns), dtype=np.int32), columns, np.concatenate(([0], lengths.cumsum()))),
        shape=(len(texts), len(codes)),
    )

    def jaccard(rows: NDArray[np.intp], others: NDArray[np.intp]) -> NDArray[np.float64]:
        products = matrix @ matrix.T if len(texts) <= _BLOCK else matrix[others] @ matrix[rows].T
        differing = lengths[rows, None] + lengths[others] - 2 * products.toarray().T
        total = sizes[rows, None] + sizes[others]
        return np.asarray((total - differing) / (total + differing))

    return jaccard


def tfidf_cosine(reference: Sequence[str]) -> Callable[[str, str], float]:
    """The cosine of two texts' TF-IDF vectors of 5-grams, with the smoothed IDF of `reference`."""
    codes, frequency = np.unique(
        np.concatenate([shingle_set(text) for text in reference]), return_counts=True
    )

    def vector(text: str) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
        own, counts = np.unique(shingles(text), return_counts=True)
        place = np.minimum(codes.searchsorted(own), len(codes) - 1)
        weights = counts * (np.log((1 + len(reference)) / (1 + frequency[place] * (codes[place] == own))) + 1)
        return own, weights / np.sqrt(np.square(weights).sum())

    def cosine(left: str, right: str) -> float:
        (left_codes, left_weights), (right_codes, right_weights) = vector(left), vector(right)
        place = np.minimum(right_codes.searchsorted(left_codes), len(right_codes) - 1)
        return min(1.0, float((left_weights * right_weights[place])[right_codes[place] == left_codes].sum()))

    return cosine
