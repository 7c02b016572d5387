"""How far confidence is from accuracy. Every ECE here is of the top label: the class that was called."""

import numpy as np
from scipy.special import expit, gammaln, xlog1py, xlogy

from offdomain.analysis.metrics import Array, ratio
from offdomain.analysis.resampling import Resamples

BINS = 15
EQUAL_WIDTH = {"ece": BINS, "ece_10": 10, "ece_20": 20, "ece_30": 30}
ECE_ESTIMATORS = (*EQUAL_WIDTH, "ece_equal_mass", "ece_debiased", "ece_kernel")
MEASURES = (*ECE_ESTIMATORS, "brier", "nll")
KERNEL_WIDTH = 0.4


def equal_width_bins(confidence: Array, count: int) -> Array:
    """Bins (low, high] of [0, 1], as in Guo et al. (2017); 0 joins the first."""
    # Rounded, or a typed 0.8 would fall on either side of an edge after its trip through a logit.
    return np.asarray(np.ceil(np.round(confidence * count, 9)).clip(min=1) - 1, dtype=int)


def equal_mass_bins(confidence: Array, count: int) -> Array:
    """Bins with equally many rows, except that equal confidences stay together."""
    rounded = np.round(confidence, 12)
    return np.asarray(np.searchsorted(np.sort(rounded), rounded) * count // len(rounded))


def calibration(labels: Array, logits: Array, rows: Resamples) -> dict[str, Array]:
    """Each of `MEASURES` on each resample. The bins stay those of the actual rows."""
    confidence = expit(np.abs(logits))
    correct = ((logits > 0) == labels).astype(float)
    gap = correct - confidence
    margin = np.where(labels, logits, -logits)
    by_mass, whole, ones = equal_mass_bins(confidence, BINS), np.zeros(len(gap), dtype=int), np.ones(len(gap))
    summed = [
        *((equal_width_bins(confidence, count), gap) for count in EQUAL_WIDTH.values()),
        *((by_mass, values) for values in (gap, correct, ones)),
        *((whole, values) for values in (expit(-margin) ** 2, np.logaddexp(0, -margin))),
    ]
    # All sums in one product, each in a stretch of bins of its own.
    bins, values = (np.array(part) for part in zip(*summed, strict=True))
    width = max(EQUAL_WIDTH.values())
    sums = rows.totals(bins + width * np.arange(len(summed))[:, None], width * len(summed), values)
    *by_width, gaps, hits, sizes, squared, surprise = np.split(sums, len(summed), axis=1)
    n = sizes.sum(axis=1)
    parts = dict(zip(EQUAL_WIDTH, by_width, strict=True)) | {
        "ece_equal_mass": gaps,
        "brier": squared,
        "nll": surprise,
    }
    return {name: np.abs(part).sum(axis=1) / n for name, part in parts.items()} | {
        "ece_debiased": _debiased(gaps, hits, sizes),
        "ece_kernel": _kernel(confidence, gap, rows) / n,
    }


def _debiased(gaps: Array, hits: Array, sizes: Array) -> Array:
    """Root of the squared error less each bin's sampling variance (Kumar, Liang and Ma, 2019)."""
    accuracy = ratio(hits, sizes)
    squared = ratio(gaps, sizes) ** 2 - ratio(accuracy * (1 - accuracy), sizes - 1)
    mean = ratio(np.nansum(sizes * squared, axis=1), (sizes * (sizes > 1)).sum(axis=1))
    return np.asarray(np.sqrt(np.maximum(mean, 0)))


def _kernel(confidence: Array, gap: Array, rows: Resamples) -> Array:
    """n times the maximum mean calibration error under a Laplacian kernel (Kumar et al., 2018)."""
    levels, places = np.unique(confidence, return_inverse=True)
    growth = np.exp(levels / KERNEL_WIDTH)

    def double_sum(gaps: Array) -> Array:
        # exp(-|a - b|) is exp(b) / exp(a) for b <= a, so sorted levels need one pass and not n squared.
        up_to = np.cumsum(gaps * growth, axis=1) / growth
        return np.asarray((gaps * (2 * up_to - gaps)).sum(axis=1))

    squared = rows.reduce(rows.binning(places, len(levels), gap), double_sum)
    return np.asarray(np.sqrt(np.maximum(squared, 0)))


def ece_if_calibrated(confidence: Array) -> float:
    """The 15-bin ECE to expect from chance alone, were each confidence exactly right.

    A bin's hits are taken as binomial, whose mean absolute deviation has de Moivre's closed form.
    """
    bins = equal_width_bins(confidence, BINS)
    filled = np.unique(bins)
    n = np.bincount(bins)[filled]
    p = np.minimum(np.bincount(bins, confidence)[filled] / n, 1)
    k = np.minimum(np.floor(n * p) + 1, n)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return float(np.sum(2 * k * np.exp(ways + xlogy(k, p) + xlog1py(n - k + 1, -p))) / len(confidence))


def reliability(labels: Array, logits: Array, count: int = 10) -> tuple[Array, Array, Array]:
    """Rows, mean probability and true positive share in each filled bin of that probability."""
    probability = expit(logits)
    _, bins, n = np.unique(equal_width_bins(probability, count), return_inverse=True, return_counts=True)
    return n, np.bincount(bins, probability) / n, np.bincount(bins, labels) / n
