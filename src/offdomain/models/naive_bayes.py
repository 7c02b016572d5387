"""`tfidf-naive-bayes`: multinomial naive Bayes, whose log-odds are linear in the features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.naive_bayes import MultinomialNB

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
    def learn(features: Features, matrix: Any, weights: NDArray[np.float64]) -> Linear:
        bayes = MultinomialNB(alpha=1.0).fit(matrix, train.labels, sample_weight=weights)
        terms, prior = bayes.feature_log_prob_, bayes.class_log_prior_
        return Linear(features, terms[1] - terms[0], float(prior[1] - prior[0]))

    return fit_with(learn, settings, train, validation, progress)
