"""Classification metrics. Labels are 0 or 1, and a row is called positive when its logit is above 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def ratio(top: ArrayLike, bottom: ArrayLike) -> Array:
    """`top / bottom`, and NaN where `bottom` is 0."""
    return np.asarray(np.divide(top, np.where(np.equal(bottom, 0), np.nan, bottom)))


def has_both_classes(labels: ArrayLike) -> bool:
    return bool(np.any(labels) and not np.all(labels))


@dataclass(frozen=True)
class Confusion:
    """Counts or weights of one or many decisions, in arrays that broadcast against each other."""

    tp: Array
    fp: Array
    positives: Array
    negatives: Array

    @classmethod
    def of(cls, labels: ArrayLike, predicted: ArrayLike) -> "Confusion":
        truth, called = np.asarray(labels, dtype=bool), np.asarray(predicted, dtype=bool)
        if truth.shape != called.shape:
            raise ValueError(f"Labels have shape {truth.shape} and predictions {called.shape}.")
        counts = (truth & called, ~truth & called, truth, ~truth)
        return cls(*(np.asarray(rows.sum(), dtype=float) for rows in counts))

    @property
    def tn(self) -> Array:
        return np.asarray(self.negatives - self.fp)

    @property
    def fn(self) -> Array:
        return np.asarray(self.positives - self.tp)

    def macro_f1(self) -> Array:
        """The mean of the two classes' F1. Meaningful only where both classes are present."""
        positive_side = self.tp + self.fp + self.positives
        negative_side = 2 * (self.positives + self.negatives) - positive_side
        # One division of whole numbers, so that equally good thresholds tie exactly.
        with np.errstate(invalid="ignore"):
            return np.asarray(
                (self.tp * negative_side + self.tn * positive_side) / (positive_side * negative_side)
            )

    def balanced_accuracy(self) -> Array:
        """The mean of the two classes' recall."""
        hits = self.tp * self.negatives + self.tn * self.positives
        return ratio(hits, 2 * self.positives * self.negatives)

    def mcc(self) -> Array:
        """Matthews correlation; 0 when every row gets the same call, as in scikit-learn."""
        spread = (self.tp + self.fp) * (self.tn + self.fn) * self.positives * self.negatives
        return np.nan_to_num(ratio(self.tp * self.tn - self.fp * self.fn, np.sqrt(spread)))

    def at_prior(self, prior: float) -> "Confusion":
        """The same error rates on rows of which the share `prior` is positive."""
        return Confusion(
            self.tp / self.positives * prior,
            self.fp / self.negatives * (1 - prior),
            np.asarray(prior),
            np.asarray(1 - prior),
        )


def descending_ranks(scores: ArrayLike) -> tuple[Array, int]:
    """Each row's place among the distinct scores, counted from 1 at the highest, and how many there are."""
    distinct, places = np.unique(-np.asarray(scores, dtype=float), return_inverse=True)
    return places + 1, len(distinct)


def accumulate(positives: Array, negatives: Array) -> Confusion:
    """The decisions that call the first 1, 2, ... bins of the last axis positive."""
    tp, fp = np.cumsum(positives, axis=-1, dtype=float), np.cumsum(negatives, axis=-1, dtype=float)
    return Confusion(tp, fp, tp[..., -1:], fp[..., -1:])


def every_threshold(labels: ArrayLike, scores: ArrayLike) -> Confusion:
    """Every decision that a threshold can make, from calling no row positive to calling all."""
    truth = np.asarray(labels, dtype=bool)
    ranks, count = descending_ranks(scores)
    return accumulate(*(np.bincount(ranks[rows], minlength=count + 1) for rows in (truth, ~truth)))


def area_under_roc(curve: Confusion) -> Array:
    return ratio(np.trapezoid(curve.tp, curve.fp), (curve.positives * curve.negatives)[..., 0])


def average_precision(curve: Confusion) -> float:
    """The area under the precision-recall curve, summed by steps as in scikit-learn."""
    precision = curve.tp[1:] / (curve.tp + curve.fp)[1:]
    return float(np.diff(curve.tp) @ precision / curve.positives[0])


def recall_at(curve: Confusion, false_positive_rate: float) -> float:
    """The highest recall of a threshold whose false-positive rate is at most the given one."""
    return float(curve.tp[curve.fp / curve.negatives <= false_positive_rate][-1] / curve.positives[0])


def macro_f1(labels: ArrayLike, predicted: ArrayLike) -> float:
    """The mean of the two classes' F1 for 0/1 calls; NaN on one-class labels."""
    return float(Confusion.of(labels, predicted).macro_f1()) if has_both_classes(labels) else np.nan


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a positive row outscores a negative one, ties counting half; NaN on one class."""
    if not has_both_classes(labels) or np.isnan(scores).any():
        return np.nan
    return float(area_under_roc(every_threshold(labels, scores)))
