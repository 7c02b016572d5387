"""How much of a cleaned text lies inside a model's window."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np
import regex

from offdomain.analysis.metrics import Array
from offdomain.audit.tokens import UNSPACED
from offdomain.checkpoint import Checkpoint
from offdomain.models.families import ENCODER

if TYPE_CHECKING:
    from offdomain.models.encoder import Encoder

PIECE = regex.compile(rf"(?V1){UNSPACED}\p{{M}}*|[\w--{UNSPACED}]+|\S")
"""A word or a mark."""


def characters_read(checkpoint: Checkpoint, cleaned: str) -> int:
    if checkpoint.manifest.family == ENCODER:
        return _read_by_encoder(cast("Encoder", checkpoint.classifier), cleaned)
    if checkpoint.manifest.family == "lstm":
        from offdomain.models.lstm import WINDOW, Lstm

        lstm = cast(Lstm, checkpoint.classifier)
        if len(lstm.read([cleaned])[0]) > WINDOW:
            return _shortest_head(cleaned, lstm.read)
    return len(cleaned)


def _read_by_encoder(encoder: "Encoder", cleaned: str) -> int:
    from offdomain.probes.internals import content_room, token_spans

    if len(encoder.window.ids([cleaned])[0]) < encoder.window.tokenizer.model_max_length:
        return len(cleaned)
    spans = token_spans(encoder, cleaned, content_room(encoder))
    return spans[-1][1] if spans else _shortest_head(cleaned, encoder.window.ids)


def _shortest_head(text: str, read: Callable[[list[str]], list[Array]]) -> int:
    """The length of the fewest pieces that give the model the same input as the whole text."""
    (whole,), ends = read([text]), [piece.end() for piece in PIECE.finditer(text)]
    return ends[bisect_left(ends, True, key=lambda end: np.array_equal(read([text[:end]])[0], whole))]
