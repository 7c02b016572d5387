"""A checkpoint's threshold and probabilities, set anew for a pool of texts."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from offdomain.analysis.adaptation import EVIDENCE, FEWEST_OF_A_CLASS, Pool, adapt_threshold, negatives_needed
from offdomain.analysis.diagnosis import REVERSED_AUROC
from offdomain.analysis.estimate import Interval
from offdomain.analysis.metrics import Array, auroc, has_both_classes
from offdomain.analysis.proportions import wilson
from offdomain.errors import OffdomainError
from offdomain.manifest import Adaptation, Calibration, Manifest, Reference

FEWEST_TEXTS = 20
CHANCE = 0.5


@dataclass(frozen=True)
class Scored:
    """A pool under one checkpoint."""

    model: str
    pool: str
    pool_digest: str
    logits: Array
    judged: Array
    """Whether a text got one of the two classes: it is neither empty nor opinion."""


def with_labels(
    parent: Manifest, scored: Scored, places: Array, labels: Array, ceiling: float | None
) -> Manifest:
    judged = scored.judged[places]
    logits, labels = scored.logits[places][judged], labels[judged]
    _check_labels(labels, parent.classes, ceiling)
    ranking = _ranking(labels, logits, parent.classes)
    pool = Pool(scored.logits[scored.judged])
    threshold, gain = adapt_threshold(pool, labels, logits, parent.threshold, ceiling)
    calibration = _slid(parent, threshold)
    if ranking:
        fitted = Calibration.fitted(logits, labels)
        # A line from a few labels is noisier than the source's, so it too takes evidence: the deviance.
        deviance = 2 * (calibration.log_loss(logits, labels) - fitted.log_loss(logits, labels))
        if threshold != parent.threshold or deviance >= chdtri(2, EVIDENCE):
            calibration = fitted
    adaptation = replace(
        _lineage(parent, scored, "labels", threshold),
        labels=len(labels),
        max_false_positive_rate=ceiling,
        recalibrated=calibration != _slid(parent, threshold),
        auroc=list(ranking) if ranking else None,
        gain=None if np.isnan(gain.value) else list(gain),
    )
    return _adapted(parent, scored, threshold, calibration, adaptation)


def without_labels(parent: Manifest, scored: Scored) -> Manifest:
    """Call the same share of the pool positive as the source has."""
    logits = scored.logits[scored.judged]
    if len(logits) < FEWEST_TEXTS:
        raise OffdomainError(f"The pool has {len(logits)} texts to judge. It needs {FEWEST_TEXTS}.")
    threshold = float(Pool(logits).cut(parent.source_positive_share))
    if np.array_equal(logits > threshold, logits > parent.threshold):
        threshold = parent.threshold
    adaptation = _lineage(parent, scored, "source_prior_quantile", threshold)
    return _adapted(parent, scored, threshold, _slid(parent, threshold), adaptation)


def _check_labels(labels: Array, classes: tuple[str, str], ceiling: float | None) -> None:
    negatives = int((labels == 0).sum())
    if len(labels) < FEWEST_TEXTS:
        raise OffdomainError(f"{len(labels)} labelled texts are too few. Label at least {FEWEST_TEXTS}.")
    if ceiling is None and not has_both_classes(labels):
        raise OffdomainError(
            f"All {len(labels)} labelled texts are {classes[labels[0]]}, and a threshold needs both classes. "
            "Label a larger sample (--size)" + (", or give --max-false-positive-rate." if negatives else ".")
        )
    if ceiling is not None and negatives < (needed := negatives_needed(ceiling)):
        raise OffdomainError(
            f"To promise a false-positive rate of at most {ceiling:g} takes {needed:,} texts labelled "
            f"{classes[0]}, and there are {negatives:,}. Label a larger sample (--size), or allow more."
        )


def _ranking(labels: Array, logits: Array, classes: tuple[str, str]) -> Interval | None:
    """AUROC, which varies no more than a share of the rarer class's rows (Birnbaum and Klose, 1957)."""
    if not has_both_classes(labels):
        return None
    found = wilson(auroc(labels, logits), np.bincount(labels).min())
    if found.value < REVERSED_AUROC and found.high < CHANCE:
        raise OffdomainError(
            f"The model ranks the labelled texts backwards (AUROC {found.value:.2f}). Are the labels "
            f"swapped? 1 is {classes[1]} and 0 is {classes[0]}. If they are right, no threshold can help."
        )
    return found


def _slid(parent: Manifest, threshold: float) -> Calibration:
    """The parent's probabilities, moved along with the threshold."""
    line = parent.calibration
    return replace(line, intercept=line.intercept - line.slope * (threshold - parent.threshold))


def _lineage(parent: Manifest, scored: Scored, rule: str, threshold: float) -> Adaptation:
    logits = scored.logits[scored.judged]
    return Adaptation(
        parent=scored.model,
        parent_digest=parent.digest,
        previous_threshold=parent.threshold,
        rule=rule,
        pool=scored.pool,
        pool_digest=scored.pool_digest,
        pool_rows=len(logits),
        previous_positive_share=float((logits > parent.threshold).mean()),
        positive_share=float((logits > threshold).mean()),
    )


def _adapted(
    parent: Manifest, scored: Scored, threshold: float, calibration: Calibration, adaptation: Adaptation
) -> Manifest:
    reference = Reference.of(scored.logits[~np.isnan(scored.logits)])
    return replace(
        parent, threshold=threshold, calibration=calibration, reference=reference, adaptation=adaptation
    )


def account(manifest: Manifest) -> str:
    """What adapting did, in a few sentences."""
    assert manifest.adaptation
    done, (negative, positive) = manifest.adaptation, manifest.classes
    if manifest.threshold == done.previous_threshold:
        reason = f"{done.labels:,} labels give no evidence against it" if done.labels else "none comes nearer"
        lines = [f"The threshold stays: {reason}."]
    else:
        lines = [
            f"The threshold moves from the logit {done.previous_threshold:.3f} to {manifest.threshold:.3f}. "
            f"{done.positive_share:.0%} of the pool is now called {positive}, against "
            f"{done.previous_positive_share:.0%} before.",
            "Expected gain in Macro-F1, out of bag from {:,} labels: {:+.3f} (95% interval {:+.3f} to "
            "{:+.3f}).".format(done.labels, *done.gain)
            if done.gain
            else f"The gain is unknown: an estimate takes {FEWEST_OF_A_CLASS} labels of each class, or more.",
        ]
    if done.max_false_positive_rate:
        lines.append(
            f"With 95% confidence, at most {100 * done.max_false_positive_rate:g}% of {negative} texts like "
            f"these are called {positive}."
        )
    if not done.auroc:
        lines.append("Without labels of both classes, the probabilities are unchecked.")
    else:
        lines.append(
            "The probabilities are recalibrated on the labelled texts."
            if done.recalibrated
            else "The probabilities fit the labels, and stay."
        )
        lines.append("AUROC on the labelled texts: {:.2f} ({:.2f} to {:.2f}).".format(*done.auroc))
        if done.auroc[1] <= CHANCE:
            lines[-1] += (
                " So these labels do not show that the model ranks better than chance. If it does not, a "
                "threshold only reaches the Macro-F1 of a biased coin, 0.50."
            )
    if not done.labels:
        lines.append(
            f"This rule aims at the source's share of {positive} texts, so it would hide a real rise."
        )
    return "\n".join(lines)
