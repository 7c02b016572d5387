"""Held-out scores of the small classifiers that the audit trains, and whether they beat chance."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.stats import hypergeom
from sklearn.linear_model import LogisticRegression

from offdomain.analysis.metrics import macro_f1

FOLDS = 3
SEED = 0
# An audit makes dozens of tests, and none should raise an alarm on random labels.
SIGNIFICANCE = 0.001

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Skill:
    """The defaults stand for a score that cannot be measured."""

    macro_f1: float = nan
    beats_chance: bool = False


def skill_of(labels: Mask, predicted: Mask) -> Skill:
    """Macro-F1, and Fisher's one-sided exact test, which a constant predictor never passes."""
    if labels.all() or not labels.any():
        return Skill()
    p = hypergeom.sf((labels & predicted).sum() - 1, len(labels), labels.sum(), predicted.sum())
    return Skill(macro_f1(labels, predicted), bool(p < SIGNIFICANCE))


def predict_held_out(features: csr_array, labels: Mask, training: Mask, *, balanced: bool) -> Mask:
    """Fit a logistic regression on the training rows, and label the others."""
    known, answers = features[training], labels[training]
    if known.nnz == 0 or answers.all() or not answers.any():
        return np.full((~training).sum(), 2 * answers.sum() > len(answers))
    model = LogisticRegression(class_weight="balanced" if balanced else None, max_iter=1000)
    return np.asarray(model.fit(known.astype(float), answers).predict(features[~training]), dtype=bool)


def cross_fitted_skill(labels: Mask, groups: NDArray[np.generic], predict: Callable[[Mask], Mask]) -> Skill:
    """Score every row by `predict(training)` of the other folds. Folds are stratified and keep groups whole."""
    if min(labels.sum(), (~labels).sum()) < FOLDS:
        return Skill()
    order = np.lexsort((np.random.default_rng(SEED).random(len(labels)), labels))
    folds = np.empty(len(labels), dtype=int)
    folds[order] = pd.factorize(groups[order])[0] % FOLDS
    if not folds.any():
        return Skill()
    predicted = np.empty_like(labels)
    for fold in np.unique(folds):
        predicted[folds == fold] = predict(folds != fold)
    return skill_of(labels, predicted)
