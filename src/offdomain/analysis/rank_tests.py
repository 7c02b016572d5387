"""Tests on ranks (Demšar, 2006), with answers for the all-tied cases in which scipy gives NaN."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from offdomain.analysis.metrics import Array

DIGITS = 12
"""Scores that agree to this many decimals are tied."""
EXACT_UP_TO = 50


def _signed_ranks(differences: ArrayLike) -> Array:
    rounded = np.round(np.asarray(differences, dtype=float), DIGITS)
    nonzero = rounded[rounded != 0]
    return np.asarray(np.sign(nonzero) * stats.rankdata(np.abs(nonzero)))


def wilcoxon(differences: ArrayLike, *, greater: bool = False) -> float:
    """The signed-rank p-value, two-sided or for a positive shift. Zeros are dropped, and all zeros give 1."""
    ranks = _signed_ranks(differences)
    if len(ranks) > EXACT_UP_TO:
        return float(stats.wilcoxon(ranks, alternative="greater" if greater else "two-sided").pvalue)
    # scipy is exact under ties only up to 13 pairs, by listing every choice of signs. Ranks are multiples
    # of a half, so convolution gives the same distribution for any number.
    chances = np.ones(1)
    for doubled in np.abs(2 * ranks).astype(int):
        chances = np.convolve(chances, np.r_[0.5, np.zeros(doubled - 1), 0.5])
    seen = int(2 * ranks[ranks > 0].sum())
    above, below = chances[seen:].sum(), chances[: seen + 1].sum()
    return float(min(above if greater else 2 * min(above, below), 1))


def rank_biserial(differences: ArrayLike) -> float:
    """Positive less negative rank sum, over their total: from -1 to 1, and 0 when all differences are 0."""
    ranks = _signed_ranks(differences)
    return float(ranks.sum() / np.abs(ranks).sum()) if len(ranks) else 0.0


def holm(p_values: ArrayLike) -> Array:
    """Holm's step-down adjustment, in the order given."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)
    adjusted = np.empty(len(raw))
    adjusted[order] = np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)), 1)
    return adjusted


def block_ranks(scores: Array) -> Array:
    """Ranks along the last axis, 1 for the highest score, ties sharing their mean rank."""
    return np.asarray(stats.rankdata(-np.round(scores, DIGITS), axis=-1))


def friedman(scores: Array) -> tuple[float, float]:
    """Chi-squared and p for a line per block and a column for each of three or more models."""
    ranks = block_ranks(scores)
    if (ranks == ranks[:, :1]).all():
        return 0.0, 1.0
    result = stats.friedmanchisquare(*ranks.T)
    return float(result.statistic), float(result.pvalue)


def spearman(first: ArrayLike, second: ArrayLike) -> float:
    """Rank correlation; NaN for fewer than three pairs or a constant side."""
    sides = np.round([first, second], DIGITS)
    if sides.shape[1] < 3 or not np.ptp(sides, axis=1).all():
        return np.nan
    return float(stats.spearmanr(*sides).statistic)
