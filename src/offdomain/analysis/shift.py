"""Evidence on whether two domains differ in more than their share of positives."""

import numpy as np
from scipy import optimize, sparse, special, stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from offdomain.analysis.calibration import equal_width_bins
from offdomain.analysis.metrics import Array, Confusion, auroc

HISTOGRAM_BINS = 20


def score_distances(source: Array, target: Array) -> dict[str, float]:
    """Kolmogorov-Smirnov and Wasserstein distance between two sets of logits, and the Jensen-Shannon
    divergence, in bits, between their probabilities in 20 equal-width bins."""
    p, q = (
        np.bincount(equal_width_bins(special.expit(logits), HISTOGRAM_BINS), minlength=HISTOGRAM_BINS)
        / len(logits)
        for logits in (source, target)
    )
    points = np.sort(np.r_[source, target])
    below = [np.searchsorted(np.sort(side), points, side="right") / len(side) for side in (source, target)]
    gap = np.abs(below[0] - below[1])
    return {
        "ks": float(gap.max()),
        "wasserstein": float(gap[:-1] @ np.diff(points)),
        "jensen_shannon": float(special.rel_entr([p, q], (p + q) / 2).sum() / (2 * np.log(2))),
    }


def domain_auroc(counts: sparse.csr_array, is_target: Array, first_half: Array) -> float:
    """How well logistic regression on TF-IDF tells two domains apart: mean AUROC on held-out halves."""
    found = []
    for fitted in (first_half, ~first_half):
        seen = counts[:, np.unique(counts[fitted].indices)]
        if not seen.shape[1]:
            return np.nan
        weighting = TfidfTransformer(sublinear_tf=True).fit(seen[fitted])
        model = LogisticRegression(solver="liblinear", class_weight="balanced", random_state=0)
        model.fit(weighting.transform(seen[fitted]), is_target[fitted])
        found.append(auroc(is_target[~fitted], model.decision_function(weighting.transform(seen[~fitted]))))
    return float(np.mean(found))


def prior_weights(labels: Array, prior: float) -> Array:
    """Row weights, summing to 1, under which the share `prior` is positive: label shift and nothing else."""
    positives = int(labels.sum())
    return np.asarray(np.where(labels, prior / positives, (1 - prior) / (len(labels) - positives)))


def bbse_prior(reference: Confusion, called_positive: float) -> float:
    """The prior that explains a share of positive calls under the reference's error rates (Lipton et al.,
    2018); NaN when the reference's calls are no better than chance."""
    recall, false_rate = reference.tp / reference.positives, reference.fp / reference.negatives
    if recall <= false_rate:
        return np.nan
    return float(np.clip((called_positive - false_rate) / (recall - false_rate), 0, 1))


def em_prior(logits: Array, model_prior: float, weights: Array) -> float:
    """The prior on which the EM of Saerens et al. (2002) settles, found as the likelihood's one maximum."""
    evidence = np.clip(logits - special.logit(model_prior), -30, 30)
    positive, negative = special.expit(evidence), special.expit(-evidence)

    def slope(prior: float) -> float:
        return float(weights @ ((positive - negative) / (prior * positive + (1 - prior) * negative)))

    if not evidence.any():
        return model_prior
    if slope(0) <= 0 or slope(1) >= 0:
        return float(slope(0) > 0)
    return float(optimize.brentq(slope, 0, 1))


def log_odds_ratios(counts: sparse.csr_array, labels: Array) -> tuple[Array, Array]:
    """For each term, the log odds ratio of its presence with the positive class, and the variance of that.

    Half a row is added to each cell (Haldane). Label shift leaves odds ratios as they are.
    """
    cells = []
    for rows in (labels == 1, labels == 0):
        present = np.bincount(counts[rows].indices, minlength=counts.shape[1])
        cells += [present + 0.5, rows.sum() - present + 0.5]
    a, b, c, d = cells
    return np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d


def association_changes(source: tuple[Array, Array], target: tuple[Array, Array]) -> tuple[Array, Array]:
    """z for the change in each log odds ratio, and its Benjamini-Hochberg q-value."""
    z = (target[0] - source[0]) / np.sqrt(source[1] + target[1])
    return z, stats.false_discovery_control(2 * special.ndtr(-np.abs(z)))
