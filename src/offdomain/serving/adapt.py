"""A checkpoint's threshold and probabilities, set anew for a pool of texts."""

from dataclasses import dataclass, replace

import numpy as np

from offdomain.analysis.adaptation import Pool, adapt_threshold, negatives_needed
from offdomain.analysis.estimate import UNKNOWN
from offdomain.analysis.metrics import Array, auroc, has_both_classes
from offdomain.analysis.platt import platt
from offdomain.errors import OffdomainError
from offdomain.manifest import Adaptation, Calibration, Manifest, Reference

FEWEST_TEXTS = 20
WEAK_AUROC = 0.65


@dataclass(frozen=True)
class Scored:
    """A pool under one checkpoint. `logits` is NaN where a text got neither class."""

    model: str
    pool: str
    logits: Array

    @property
    def judged(self) -> Array:
        return np.asarray(self.logits[~np.isnan(self.logits)])


def with_labels(
    parent: Manifest, scored: Scored, places: Array, labels: Array, ceiling: float | None
) -> Manifest:
    judged = ~np.isnan(scored.logits[places])
    logits, labels = scored.logits[places][judged], labels[judged]
    _check_labels(labels, parent.classes, ceiling)
    threshold, gain = adapt_threshold(Pool(scored.judged), labels, logits, parent.threshold, ceiling)
    both_classes = has_both_classes(labels)
    gain = gain if both_classes else UNKNOWN
    adaptation = replace(
        _lineage(parent, scored, "labels"),
        labels=len(labels),
        max_false_positive_rate=ceiling,
        auroc=auroc(labels, logits) if both_classes else None,
        gain=None if np.isnan(gain.value) else list(gain),
    )
    calibration = Calibration(*platt(logits, labels)) if both_classes else _slid(parent, threshold)
    return _adapted(parent, scored, threshold, calibration, adaptation)


def without_labels(parent: Manifest, scored: Scored) -> Manifest:
    """Call the same share of the pool positive as the source has."""
    if len(scored.judged) < FEWEST_TEXTS:
        raise OffdomainError(f"The pool has {len(scored.judged)} texts to judge. It needs {FEWEST_TEXTS}.")
    threshold = float(Pool(scored.judged).cut(parent.source_positive_share))
    adaptation = _lineage(parent, scored, "source_prior_quantile")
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


def _slid(parent: Manifest, threshold: float) -> Calibration:
    """Without both classes there is nothing to fit, so the probabilities move with the threshold."""
    line = parent.calibration
    return replace(line, intercept=line.intercept - line.slope * (threshold - parent.threshold))


def _lineage(parent: Manifest, scored: Scored, rule: str) -> Adaptation:
    return Adaptation(scored.model, parent.digest, parent.threshold, rule, scored.pool, len(scored.judged))


def _adapted(
    parent: Manifest, scored: Scored, threshold: float, calibration: Calibration, adaptation: Adaptation
) -> Manifest:
    reference = Reference.of(scored.judged)
    return replace(
        parent, threshold=threshold, calibration=calibration, reference=reference, adaptation=adaptation
    )


def account(manifest: Manifest) -> str:
    """What adapting did, in a few sentences."""
    assert manifest.adaptation
    done, (negative, positive) = manifest.adaptation, manifest.classes
    before, after = (
        np.mean(np.array(manifest.reference.logits) > cut)
        for cut in (done.previous_threshold, manifest.threshold)
    )
    if manifest.threshold == done.previous_threshold:
        lines = [f"The threshold stays: {done.labels:,} labels give no evidence that it is misplaced."]
    else:
        lines = [
            f"The threshold moves from the logit {done.previous_threshold:.3f} to {manifest.threshold:.3f}. "
            f"{after:.0%} of the pool is now called {positive}, against {before:.0%} before."
        ]
        if done.gain:
            lines.append(
                "Expected gain in Macro-F1, out of bag from {:,} labels: {:+.3f} (95% interval {:+.3f} to "
                "{:+.3f}).".format(done.labels, *done.gain)
            )
    if done.max_false_positive_rate:
        lines.append(
            f"With 95% confidence, at most {100 * done.max_false_positive_rate:g}% of {negative} texts like "
            f"these are called {positive}."
        )
    if done.auroc is None:
        lines.append(
            "Without labels of both classes the gain is unknown, and the probabilities are unchecked."
        )
    else:
        lines.append(
            f"The probabilities are recalibrated on the labelled texts, whose AUROC is {done.auroc:.2f}."
        )
        if done.auroc < WEAK_AUROC:
            lines.append(
                "That is a weak ranking, which no threshold mends: even a biased coin scores a Macro-F1 of "
                "0.50. For more, train on texts like these."
            )
    if not done.labels:
        lines.append(
            f"This rule fixes the share called {positive}, so it would hide a real rise in that share."
        )
    return "\n".join(lines)
