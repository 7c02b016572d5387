"""Character 5-grams as numbers, and MinHash sketches of them, computed for many texts at once."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

SHINGLE = 5
BINS = 256

_EMPTY = np.iinfo(np.uint32).max
# Small enough that every intermediate array stays in the processor's cache.
_BATCH_CHARACTERS = 1 << 16
_FILL_ROWS = 1024
# For each bin, the order in which it tries the others. RandomState's stream is frozen across numpy releases.
_DONORS = np.random.RandomState(0).rand(BINS, BINS).argsort(axis=0)


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")


def _folded(text: str) -> str:
    """Without case, which uncased models cannot see. A text shorter than a shingle is its only shingle."""
    return text.casefold().ljust(SHINGLE, "\0")


def shingles(text: str) -> NDArray[np.uint64]:
    """A 64-bit code for each 5-gram, sorted, repeats included."""
    points = _code_points(_folded(text)).astype(np.uint64)
    pairs = points[:-1] << np.uint64(21) | points[1:]
    codes = (pairs[:-3] << np.uint64(21) | points[2:-2]) * np.uint64(0x9E3779B97F4A7C15) + pairs[3:]
    codes.sort()
    return codes


def shingle_set(text: str) -> NDArray[np.uint64]:
    codes = shingles(text)
    return codes[np.concatenate(([True], codes[1:] != codes[:-1]))]


def sketch(texts: Sequence[str]) -> NDArray[np.uint8]:
    """One row of BINS bytes a text. Two rows agree in a share of bins that estimates the texts' Jaccard.

    One-permutation hashing (Li, Owen and Zhang 2012) with optimal densification (Shrivastava 2017),
    keeping one byte of each minimum (Li and König 2010).
    """
    sketches = np.empty((len(texts), BINS), dtype=np.uint8)
    for start in range(0, len(texts), _FILL_ROWS):
        minima = np.concatenate([_minima(batch) for batch in _batches(texts[start : start + _FILL_ROWS])])
        sketches[start : start + _FILL_ROWS] = _densified(minima)
    return sketches


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(_folded(text))
        size += len(text)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _minima(texts: list[str]) -> NDArray[np.uint32]:
    points = _code_points("".join(texts))
    pairs = points[:-1] * np.uint32(0x9E3779B1)
    pairs += points[1:]
    hashes = pairs[:-3] * np.uint32(0x85EBCA6B)
    hashes += pairs[2:-1]
    hashes *= np.uint32(0xC2B2AE35)
    hashes += points[4:]
    hashes ^= hashes >> np.uint32(15)
    hashes *= np.uint32(0x2C1B3C6D)
    hashes ^= hashes >> np.uint32(13)
    hashes *= np.uint32(0x297A2D39)

    lengths = np.fromiter(map(len, texts), dtype=np.intp, count=len(texts))
    cells = np.repeat(np.arange(len(texts)) * BINS, lengths)[: len(hashes)]
    cells += hashes >> np.uint32(24)
    straddling = lengths.cumsum()[:-1, None] - np.arange(1, SHINGLE)
    hashes[straddling] = _EMPTY
    minima = np.full(len(texts) * BINS, _EMPTY, dtype=np.uint32)
    np.minimum.at(minima, cells, hashes)
    return minima.reshape(-1, BINS)


def _densified(minima: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Fill each empty bin from the first of its donors that is not empty."""
    empty = (minima == _EMPTY).ravel()
    values = (minima ^ minima >> np.uint32(8)).astype(np.uint8).ravel()
    pending = np.flatnonzero(empty)
    for step in _DONORS - np.arange(BINS):
        if not pending.size:
            break
        donors = pending + step[pending & (BINS - 1)]
        values[pending] = values[donors]
        pending = pending.compress(empty[donors])
    return values.reshape(-1, BINS)
