"""Thresholds for a new domain, from its unlabelled scores and a few random labels.

Samples have their rows along the last axis, so that many are fitted at once.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, logit

from offdomain.analysis.estimate import ALPHA, UNKNOWN, Interval
from offdomain.analysis.metrics import Array, Confusion, ratio
from offdomain.analysis.resampling import DRAWS, generator

EVIDENCE = 0.1
"""The two-sided p-value at which the labels may move a threshold."""
FEWEST_OF_A_CLASS = 3
"""With fewer, a class is seldom both in a bag and out of it, and the estimate of the gain is biased."""
ROUNDING = 1e-4
"""How far a logit may move when a text is scored in another batch."""


class Pool:
    """The scores of a domain's unlabelled texts."""

    def __init__(self, logits: Array) -> None:
        self.logits = np.sort(logits)
        gaps = np.flatnonzero(np.diff(self.logits) > 0)
        middles = (self.logits[gaps] + self.logits[gaps + 1]) / 2
        self._cuts = np.r_[self.logits[0] - 1, middles, self.logits[-1] + 1]
        self._shares_below = np.r_[0, gaps + 1, len(logits)] / len(logits)

    def cut(self, positive_share: ArrayLike) -> Array:
        """The threshold that comes nearest to calling this share positive. Equal scores stay together."""
        borders = (self._shares_below[:-1] + self._shares_below[1:]) / 2
        return np.asarray(self._cuts[np.searchsorted(borders, 1 - np.asarray(positive_share))])

    def prevalence(self, labels: Array, logits: Array) -> Array:
        """The sample's share of positives, corrected for how far its ranks lie from the pool's mean rank.

        This is the regression estimator of survey sampling (Cochran, 1977), with half a row added to each
        class.
        """
        below, up_to = (np.searchsorted(self.logits, logits, side=side) for side in ("left", "right"))
        ranks = (below + up_to) / (2 * len(self.logits)) - 0.5
        offset = ranks.mean(axis=-1)
        centred = ranks - offset[..., None]
        slope = np.fmax(ratio((centred * labels).sum(axis=-1), (centred**2).sum(axis=-1).round(12)), 0)
        share, size = np.clip(labels.mean(axis=-1) - slope * offset, 0, 1), labels.shape[-1]
        return np.asarray((share * size + 0.5) / (size + 1))


def misplaced(labels: Array, logits: Array, threshold: float) -> Array:
    """Whether false positives and false negatives are out of balance, by the exact sign test (McNemar)."""
    false_positives = ((logits > threshold) & (labels == 0)).sum(axis=-1)
    false_negatives = ((logits <= threshold) & (labels == 1)).sum(axis=-1)
    fewer = np.minimum(false_positives, false_negatives)
    return np.asarray(2 * bdtr(fewer, false_positives + false_negatives, 0.5) <= EVIDENCE)


def labelled_threshold(pool: Pool, labels: Array, logits: Array, threshold: float = 0.0) -> Array:
    """The cut at the estimated prevalence, if labels of both classes show `threshold` to be misplaced."""
    moves = _both_classes(labels) & misplaced(labels, logits, threshold)
    return np.where(moves, pool.cut(pool.prevalence(labels, logits)), threshold)


def _both_classes(labels: Array) -> Array:
    return np.asarray(labels.any(axis=-1) & ~labels.all(axis=-1))


def negatives_needed(false_positive_rate: float) -> int:
    """The fewest negative rows that can show a false-positive rate to be at most this."""
    return int(np.ceil(np.log(ALPHA) / np.log1p(-false_positive_rate)))


def lowest_safe_threshold(labels: Array, logits: Array, false_positive_rate: float) -> Array:
    """The lowest threshold whose true false-positive rate is at most the given one, with 95% confidence.

    It is an order statistic of the negative rows (Tong, Feng and Li, 2018), and NaN if they are too few.
    """
    negatives = (labels == 0).sum(axis=-1, keepdims=True)
    passing = np.minimum(np.arange(labels.shape[-1]), negatives)
    safe = (bdtr(passing, negatives, false_positive_rate) <= ALPHA).sum(axis=-1, keepdims=True)
    highest_first = np.sort(np.where(labels == 0, logits, -np.inf), axis=-1)[..., ::-1]
    found = np.take_along_axis(highest_first, safe - 1, axis=-1) + ROUNDING
    return np.where(safe > 0, found, np.nan)[..., 0]


def prior_threshold(model_prior: float, prior: float) -> float:
    """Where the log-odds of a model that assumes one share of positives are 0 under another."""
    return float(logit(model_prior) - logit(prior))


def adapt_threshold(
    pool: Pool, labels: Array, logits: Array, threshold: float, false_positive_rate: float | None = None
) -> tuple[float, Interval]:
    """One sample's threshold, raised if need be to keep a false-positive rate, and its gain in Macro-F1.

    The gain is out of bag: the rule is fitted on a bootstrap draw and scored on the rows that the draw
    missed. The value is the mean over draws, and the interval their middle 95%.
    """

    def rule(rows: Array) -> Array:
        found = labelled_threshold(pool, labels[rows], logits[rows], threshold)
        if false_positive_rate is None:
            return found
        return np.asarray(
            np.maximum(found, lowest_safe_threshold(labels[rows], logits[rows], false_positive_rate))
        )

    size = len(labels)
    chosen = float(rule(np.arange(size)))
    if chosen == threshold:
        return chosen, Interval(0.0, 0.0, 0.0)
    if np.bincount(labels, minlength=2).min() < FEWEST_OF_A_CLASS:
        return chosen, UNKNOWN
    bags = generator("bags").integers(size, size=(DRAWS, size))
    missed = np.ones(bags.shape, dtype=bool)
    np.put_along_axis(missed, bags, False, axis=1)
    positive, negative, fitted = missed & (labels == 1), missed & (labels == 0), rule(bags)
    usable = _both_classes(labels[bags]) & positive.any(axis=1) & negative.any(axis=1) & ~np.isnan(fitted)
    if not usable.any():
        return chosen, UNKNOWN

    def macro_f1(called: Array) -> Array:
        rows = (positive & called, negative & called, positive, negative)
        return Confusion(*(part[usable].sum(axis=1) for part in rows)).macro_f1()

    gains = macro_f1(logits > fitted[:, None]) - macro_f1(logits > threshold)
    return chosen, Interval(float(gains.mean()), *np.quantile(gains, [ALPHA / 2, 1 - ALPHA / 2]).tolist())
