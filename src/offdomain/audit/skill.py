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
# What a coin scores that knows the class shares, whatever they are.
COIN_MACRO_F1 = 0.5

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Skill:
    """The defaults stand for a score that cannot be measured."""

    macro_f1: float = nan
    beats_chance: bool = False


def skill_of(labels: Mask, predicted: Mask) -> Skill:
    """To beat chance is to outscore a coin and to pass Fisher's exact test. No constant predictor does."""
    if labels.all() or not labels.any():
        return Skill()
    p = hypergeom.sf((labels & predicted).sum() - 1, len(labels), labels.sum(), predicted.sum())
    score = macro_f1(labels, predicted)
    return Skill(score, bool(score > COIN_MACRO_F1 and p < SIGNIFICANCE))


def predict_held_out(features: csr_array, labels: Mask, training: Mask, *, balanced: bool) -> Mask:
    """Fit a logistic regression on the training rows, and label the others."""
    known, answers = features[training], labels[training]
    if known.nnz == 0 or answers.all() or not answers.any():
        # One answer for all folds: with equal classes, each fold's own majority would mimic a coin.
        return np.full((~training).sum(), labels.mean() > 0.5)
    model = LogisticRegression(class_weight="balanced" if balanced else None, max_iter=1000)
    return np.asarray(model.fit(known.astype(float), answers).predict(features[~training]), dtype=bool)


def folds_of(labels: Mask, groups: NDArray[np.generic]) -> NDArray[np.int64]:
    """A fold for each row: stratified, the same in every run, and one for all rows of a group."""
    order = np.lexsort((np.random.default_rng(SEED).random(len(labels)), labels))
    folds = np.empty(len(labels), dtype=np.int64)
    folds[order] = pd.factorize(groups[order])[0] % FOLDS
    return folds


def cross_fitted_skill(labels: Mask, groups: NDArray[np.generic], predict: Callable[[Mask], Mask]) -> Skill:
    """Label each fold by `predict(the other folds)`."""
    if min(labels.sum(), (~labels).sum()) < FOLDS:
        return Skill()
    folds = folds_of(labels, groups)
    if not folds.any():
        return Skill()
    predicted = np.empty_like(labels)
    for fold in np.unique(folds):
        predicted[folds == fold] = predict(folds != fold)
    return skill_of(labels, predicted)
