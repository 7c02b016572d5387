"""TF-IDF of words and word pairs, as scikit-learn computes it, but counted on integers and not on strings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from sklearn.preprocessing import normalize

from offdomain.models.protocol import Progress
from offdomain.models.words import Numbers, number_all, numbered, numbering, worth_keeping

MOST_TERMS = 100_000
ROWS_AT_ONCE = 2000

# A term's code is its first word's number times this, plus for a pair the second's number and 1.
# Codes therefore sort as the terms do.
_BASE = np.int64(2**32)


@dataclass(frozen=True)
class Features:
    terms: list[str]
    """In alphabetical order. A pair is two words with a space between."""
    idf: NDArray[np.float64]

    @classmethod
    def learn(cls, texts: Sequence[str]) -> tuple[Self, Any]:
        """The features that training texts give, and the texts' matrix of them."""
        words, rows = number_all(texts)
        codes, spread = _spread(rows)
        kept = worth_keeping(spread, len(rows), MOST_TERMS)
        firsts, seconds = (part.tolist() for part in divmod(codes[kept], _BASE))
        terms = [
            f"{words[first - 1]} {words[second - 2]}" if second else words[first - 1]
            for first, second in zip(firsts, seconds, strict=True)
        ]
        features = cls(terms, np.log((1 + len(rows)) / (1 + spread[kept])) + 1)
        found = vstack([_known(_occurrences(batch), codes[kept]) for batch in _batches(rows)], format="csr")
        return features, features._weigh(_counted_by_first_use(found))

    def matrix(self, texts: Sequence[str]) -> Any:
        numbers, codes = self._codes
        found = _known(_occurrences([numbered(text, numbers) for text in texts]), codes)
        return self._weigh(_counted(found))

    def scores(
        self, texts: Sequence[str], score: Callable[[Any], NDArray[np.float64]], progress: Progress | None
    ) -> NDArray[np.float64]:
        """What `score` makes of the texts' matrix, a batch at a time."""
        parts = [np.empty(0)]
        for done, batch in enumerate(_batches(texts), 1):
            parts.append(score(self.matrix(batch)))
            if progress:
                progress(min(done * ROWS_AT_ONCE / len(texts), 1.0))
        return np.concatenate(parts)

    def to_record(self) -> dict[str, Any]:
        return {"terms": self.terms, "idf": self.idf.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(record["terms"], np.array(record["idf"]))

    @cached_property
    def _codes(self) -> tuple[dict[str, int], NDArray[np.int64]]:
        numbers = numbering(sorted(set(" ".join(self.terms).split())))
        parts = [term.partition(" ") for term in self.terms]
        firsts = np.array([numbers[first] for first, _, _ in parts], np.int64)
        seconds = np.array([numbers[second] + 1 if second else 0 for _, _, second in parts], np.int64)
        return numbers, firsts * _BASE + seconds

    def _weigh(self, counts: Any) -> Any:
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return normalize(counts, copy=False) if self.terms else counts


def _batches(rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))


def _occurrences(rows: Sequence[Numbers]) -> Any:
    """A sparse row per text, with a 1 at the code of each word and then of each pair, repeats included."""
    codes = []
    for row in rows:
        words = row * _BASE
        codes.append(np.concatenate([words, words[:-1] + row[1:] + 1]))
    ends = np.cumsum([0, *map(len, codes)])
    return csr_array((np.ones(ends[-1], bool), np.concatenate(codes), ends), shape=(len(rows), 2**62))


def _spread(rows: Sequence[Numbers]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The code of every term, and how many rows hold it."""
    codes = []
    for found in map(_occurrences, _batches(rows)):
        found.sum_duplicates()
        codes.append(found.indices)
    return np.unique(np.concatenate(codes), return_counts=True)


def _known(found: Any, codes: NDArray[np.int64]) -> Any:
    """The occurrences of the terms with the sorted `codes`, in a column for each."""
    columns = np.searchsorted(codes, found.indices)
    hits = np.flatnonzero(np.append(codes, -1)[columns] == found.indices)
    places = columns[hits].astype(np.int32), np.searchsorted(hits, found.indptr).astype(np.int32)
    return csr_array((np.ones(len(hits)), *places), shape=(found.shape[0], len(codes)))


def _counted(found: Any) -> Any:
    # A trip through columns sorts each row in linear time.
    counts = found.tocsc().tocsr()
    counts.sum_duplicates()
    return counts


def _counted_by_first_use(found: Any) -> Any:
    """Rows list their terms in the order of first use, as scikit-learn's do. It decides a fit's last bits."""
    first_use = np.full(found.shape[1], found.nnz)
    np.minimum.at(first_use, found.indices, np.arange(found.nnz))
    order = np.argsort(first_use)
    return _counted(found[:, order])[:, np.argsort(order)]
