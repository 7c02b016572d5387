"""How much of a loss a better threshold would recover. All of it uses target labels, so it is diagnostic."""

from dataclasses import dataclass

import numpy as np

from offdomain.analysis.metrics import (
    Array,
    Confusion,
    accumulate,
    area_under_roc,
    descending_ranks,
    every_threshold,
)
from offdomain.analysis.resampling import Resamples

REPEATS = 20
CANDIDATES = 256
CRITERIA = {"macro_f1": Confusion.macro_f1, "balanced_accuracy": Confusion.balanced_accuracy}


def decisions(labels: Array, logits: Array, rows: Resamples) -> dict[str, Array]:
    """Each of `CRITERIA` at the threshold 0, on each resample."""
    tn, fp, fn, tp = rows.totals(2 * labels + (logits > 0), 4).T
    counts = Confusion(tp, fp, tp + fn, tn + fp)
    return {name: criterion(counts) for name, criterion in CRITERIA.items()}


def ranking(labels: Array, logits: Array, rows: Resamples) -> dict[str, Array]:
    """`auroc`, and `oracle_macro_f1`, which the best of all thresholds reaches, on each resample."""
    ranks, count = descending_ranks(logits)

    def statistic(sums: Array) -> Array:
        curve = accumulate(sums[:, count + 1 :], sums[:, : count + 1])
        return np.column_stack([area_under_roc(curve), curve.macro_f1().max(axis=1)])

    auroc, oracle = rows.reduce(
        rows.binning(ranks + (count + 1) * labels.astype(int), 2 * (count + 1)), statistic
    ).T
    return {"auroc": auroc, "oracle_macro_f1": oracle}


def candidate_thresholds(logits: Array) -> Array:
    """0, both infinities and the midpoints between scores, from the nearest to 0 outwards. No label is used.

    Beyond `CANDIDATES` scores, midpoints are kept at arcsine-spaced quantiles. These crowd towards the ends,
    where a rare class has its threshold.
    """
    distinct = np.unique(logits)
    middles = (distinct[:-1] + distinct[1:]) / 2
    if len(middles) > CANDIDATES:
        levels = np.sin(np.linspace(0, np.pi / 2, CANDIDATES)) ** 2
        places = np.searchsorted(distinct, np.quantile(logits, levels, method="lower"))
        middles = middles[np.minimum(places, len(middles) - 1)]
    cuts = np.unique(np.r_[-np.inf, 0.0, np.inf, middles])
    return np.asarray(cuts[np.argsort(np.abs(cuts), kind="stable")])


def crossfit(labels: Array, logits: Array, first_half: Array, rows: Resamples) -> dict[str, Array]:
    """Each of `CRITERIA`, on each resample, when each half is called at the other half's best threshold.

    `first_half` has a line per repeat, and the repeats are averaged. A row keeps its half in every resample,
    so its copies never stand on both sides. Ties go to the threshold nearest 0, and a half with one class
    keeps 0.
    """
    cuts = candidate_thresholds(logits)
    descending = np.sort(-cuts)
    outwards, count, repeats = np.searchsorted(descending, -cuts), len(cuts), len(first_half)
    bins = np.searchsorted(descending, -logits, side="right") + count * labels.astype(int)
    # One histogram for each first half, and a last one of all rows, which gives the second halves.
    members = np.vstack([first_half, np.ones(len(labels), dtype=bool)])
    places = np.where(members, bins + 2 * count * np.arange(repeats + 1)[:, None], -1)

    def statistic(sums: Array) -> Array:
        called = np.cumsum(sums.reshape(len(sums), repeats + 1, 2, count), axis=-1).astype(float)
        totals, called = called[..., -1:], called.take(outwards, axis=-1)
        first, second = (
            Confusion(c[:, :, 1], c[:, :, 0], t[:, :, 1], t[:, :, 0])
            for c, t in (
                (called[:, :-1], totals[:, :-1]),
                (called[:, -1:] - called[:, :-1], totals[:, -1:] - totals[:, :-1]),
            )
        )
        found = []
        for criterion in CRITERIA.values():
            tp, fp = _held_out(criterion(first), first, second) + _held_out(criterion(second), second, first)
            both = Confusion(tp, fp, totals[:, -1:, 1], totals[:, -1:, 0])
            found.append(criterion(both).mean(axis=(1, 2)))
        return np.column_stack(found)

    found = rows.reduce(rows.binning(places, (repeats + 1) * 2 * count), statistic)
    return dict(zip(CRITERIA, found.T, strict=True))


def _held_out(quality: Array, tuning: Confusion, tested: Confusion) -> Array:
    best = quality.argmax(axis=-1, keepdims=True) * (tuning.positives * tuning.negatives > 0)
    return np.array([np.take_along_axis(counts, best, axis=-1) for counts in (tested.tp, tested.fp)])


@dataclass(frozen=True)
class Decomposition:
    """S - T in four parts. S and T are Macro-F1 on source and target, * is the best threshold, and p is the
    source reweighted to the target's share of positives."""

    source_threshold: float
    """S - S*, never above 0."""
    prior: float
    """S* - S*p."""
    discrimination: float
    """S*p - T*."""
    target_threshold: float
    """T* - T, never below 0."""


def decompose(source_labels: Array, source_logits: Array, labels: Array, logits: Array) -> Decomposition:
    source_curve = every_threshold(source_labels, source_logits)
    source = float(Confusion.of(source_labels, source_logits > 0).macro_f1())
    source_best = float(source_curve.macro_f1().max())
    reweighted_best = float(source_curve.at_prior(float(labels.mean())).macro_f1().max())
    target_best = float(every_threshold(labels, logits).macro_f1().max())
    target = float(Confusion.of(labels, logits > 0).macro_f1())
    return Decomposition(
        source - source_best,
        source_best - reweighted_best,
        reweighted_best - target_best,
        target_best - target,
    )


def compensate(logits: Array, training_prior: float) -> Array:
    """The logits after dividing each probability by its inverse-frequency class weight."""
    return np.asarray(logits + np.log(training_prior / (1 - training_prior)))
