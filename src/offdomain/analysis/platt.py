"""A line that turns scores into calibrated log-odds."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from offdomain.analysis.metrics import Array

LEAST_SLOPE = 0.01
SLOPE_PRIOR_WIDTH = 10.0


def platt(margins: Array, labels: Array, weights: Array | float = 1.0) -> tuple[float, float]:
    """The slope and offset that turn margins into log-odds (Platt, 1999).

    Platt's softened targets keep both finite when the rows are separable. A wide normal prior keeps a few
    rows with nearly equal margins from making the slope steep, and its floor keeps the ranking.
    """
    negatives, positives = np.bincount(labels, minlength=2)
    weights = np.broadcast_to(weights, margins.shape)
    targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss_and_gradient(line: Array) -> tuple[float, list[float]]:
        slope, offset = line
        logits = slope * margins + offset
        pull = slope / SLOPE_PRIOR_WIDTH**2
        errors = weights * (expit(logits) - targets)
        loss = weights @ (np.logaddexp(0, logits) - targets * logits) + pull * slope / 2
        return loss, [errors @ margins + pull, errors.sum()]

    bounds = [(LEAST_SLOPE, None), (None, None)]
    slope, offset = minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds, tol=1e-12).x
    return float(slope), float(offset)
