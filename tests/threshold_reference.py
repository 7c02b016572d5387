"""Cross-fitting as a plain scikit-learn loop: the reference for tests and the benchmark."""

import numpy as np
from sklearn import metrics

from offdomain.analysis.thresholds import candidate_thresholds


def best_thresholds(labels, logits, cuts):
    """The best of `cuts` for Macro-F1 and for balanced accuracy, from one ROC curve."""
    if len(set(labels)) < 2:
        return 0.0, 0.0
    false_rates, recalls, lowest_called = metrics.roc_curve(labels, logits, drop_intermediate=False)
    at = np.searchsorted(-lowest_called[1:], -cuts)
    positives, negatives = labels.sum(), len(labels) - labels.sum()
    tp, fp = recalls[at] * positives, false_rates[at] * negatives
    tn, fn = negatives - fp, positives - tp
    qualities = tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn), recalls[at] - false_rates[at]
    return tuple(cuts[np.argmax(quality > quality.max() - 1e-12)] for quality in qualities)


def crossfit_by_loop(labels, logits, first_half, rows):
    """A line per resample: cross-fitted Macro-F1 and balanced accuracy."""
    cuts, found = candidate_thresholds(logits), []
    for counts in rows.counts:
        drawn = np.repeat(np.arange(len(labels)), counts[rows.units])
        truth, scores, repeats = labels[drawn], logits[drawn], []
        for first in first_half[:, drawn]:
            called = np.empty((2, len(drawn)), dtype=truth.dtype)
            for tuning in (first, ~first):
                best = best_thresholds(truth[tuning], scores[tuning], cuts)
                called[:, ~tuning] = scores[~tuning] > np.array(best)[:, None]
            macro_f1 = metrics.f1_score(truth, called[0], average="macro")
            repeats.append([macro_f1, metrics.balanced_accuracy_score(truth, called[1])])
        found.append(np.mean(repeats, axis=0))
    return np.array(found)
