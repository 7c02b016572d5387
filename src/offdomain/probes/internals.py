"""What probes need of an encoder beyond its logits: all of a text's tokens, and hidden states."""

from collections.abc import Sequence

import numpy as np
import torch

from offdomain.analysis.metrics import Array
from offdomain.models.devices import autocast, pad
from offdomain.models.encoder import Encoder
from offdomain.models.forward import stock_precision
from offdomain.models.scoring import CPU_BATCH_TOKENS, GPU_BATCH_TOKENS
from offdomain.models.tokens import encodable, head_encodings
from offdomain.probes.words import Span


def content_ids(encoder: Encoder, text: str) -> list[int]:
    """Of the whole text, without special tokens."""
    tokenizer = encoder.window.tokenizer
    return list(tokenizer(encodable(text), add_special_tokens=False, verbose=False)["input_ids"])


def special_ids(encoder: Encoder) -> tuple[list[int], list[int]]:
    """The tokens that open and that close every text."""
    example = encoder.window.tokenizer("a", return_special_tokens_mask=True)
    content = np.flatnonzero(np.equal(example["special_tokens_mask"], 0))
    return example["input_ids"][: content[0]], example["input_ids"][content[-1] + 1 :]


def content_room(encoder: Encoder) -> int:
    """How many of a text's own tokens fit in the window."""
    tokenizer = encoder.window.tokenizer
    return int(tokenizer.model_max_length - tokenizer.num_special_tokens_to_add())


def token_spans(encoder: Encoder, text: str, count: int) -> list[Span] | None:
    """Where the first `count` tokens stand in the text. A tokenizer written in Python does not say."""
    if not (backend := getattr(encoder.window.tokenizer, "backend_tokenizer", None)):
        return None
    (encoding,) = head_encodings(backend, [text], max(count, 1))
    return list(encoding.offsets[:count])


def chunks_of(encoder: Encoder, texts: Sequence[str]) -> list[list[Array]]:
    """Each text as consecutive windows with their special tokens. The first is what scoring reads."""
    opening, closing = special_ids(encoder)
    room = content_room(encoder)
    return [
        [
            np.array([*opening, *ids[at : at + room], *closing], np.int32)
            for at in range(0, len(ids) or 1, room)
        ]
        for ids in (content_ids(encoder, text) for text in texts)
    ]


def texts_per_batch(encoder: Encoder, tokens: int) -> int:
    on_cpu = encoder.network.device.type == "cpu"
    return max(1, (CPU_BATCH_TOKENS if on_cpu else GPU_BATCH_TOKENS) // tokens)


@torch.inference_mode()
def first_token_states(encoder: Encoder, texts: Sequence[Array]) -> Array:
    """The last layer's state of each text's first token, which is what most heads read."""
    network, lengths = encoder.network.eval(), np.array([len(text) for text in texts])
    states: dict[int, Array] = {}
    # Equal lengths need no padding, which some encoders let into their states.
    for length in np.unique(lengths):
        rows, size = np.flatnonzero(lengths == length), texts_per_batch(encoder, length)
        for batch in np.split(rows, range(size, len(rows), size)):
            ids, mask = pad([texts[row] for row in batch], encoder.window.pad_id, network.device)
            with autocast(network.device, encoder.precision), stock_precision(network, network.device):
                hidden = network.base_model(input_ids=ids, attention_mask=mask.long())[0]
            states.update(zip(batch, hidden[:, 0].float().cpu().numpy().copy(), strict=True))
    return np.array([states[row] for row in range(len(texts))])
