"""What the service says of a checkpoint and of texts."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from offdomain.audit.tokens import count_words
from offdomain.checkpoint import Checkpoint
from offdomain.models.families import ENCODER
from offdomain.models.tokens import encodable
from offdomain.probes.reading import characters_read
from offdomain.serving.occlusion import occlude
from offdomain.serving.schemas import Description, Explanation, Prediction
from offdomain.text.junk import junk_reason

if TYPE_CHECKING:
    from offdomain.models.encoder import Encoder

PATH_STEPS = 16


def describe(checkpoint: Checkpoint) -> Description:
    manifest = checkpoint.manifest
    return Description(
        origin=manifest.origin,
        classes=manifest.classes,
        threshold=float(manifest.calibration.probability(manifest.threshold)),
        opinion_filter=manifest.opinion_filter is not None,
        adaptation=manifest.adaptation,
        scores=checkpoint.scores,
    )


def predict(checkpoint: Checkpoint, texts: list[str]) -> list[Prediction]:
    found = checkpoint.predict(texts).to_dict("list")
    labels = [label if isinstance(label, str) else None for label in found["prediction"]]
    cleaned = [encodable(checkpoint.manifest.cleaner(text)) for text in texts]
    unread = [
        text[_characters_read(_deciding_step(checkpoint, label), text) :].lstrip()
        for text, label in zip(cleaned, labels, strict=True)
    ]
    parts = [*cleaned, *unread]
    words, left = np.split(np.where(list(map(bool, parts)), count_words(parts), 0), 2)
    return [
        Prediction(
            label=label,
            probability=found["probability"][row] if label else None,
            logit=found["logit"][row] if label else None,
            threshold=found["threshold"][row],
            words=int(words[row]),
            words_read=int(words[row] - left[row]),
            has_content=junk_reason(cleaned[row]) != "empty",
        )
        for row, label in enumerate(labels)
    ]


def explain(checkpoint: Checkpoint, text: str, before_pass: Callable[[], None]) -> Explanation:
    (label,) = (prediction.label for prediction in predict(checkpoint, [text]))
    step, cleaned = _deciding_step(checkpoint, label), encodable(checkpoint.manifest.cleaner(text))
    classes = step.manifest.classes
    if step.manifest.family == ENCODER:
        from offdomain.probes.gradients import attribute

        found = attribute(cast("Encoder", step.classifier), cleaned, PATH_STEPS, before_pass=before_pass)
        return Explanation(
            label=label,
            classes=classes,
            method="integrated_gradients",
            words=found.words,
            complete=True,
            converged=found.converged,
        )
    end = _characters_read(step, cleaned)
    words = occlude(step.classifier, cleaned[:end], before_pass)
    complete = sum(len(word.text) + word.spaced for word in words) == end
    return Explanation(
        label=label, classes=classes, method="occlusion", words=words, complete=complete, converged=True
    )


def _characters_read(step: Checkpoint, cleaned: str) -> int:
    return characters_read(step.manifest.family, step.classifier, cleaned)


def _deciding_step(checkpoint: Checkpoint, label: str | None) -> Checkpoint:
    first = checkpoint.first_step
    return first if first and label == first.manifest.classes[1] else checkpoint
