"""`tfidf-logistic`: logistic regression on TF-IDF of words and word pairs. The recipe is frozen."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from offdomain.files import read_record, write_record
from offdomain.models.protocol import Examples, Model, Progress, Settings, Trained, class_weights, outcome_of

FILE = "tfidf.json"
FORMAT_VERSION = 1
FEWEST_ROWS = 2
LARGEST_SHARE = 0.9
MOST_TERMS = 100_000
ROWS_AT_ONCE = 2000

# These scripts put no spaces between words, so each letter, with its marks, counts as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*|[\p{{L}}\p{{N}}]\p{{M}}*",
    regex.VERSION1,
)
_ASCII_WORD = regex.compile(r"[a-z0-9]+")


def terms_of(text: str) -> list[str]:
    """The words of a text, with their combining marks and without case, then each pair of neighbours."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    words: list[str] = (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)
    return words + list(map(" ".join, pairwise(words)))


@dataclass(frozen=True)
class TfidfLogistic:
    terms: list[str]
    idf: NDArray[np.float64]
    coefficients: NDArray[np.float64]
    intercept: float

    @cached_property
    def _counter(self) -> Any:
        return CountVectorizer(analyzer=terms_of, vocabulary=self.terms, dtype=np.float64)

    def logits(self, texts: Sequence[str], progress: Progress | None = None) -> NDArray[np.float64]:
        logits = np.full(len(texts), self.intercept)
        for start in range(0, len(texts), ROWS_AT_ONCE):
            stop = min(start + ROWS_AT_ONCE, len(texts))
            if self.terms:
                counts = self._counter.transform(texts[start:stop])
                logits[start:stop] += _weigh(counts, self.idf) @ self.coefficients
            if progress:
                progress(stop / len(texts))
        return logits

    def save(self, folder: Path) -> None:
        numbers = {"idf": self.idf.tolist(), "coefficients": self.coefficients.tolist()}
        record = {"intercept": self.intercept, "terms": self.terms, **numbers}
        write_record(folder / FILE, FORMAT_VERSION, record)


def fit(
    model: Model,
    settings: Settings,
    seed: int,
    train: Examples,
    validation: Examples,
    progress: Progress | None = None,
) -> Trained:
    """Nothing here is random, so every seed gives the same fit."""
    weights = class_weights(train.labels, settings)[train.labels]
    terms, counts = _count_terms(train.texts)
    idf = np.log((1 + len(train.texts)) / (1 + counts.getnnz(axis=0))) + 1 if terms else np.empty(0)
    if terms:
        regression = LogisticRegression(C=1.0, max_iter=1000)
        regression.fit(_weigh(counts, idf), train.labels, sample_weight=weights)
        classifier = TfidfLogistic(terms, idf, regression.coef_[0], float(regression.intercept_[0]))
    else:
        negative, positive = np.bincount(train.labels, weights)
        classifier = TfidfLogistic([], idf, np.empty(0), float(np.log(positive / negative)))
    logits = classifier.logits(validation.texts)
    if progress:
        progress(1.0)
    return Trained(outcome_of(logits), classifier, logits, epochs=(), best_epoch=0, device="cpu")


def load(folder: Path, settings: Settings) -> TfidfLogistic:
    record = read_record(folder / FILE, FORMAT_VERSION)
    return TfidfLogistic(
        record["terms"], np.array(record["idf"]), np.array(record["coefficients"]), record["intercept"]
    )


def _count_terms(texts: Sequence[str]) -> tuple[list[str], Any]:
    """The terms that are neither rare nor nearly everywhere, and their counts in each text."""
    if not any(map(terms_of, texts)):
        return [], None
    counter = CountVectorizer(analyzer=terms_of, dtype=np.float64)
    counts = counter.fit_transform(texts)
    rows = counts.getnnz(axis=0)
    usable = np.flatnonzero((rows >= FEWEST_ROWS) & (rows <= LARGEST_SHARE * len(texts)))
    # scikit-learn's own cap breaks ties with an unstable sort, which differs between processors.
    kept = np.sort(usable[np.argsort(-rows[usable], kind="stable")[:MOST_TERMS]])
    return counter.get_feature_names_out()[kept].tolist(), counts[:, kept]


def _weigh(counts: Any, idf: NDArray[np.float64]) -> Any:
    features = counts.copy()
    features.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return normalize(features, copy=False)
