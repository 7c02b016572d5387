"""`tfidf-logistic`: logistic regression with an L2 penalty."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from offdomain.models.features import Features
from offdomain.models.protocol import Examples, Model, Progress, Settings, Trained
from offdomain.models.tfidf import Linear, fit_with, load

__all__ = ["fit", "load"]


def fit(
    model: Model,
    settings: Settings,
    seed: int,
    train: Examples,
    validation: Examples,
    progress: Progress | None = None,
) -> Trained:
    """Nothing here is random, so every seed gives the same fit."""

    def learn(features: Features, matrix: Any, weights: NDArray[np.float64]) -> Linear:
        regression = LogisticRegression(C=1.0, max_iter=1000).fit(matrix, train.labels, sample_weight=weights)
        return Linear(features, regression.coef_[0], float(regression.intercept_[0]))

    return fit_with(learn, settings, train, validation, progress)
