"""Every metric of one fit on one set of rows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from offdomain.analysis.calibration import MEASURES, calibration, ece_if_calibrated
from offdomain.analysis.metrics import (
    Array,
    Confusion,
    area_under_roc,
    average_precision,
    every_threshold,
    has_both_classes,
    ratio,
    recall_at,
)
from offdomain.analysis.resampling import Resamples

CERTAIN = 37.0
"""Stands for the logit of probability 1: no smaller probability in double precision reaches it."""
HANDFUL = 10

COLUMNS = (
    *("n", "macro_f1", "mcc", "auroc", "auprc", "ece", "brier", "predicted_positive_share", "positive_share"),
    *("error_rate", "accuracy", "balanced_accuracy", "weighted_f1"),
    *("precision_positive", "recall_positive", "f1_positive"),
    *("precision_negative", "recall_negative", "f1_negative"),
    *("tp", "fp", "tn", "fn", "recall_at_1pct_fpr", "recall_at_5pct_fpr"),
    *(measure for measure in MEASURES if measure not in ("ece", "brier")),
    "ece_if_calibrated",
)


def are_verdicts(logits: Array) -> bool:
    """Whether every score is +c or -c: a plain yes or no, which says nothing of ranking or confidence."""
    size = np.abs(logits)
    two_valued = logits.min() < 0 < logits.max()
    return bool(np.isclose(size.min(), size.max(), atol=0) and (two_valued or size.min() >= CERTAIN))


def look_like_probabilities(logits: Array) -> bool:
    """Whether more than a handful of supposed logits vary, yet never leave the range from 0 to 1."""
    return bool(len(logits) > HANDFUL and 0 <= logits.min() < logits.max() <= 1)


def span_probabilities(logits: Array) -> bool:
    """Whether supposed logits fill the range from 0 to 1 and never leave it."""
    return bool(0 <= logits.min() < 0.25 and 0.75 < logits.max() <= 1)


def score(labels: ArrayLike, logits: ArrayLike, has_scores: bool | None = None) -> dict[str, float]:
    """Each of `COLUMNS`, NaN where it is undefined. One class gives n, the error rate and the shares only.

    `has_scores` says whether the model gives more than verdicts; by default these logits alone decide.
    """
    truth, scores = np.asarray(labels), np.asarray(logits, dtype=float)
    if not np.isin(truth, (0, 1)).all() or not np.isfinite(scores).all():
        raise ValueError("Labels must be 0 or 1, and logits finite.")
    found = _decisions(Confusion.of(truth, scores > 0))
    if has_both_classes(truth) and (not are_verdicts(scores) if has_scores is None else has_scores):
        # A fixed order makes the sums, to the last digit, independent of the order given.
        order = np.lexsort((truth, scores))
        found |= _ranking_and_calibration(truth[order].astype(bool), scores[order])
    return {column: found.get(column, np.nan) for column in COLUMNS}


def no_skill(n: int, prior: float) -> dict[str, dict[str, float]]:
    """What two rules that read nothing score, both told the share `prior` of positive rows.

    The majority rule always calls the larger class. The biased coin calls a row positive with chance
    `prior`, and is scored on its expected counts.
    """
    positives, negatives = np.asarray(n * prior), np.asarray(n * (1 - prior))
    rules = {}
    for name, rate in (("majority", float(prior > 0.5)), ("biased coin", prior)):
        found = _decisions(Confusion(positives * rate, negatives * rate, positives, negatives))
        rules[name] = found | {"n": n} | ({"auroc": 0.5, "auprc": prior} if 0 < prior < 1 else {})
    return rules


def _decisions(counts: Confusion) -> dict[str, float]:
    tp, fp, tn, fn = counts.tp, counts.fp, counts.tn, counts.fn
    n = counts.positives + counts.negatives
    found = {
        "n": n,
        "error_rate": ratio(fp + fn, n),
        "positive_share": ratio(counts.positives, n),
        "predicted_positive_share": ratio(tp + fp, n),
    }
    if counts.positives and counts.negatives:
        f1_positive, f1_negative = 2 * tp / (2 * tp + fp + fn), 2 * tn / (2 * tn + fp + fn)
        found |= {
            "macro_f1": counts.macro_f1(),
            "weighted_f1": (f1_positive * counts.positives + f1_negative * counts.negatives) / n,
            "accuracy": (tp + tn) / n,
            "balanced_accuracy": counts.balanced_accuracy(),
            "mcc": counts.mcc(),
            "precision_positive": ratio(tp, tp + fp),
            "recall_positive": tp / counts.positives,
            "f1_positive": f1_positive,
            "precision_negative": ratio(tn, tn + fn),
            "recall_negative": tn / counts.negatives,
            "f1_negative": f1_negative,
            **{"tp": tp, "fp": fp, "tn": tn, "fn": fn},
        }
    return {name: float(value) for name, value in found.items()}


def _ranking_and_calibration(labels: Array, logits: Array) -> dict[str, float]:
    curve = every_threshold(labels, logits)
    measures = calibration(labels, logits, Resamples.actual(len(labels)))
    return {
        "auroc": float(area_under_roc(curve)),
        "auprc": average_precision(curve),
        "recall_at_1pct_fpr": recall_at(curve, 0.01),
        "recall_at_5pct_fpr": recall_at(curve, 0.05),
        "ece_if_calibrated": ece_if_calibrated(expit(np.abs(logits))),
        **{name: float(values[0]) for name, values in measures.items()},
    }
