"""The forward pass. BERT and its kin take a shorter way through their own modules to the same logits."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from offdomain.models.layouts import Layout, Packed, Padded
from offdomain.models.pretrained import Network, quietly


@dataclass(frozen=True)
class Layer:
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_dropout: nn.Dropout
    attention_out: nn.Linear
    attention_norm: nn.LayerNorm
    widen: nn.Linear
    activation: Callable[[Tensor], Tensor]
    narrow: nn.Linear
    output_dropout: nn.Dropout
    output_norm: nn.LayerNorm
    attention_out_dropout: nn.Dropout | None = None


# Where each field of Layer is, in the order of the fields.
_BERT_PARTS = attrgetter(
    *("attention.self.query", "attention.self.key", "attention.self.value", "attention.self.dropout"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "intermediate.intermediate_act_fn"),
    *("output.dense", "output.dropout", "output.LayerNorm", "attention.output.dropout"),
)
_DISTILBERT_PARTS = attrgetter(
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.dropout"),
    *("attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.activation"),
    *("ffn.lin2", "ffn.dropout", "output_layer_norm"),
)


def _bert_head(network: Network, first: Tensor) -> Tensor:
    scores: Tensor = network.classifier(network.dropout(network.bert.pooler(first[:, None])))
    return scores


def _distilbert_head(network: Network, first: Tensor) -> Tensor:
    scores: Tensor = network.classifier(network.dropout(network.pre_classifier(first).relu()))
    return scores


def _roberta_head(network: Network, first: Tensor) -> Tensor:
    scores: Tensor = network.classifier(first[:, None])
    return scores


_FAST = {
    "bert": ("encoder.layer", _BERT_PARTS, _bert_head),
    "distilbert": ("transformer.layer", _DISTILBERT_PARTS, _distilbert_head),
    "electra": ("encoder.layer", _BERT_PARTS, _roberta_head),
    "roberta": ("encoder.layer", _BERT_PARTS, _roberta_head),
    "xlm-roberta": ("encoder.layer", _BERT_PARTS, _roberta_head),
}


def has_fast_path(network: Network) -> bool:
    return network.config.model_type in _FAST


def stock_precision(network: Network, device: torch.device) -> AbstractContextManager[object]:
    """The first DeBERTa masks half-precision scores with float32's least value, which overflows."""
    return (
        torch.autocast(device.type, enabled=False)
        if network.config.model_type == "deberta"
        else nullcontext()
    )


def layout_for(mask: Tensor) -> Layout:
    return Packed(mask) if mask.is_cpu else Padded(mask)


def forward(network: Network, ids: Tensor, mask: Tensor) -> Tensor:
    """Float32 scores of both classes for texts padded on the right. `mask` is true at real tokens."""
    if not has_fast_path(network):
        with quietly(), stock_precision(network, ids.device):
            scores: Tensor = network(input_ids=ids, attention_mask=mask.long(), return_dict=True).logits
        return scores.float()
    stack, parts, head = _FAST[network.config.model_type]
    *layers, last = (Layer(*parts(module)) for module in network.base_model.get_submodule(stack))
    heads, layout = network.config.num_attention_heads, layout_for(mask)
    hidden = _embed(network.base_model, ids, layout)
    for layer in layers:
        context = layout.attend(_project(layer, hidden, heads), _rate(layer.attention_dropout))
        hidden = _after_attention(layer, hidden, context, layout)
    # The head reads each text's first token only, so the last layer computes no other.
    texts = layout.by_text(hidden)
    first = _after_attention(last, texts[:, 0], _attend_from_first(last, texts, mask, heads), layout)
    # In half precision the logits of many texts would tie.
    with torch.autocast(ids.device.type, enabled=False):
        return head(network, first.float())


def _embed(encoder: Any, ids: Tensor, layout: Layout) -> Tensor:
    embeddings = encoder.embeddings
    if hasattr(embeddings, "create_position_ids_from_input_ids"):
        positions = embeddings.create_position_ids_from_input_ids(ids, embeddings.padding_idx)
    else:
        positions = torch.arange(ids.shape[1], device=ids.device).expand_as(ids)
    hidden: Tensor = embeddings(
        input_ids=layout.flatten(ids)[None], position_ids=layout.flatten(positions)[None]
    )
    if hasattr(encoder, "embeddings_project"):
        hidden = encoder.embeddings_project(hidden)
    return hidden.squeeze(0)


def _project(layer: Layer, hidden: Tensor, heads: int) -> Tensor:
    """Queries, keys and values in one matrix product."""
    parts = (layer.query, layer.key, layer.value)
    weight, bias = torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
    return functional.linear(hidden, weight, bias).view(len(hidden), 3, heads, -1)


def _after_attention(layer: Layer, hidden: Tensor, context: Tensor, layout: Layout) -> Tensor:
    update = layer.attention_out(context.flatten(1))
    hidden = layer.attention_norm(layout.add_dropped(hidden, update, _rate(layer.attention_out_dropout)))
    update = layer.narrow(layer.activation(layer.widen(hidden)))
    output: Tensor = layer.output_norm(layout.add_dropped(hidden, update, _rate(layer.output_dropout)))
    return output


def _attend_from_first(layer: Layer, texts: Tensor, mask: Tensor, heads: int) -> Tensor:
    """Attention of each text's first token, without a key or a value for every token.

    q.(Kx) is (K'q).x, and the weighted sum of Vx is V times the weighted sum of x. The key's bias adds the
    same amount to all of a query's scores, which softmax ignores.
    """
    query = layer.query(texts[:, 0]).unflatten(1, (heads, -1))
    keys, values = (part.weight.view(heads, -1, part.in_features) for part in (layer.key, layer.value))
    probes = torch.einsum("bhd,hdw->bhw", query * query.shape[-1] ** -0.5, keys)
    scores = (probes @ texts.mT).masked_fill(~mask[:, None], -torch.inf)
    weights = functional.dropout(scores.softmax(-1), _rate(layer.attention_dropout))
    context = torch.einsum("bhw,hdw->bhd", weights @ texts, values)
    return context + weights.sum(-1, keepdim=True) * layer.value.bias.view(heads, -1)


def _rate(dropout: nn.Dropout | None) -> float:
    return dropout.p if dropout and dropout.training else 0.0
