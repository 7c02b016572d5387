"""Integrated Gradients (Sundararajan et al., 2017) for one text, through Captum, merged into words."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from offdomain.models.encoder import Encoder
from offdomain.models.forward import forward
from offdomain.probes.internals import special_ids, texts_per_batch, token_spans
from offdomain.probes.words import Span, Word, by_word

DOUBLINGS = 2
TOLERANCE = 0.05
"""Of the logit's change from the baseline, or of one logit if that change is smaller."""


@dataclass(frozen=True)
class Explanation:
    words: list[Word]
    """Those inside the window, in order."""
    logit: float
    baseline_logit: float
    """With zero for the embedding of every token but the special ones."""
    steps: int

    @property
    def completeness_error(self) -> float:
        """The attributions' sum, less the change of logit that they should add up to."""
        return sum(word.attribution for word in self.words) - (self.logit - self.baseline_logit)

    @property
    def converged(self) -> bool:
        return abs(self.completeness_error) <= TOLERANCE * max(abs(self.logit - self.baseline_logit), 1)


def attribute(
    encoder: Encoder,
    text: str,
    steps: int = 32,
    logit: float | None = None,
    before_pass: Callable[[], None] = lambda: None,
) -> Explanation:
    """Explain the logit of `text`, which is as the model reads it: cleaned, if its training rows were.

    Works in float32. `logit` spares scoring the text if it has been scored so. `steps` is doubled, twice at
    most, until the completeness error is small. Other threads may use the encoder meanwhile. `before_pass`
    may raise to end the work early.
    """
    network, (opening, closing) = encoder.network.eval(), special_ids(encoder)
    ids = torch.from_numpy(encoder.window.ids([text])[0]).long().to(network.device)[None]
    content = slice(len(opening), ids.shape[1] - len(closing))
    table, caller = network.get_input_embeddings(), threading.get_ident()

    def logits_of(embeddings: Tensor) -> Tensor:
        def substitute(_: object, __: object, looked_up: Tensor) -> Tensor:
            return embeddings.reshape(looked_up.shape) if threading.get_ident() == caller else looked_up

        before_pass()
        batch = ids.expand(len(embeddings), -1)
        with table.register_forward_hook(substitute):
            scores = forward(network, batch, torch.ones_like(batch, dtype=torch.bool))
        return scores[:, 1] - scores[:, 0]

    with torch.no_grad():
        actual = table(ids)
        baseline = actual.clone()
        baseline[:, content] = 0
        ends = float(logits_of(actual)) if logit is None else logit, float(logits_of(baseline))
    spans = _located(encoder, text, ids[0, content].tolist())
    for count in (steps * 2**doubling for doubling in range(DOUBLINGS + 1)):
        found = IntegratedGradients(logits_of).attribute(
            actual, baseline, n_steps=count, internal_batch_size=texts_per_batch(encoder, ids.shape[1])
        )
        explanation = Explanation(by_word(*spans, found[0, content].sum(-1).tolist()), *ends, count)
        if explanation.converged:
            break
    return explanation


def _located(encoder: Encoder, text: str, ids: Sequence[int]) -> tuple[str, list[Span]]:
    """A text, and where each token stands in it."""
    if (spans := token_spans(encoder, text, len(ids))) is not None:
        return text, spans
    # A tokenizer written in Python gives no offsets, so the text is spelt again from its tokens.
    heads = [encoder.window.tokenizer.decode(ids[:count]).removesuffix("@@") for count in range(len(ids) + 1)]
    return heads[-1], [(len(heads[at]), len(heads[at + 1])) for at in range(len(ids))]
