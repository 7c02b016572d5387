"""What the TF-IDF baselines share: the way they are fitted, and a linear classifier with its file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offdomain.files import read_record, write_record
from offdomain.models.features import Features
from offdomain.models.protocol import (
    Classifier,
    Examples,
    Progress,
    Settings,
    Trained,
    class_weights,
    outcome_of,
)

FILE = "tfidf.json"
FORMAT_VERSION = 1

Learner = Callable[[Features, Any, NDArray[np.float64]], Classifier]
"""Makes a classifier from the features, the training rows' matrix of them, and each row's weight."""


@dataclass(frozen=True)
class Linear:
    features: Features
    coefficients: NDArray[np.float64]
    intercept: float

    def logits(self, texts: Sequence[str], progress: Progress | None = None) -> NDArray[np.float64]:
        return self.features.scores(texts, lambda rows: rows @ self.coefficients + self.intercept, progress)

    def save(self, folder: Path) -> None:
        record = {"intercept": self.intercept, **self.features.to_record()}
        write_record(folder / FILE, FORMAT_VERSION, record | {"coefficients": self.coefficients.tolist()})


def fit_with(
    learn: Learner, settings: Settings, train: Examples, validation: Examples, progress: Progress | None
) -> Trained:
    """Where no term qualifies there is nothing to learn from, and every text gets the training log-odds."""
    weights = class_weights(train.labels, settings)[train.labels]
    features, matrix = Features.learn(train.texts)
    if features.terms:
        classifier = learn(features, matrix, weights)
    else:
        negative, positive = np.bincount(train.labels, weights)
        classifier = Linear(features, np.empty(0), float(np.log(positive / negative)))
    logits = classifier.logits(validation.texts)
    if progress:
        progress(1.0)
    return Trained(outcome_of(logits), classifier, logits, epochs=(), best_epoch=0, device="cpu")


def load(folder: Path, settings: Settings) -> Linear:
    record = read_record(folder / FILE, FORMAT_VERSION)
    return Linear(Features.from_record(record), np.array(record["coefficients"]), record["intercept"])
