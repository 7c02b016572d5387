"""Training only the rows of the word embedding that a fit's texts use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from offdomain.models.window import Ids


@contextmanager
def only_used_rows(embedding: nn.Module, texts: Sequence[Ids], pad_id: int) -> Iterator[None]:
    """Shrink the embedding to the tokens of `texts` for the length of the block, then put it back whole.

    The embedding is up to two thirds of an encoder. A row that no text uses never has a gradient, so all that
    AdamW does to it is weight decay. One extra row of ones records that factor, which is applied at the end.
    """
    if type(embedding) is not nn.Embedding:
        yield
        return
    whole, padding = embedding.weight, embedding.padding_idx
    in_use = np.zeros(len(whole), bool)
    for ids in (*texts, np.array([pad_id, padding or 0], np.int32)):
        in_use[ids] = True
    used = torch.from_numpy(np.flatnonzero(in_use)).to(whole.device)
    places = torch.from_numpy(in_use.cumsum() - 1).to(whole.device)
    rows = nn.Parameter(torch.cat([whole.detach()[used], whole.new_ones(1, whole.shape[1])]))
    embedding.weight = rows
    embedding.padding_idx = None if padding is None else int(places[padding])
    hook = embedding.register_forward_pre_hook(lambda _, inputs: places[inputs[0]])
    try:
        yield
    finally:
        hook.remove()
        with torch.no_grad():
            whole.mul_(rows[-1]).index_copy_(0, used, rows[:-1])
        embedding.weight, embedding.padding_idx = whole, padding
