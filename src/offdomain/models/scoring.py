"""Logits for tokenised texts: equal texts once, in batches of like length."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from offdomain.models.devices import autocast, pad
from offdomain.models.forward import forward, has_fast_path
from offdomain.models.pretrained import Network
from offdomain.models.protocol import Precision, Progress
from offdomain.models.window import Ids

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 8192


@torch.inference_mode()
def score(
    network: Network,
    texts: Sequence[Ids],
    pad_id: int,
    precision: Precision,
    progress: Progress | None = None,
) -> NDArray[np.float64]:
    if not texts:
        return np.empty(0)
    network.eval()
    device = network.device
    # Sorting on content too makes the batches, and so the rounding, the same in any order of the texts.
    by_content = {text.tobytes(): text for text in texts}
    order = sorted(by_content, key=lambda content: (-len(content), content))
    distinct = [by_content[content] for content in order]
    batch_tokens = CPU_BATCH_TOKENS if device.type == "cpu" else GPU_BATCH_TOKENS
    scores = torch.empty(len(distinct), 2, device=device)
    tokens_done = np.cumsum([len(text) for text in distinct])
    # Some encoders, such as ConvBERT and FNet, let padding into their logits, so the stock forward gets none.
    for batch in _batches(distinct, batch_tokens, equal_lengths=not has_fast_path(network)):
        with autocast(device, precision):
            scores[batch] = forward(network, *pad(distinct[batch], pad_id, device))
        if progress:
            progress(float(tokens_done[batch.stop - 1] / tokens_done[-1]))
    negative, positive = scores.cpu().double().unbind(1)
    place = {content: row for row, content in enumerate(order)}
    return (positive - negative).numpy()[[place[text.tobytes()] for text in texts]]


def _batches(longest_first: Sequence[Ids], batch_tokens: int, equal_lengths: bool) -> Iterator[slice]:
    start = 0
    while start < len(longest_first):
        width = len(longest_first[start])
        batch = longest_first[start : start + max(1, batch_tokens // width)]
        size = sum(len(text) == width for text in batch) if equal_lengths else len(batch)
        yield slice(start, start + size)
        start += size
