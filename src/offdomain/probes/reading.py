"""How much of a text lies inside a model's window."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from offdomain.analysis.metrics import Array
from offdomain.models.families import ENCODER
from offdomain.models.protocol import Classifier
from offdomain.probes.words import PIECE

if TYPE_CHECKING:
    from offdomain.models.encoder import Encoder


def characters_read(family: str, classifier: Classifier, text: str) -> int:
    if family == ENCODER:
        return _read_by_encoder(cast("Encoder", classifier), text)
    if family == "lstm":
        from offdomain.models.lstm import WINDOW, Lstm

        lstm = cast(Lstm, classifier)
        if len(lstm.read([text])[0]) > WINDOW:
            return _shortest_head(text, lstm.read)
    return len(text)


def _read_by_encoder(encoder: "Encoder", text: str) -> int:
    from offdomain.probes.internals import content_room, token_spans

    if len(encoder.window.ids([text])[0]) < encoder.window.tokenizer.model_max_length:
        return len(text)
    spans = token_spans(encoder, text, content_room(encoder))
    return spans[-1][1] if spans else _shortest_head(text, encoder.window.ids)


def _shortest_head(text: str, read: Callable[[list[str]], list[Array]]) -> int:
    """The length of the fewest pieces that give the model the same input as the whole text."""
    (whole,), ends = read([text]), [piece.end() for piece in PIECE.finditer(text)]
    return ends[bisect_left(ends, True, key=lambda end: np.array_equal(read([text[:end]])[0], whole))]
