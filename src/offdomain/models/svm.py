"""`tfidf-svm`: a linear support vector machine, its margin turned into log-odds on the validation rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from offdomain.analysis.platt import platt
from offdomain.models.features import Features
from offdomain.models.protocol import (
    Examples,
    Model,
    Progress,
    Settings,
    Trained,
    class_weights,
    require_both_classes,
)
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
    """The problem is convex, so the solver's order is fixed and every seed gives the same fit."""
    require_both_classes(validation.labels, "no margin can be calibrated")

    def learn(features: Features, matrix: Any, weights: NDArray[np.float64]) -> Linear:
        machine = LinearSVC(C=1.0, loss="hinge", max_iter=100_000, random_state=0)
        machine.fit(matrix, train.labels, sample_weight=weights)
        margin = Linear(features, machine.coef_[0], float(machine.intercept_[0]))
        # Unweighted calibration would put back the class prior that the weights took out.
        balance = class_weights(validation.labels, settings)[validation.labels]
        slope, offset = platt(margin.logits(validation.texts), validation.labels, balance)
        return Linear(features, slope * margin.coefficients, slope * margin.intercept + offset)

    return fit_with(learn, settings, train, validation, progress)
