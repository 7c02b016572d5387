"""Two ways to lay a batch's tokens out as the rows of one matrix, each with its attention and dropout."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

DRAW_LEVELS = 2**16


class Padded:
    """Every text takes the longest one's room. For a GPU: few kernels, and no shape read from the data."""

    def __init__(self, mask: Tensor) -> None:
        self._mask = mask

    def flatten(self, per_token: Tensor) -> Tensor:
        return per_token.flatten()

    def by_text(self, hidden: Tensor) -> Tensor:
        return hidden.view(*self._mask.shape, *hidden.shape[1:])

    def attend(self, projected: Tensor, rate: float) -> Tensor:
        """From tokens x (query, key, value) x heads x head width to tokens x heads x head width."""
        return _attend_together(self.by_text(projected), self._mask[:, None, None], rate)

    def add_dropped(self, residual: Tensor, update: Tensor, rate: float) -> Tensor:
        return residual + functional.dropout(update, rate)


class Packed:
    """Texts end to end. For a CPU, which pays for every padding token."""

    def __init__(self, mask: Tensor) -> None:
        self._mask = mask
        self._lengths: list[int] = mask.sum(1).tolist()

    def flatten(self, per_token: Tensor) -> Tensor:
        return per_token[self._mask]

    def by_text(self, hidden: Tensor) -> Tensor:
        """Texts x tokens x width, where a text's last token stands in for its padding."""
        if len(hidden) < self._mask.numel():
            hidden = hidden.index_select(0, self._mask.flatten().cumsum(0) - 1)
        return hidden.view(*self._mask.shape, -1)

    def attend(self, projected: Tensor, rate: float) -> Tensor:
        if projected.requires_grad or rate:
            attention: Callable[..., Tensor] = _AttentionByText.apply
            return attention(projected, self._lengths, *mask_drawer(rate))
        runs = [(len(list(run)), length) for length, run in groupby(self._lengths)]
        parts = zip(runs, projected.split_with_sizes([texts * length for texts, length in runs]), strict=True)
        return torch.cat([_attend_together(torch.unflatten(part, 0, run), None, 0.0) for run, part in parts])

    def add_dropped(self, residual: Tensor, update: Tensor, rate: float) -> Tensor:
        draw, scale = mask_drawer(rate)
        return torch.addcmul(residual, update, draw(update), value=scale) if draw else residual + update


Layout = Packed | Padded
Draw = Callable[[Tensor], Tensor]


def mask_drawer(rate: float) -> tuple[Draw | None, float]:
    """A source of 0/1 dropout masks, seeded from torch's generator, and the factor that keeps the mean.

    It spends 16 random bits an entry, and takes a tenth of the time of torch's Bernoulli draws.
    """
    if not rate:
        return None, 1.0
    bits = np.random.SFC64(int(torch.randint(2**62, ())))
    threshold = min(round(rate * DRAW_LEVELS), DRAW_LEVELS - 1)

    def draw(like: Tensor) -> Tensor:
        levels = bits.random_raw(like.numel() // 4 + 1).view(np.uint16)[: like.numel()]
        return torch.from_numpy((levels >= threshold).view(np.uint8)).view(like.shape).to(like.dtype)

    return draw, DRAW_LEVELS / (DRAW_LEVELS - threshold)


def _attend_together(texts: Tensor, mask: Tensor | None, rate: float) -> Tensor:
    query, key, value = (part.transpose(1, 2) for part in texts.unbind(2))
    context = functional.scaled_dot_product_attention(query, key, value, mask, rate)
    return context.transpose(1, 2).flatten(0, 1)


class _AttentionByText(torch.autograd.Function):
    """Attention with dropout, one text at a time, so that its weights stay in the processor's cache.

    The gradient is written out because autograd would keep the masks and copy every text's slices twice.
    """

    @staticmethod
    def forward(ctx: Any, projected: Tensor, lengths: list[int], draw: Draw | None, scale: float) -> Tensor:
        context = torch.empty_like(projected[:, 0])
        saved = []
        for (query, key, value), out in zip(
            _texts(projected, lengths), _texts(context, lengths), strict=True
        ):
            weights = _product(query, key.mT, query.shape[-1] ** -0.5).softmax(-1)
            kept = draw(weights).mul_(weights) if draw else weights
            out.copy_(_product(kept, value, scale))
            saved += [weights, kept]
        ctx.save_for_backward(projected, context, *saved)
        ctx.lengths, ctx.scale = lengths, scale
        return context

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        projected, context, *saved = ctx.saved_tensors
        gradient = torch.empty_like(projected)
        # Softmax's gradient needs each row's weighted mean of what arrives, which equals this.
        means = (upstream * context).sum(-1, keepdim=True)
        by_text = (_texts(part, ctx.lengths) for part in (projected, gradient, upstream, means))
        for (query, key, value), out, arriving, mean, weights, kept in zip(
            *by_text, saved[::2], saved[1::2], strict=True
        ):
            of_scores = _product(arriving, value.mT, ctx.scale).mul_(kept).addcmul_(weights, mean, value=-1)
            out[0] = _product(of_scores, key, query.shape[-1] ** -0.5)
            out[1] = _product(query.mT, of_scores, query.shape[-1] ** -0.5).mT
            out[2] = _product(arriving.mT, kept, ctx.scale).mT
        return gradient, None, None, None


def _texts(packed: Tensor, lengths: list[int]) -> tuple[Tensor, ...]:
    """A view of each text, with tokens as the last axis but one."""
    return packed.movedim(0, -2).split_with_sizes(lengths, -2)


def _product(left: Tensor, right: Tensor, factor: float) -> Tensor:
    out = left.new_empty(len(left), left.shape[1], right.shape[2])
    return out.baddbmm_(left, right, beta=0, alpha=factor)
