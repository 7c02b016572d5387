"""Two ways to lay a batch's tokens out as the rows of one matrix, each with its attention and dropout."""

from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

DRAW_LEVELS = 2**16


class Padded:
    """Every text takes the longest one's room. For a GPU: few kernels, and no shape read from the data."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def flatten(self, per_token: Tensor) -> Tensor:
        return per_token.flatten()

    def by_text(self, hidden: Tensor) -> Tensor:
        return hidden.unflatten(0, self.mask.shape)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        """Each argument, and the result, is tokens x heads x head width."""
        query, key, value = (self.by_text(part).transpose(1, 2) for part in (query, key, value))
        context = functional.scaled_dot_product_attention(query, key, value, self.mask[:, None, None], rate)
        return context.transpose(1, 2).flatten(0, 1)

    def add_dropped(self, residual: Tensor, update: Tensor, rate: float) -> Tensor:
        return residual + functional.dropout(update, rate)


class Packed:
    """Texts end to end. For a CPU, which pays for every padding token."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask
        self._lengths: list[int] = mask.sum(1).tolist()
        self._bits: np.random.BitGenerator | None = None

    def flatten(self, per_token: Tensor) -> Tensor:
        return per_token[self.mask]

    def by_text(self, hidden: Tensor) -> Tensor:
        """Texts x tokens x width, where a text's last token stands in for its padding."""
        if len(hidden) < self.mask.numel():
            hidden = hidden.index_select(0, self.mask.flatten().cumsum(0) - 1)
        return hidden.unflatten(0, self.mask.shape)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        if rate:
            texts = zip(*(part.split(self._lengths) for part in (query, key, value)), strict=True)
            return torch.cat([self._attend_dropping(*text, rate) for text in texts])
        runs = [(len(list(run)), length) for length, run in groupby(self._lengths)]
        sizes = [texts * length for texts, length in runs]
        contexts = []
        for run, *parts in zip(runs, *(part.split(sizes) for part in (query, key, value)), strict=True):
            by_head = [part.unflatten(0, run).transpose(1, 2) for part in parts]
            contexts.append(functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(0, 1))
        return torch.cat(contexts)

    def _attend_dropping(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        """One text at a time, so that its attention weights stay in the processor's cache."""
        scores = torch.bmm(query.transpose(0, 1) * query.shape[-1] ** -0.5, key.permute(1, 2, 0))
        kept, scale = self._draw(scores, rate)
        return (torch.bmm(scores.softmax(-1) * kept, value.transpose(0, 1)) * scale).transpose(0, 1)

    def add_dropped(self, residual: Tensor, update: Tensor, rate: float) -> Tensor:
        if not rate:
            return residual + update
        kept, scale = self._draw(update, rate)
        return torch.addcmul(residual, update, kept, value=scale)

    def _draw(self, like: Tensor, rate: float) -> tuple[Tensor, float]:
        """A dropout mask from 16 random bits an entry, and the factor that keeps the mean."""
        if self._bits is None:
            self._bits = np.random.SFC64(int(torch.randint(2**62, ())))
        threshold = min(round(rate * DRAW_LEVELS), DRAW_LEVELS - 1)
        draws = self._bits.random_raw(like.numel() // 4 + 1).view(np.uint16)[: like.numel()]
        kept = torch.from_numpy((draws >= threshold).view(np.uint8)).view(like.shape).to(like.dtype)
        return kept, DRAW_LEVELS / (DRAW_LEVELS - threshold)


Layout = Packed | Padded
