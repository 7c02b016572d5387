"""The training loop: shuffled batches, linear warm-up and decay, the best epoch by validation Macro-F1."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, isfinite, nan

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from offdomain.analysis.metrics import macro_f1
from offdomain.models.devices import pad, send
from offdomain.models.forward import has_fast_path
from offdomain.models.graphs import Replayed, graphs_wanted
from offdomain.models.pretrained import Network
from offdomain.models.protocol import Epoch, Progress, Settings, class_weights, require_both_classes
from offdomain.models.scoring import score
from offdomain.models.step import Step
from offdomain.models.window import Ids


@dataclass(frozen=True)
class Tokenised:
    texts: Sequence[Ids]
    labels: NDArray[np.int8]


@dataclass(frozen=True)
class History:
    epochs: tuple[Epoch, ...]
    best_epoch: int
    """Counted from 1; 0 when no epoch is usable."""
    validation_logits: NDArray[np.float64] | None
    """Those of the best epoch."""


def learning_rate_at(step: int, steps: int, settings: Settings) -> float:
    """The rate of a step counted from 0, as transformers' linear schedule with warm-up sets it."""
    warm_up = ceil(settings.warmup * steps)
    share = step / warm_up if step < warm_up else (steps - step) / (steps - warm_up)
    return settings.learning_rate * share


def train_network(
    network: Network,
    settings: Settings,
    seed: int,
    train: Tokenised,
    validation: Tokenised,
    pad_id: int,
    progress: Progress | None,
) -> History:
    """Leave the network with its best epoch's weights."""
    device, weights = network.device, class_weights(train.labels, settings)
    require_both_classes(validation.labels, "no epoch can be chosen")
    step = Step(network, settings, weights)
    replaying = graphs_wanted(device) and has_fast_path(network)
    run_step = Replayed(step) if replaying else step
    width = max(map(len, train.texts)) if replaying else None
    starts = range(0, len(train.texts), settings.batch_size)
    steps = settings.epochs * len(starts)
    shuffler = np.random.default_rng(seed)
    epochs: list[Epoch] = []
    best_epoch, best_logits = 0, None
    best_weights: list[Tensor] = []
    for number in range(1, settings.epochs + 1):
        network.train()
        order = shuffler.permutation(len(train.texts))
        for done, start in enumerate(starts, (number - 1) * len(starts)):
            rows = order[start : start + settings.batch_size]
            ids, mask = pad([train.texts[row] for row in rows], pad_id, device, width)
            step.learning_rate.fill_(learning_rate_at(done, steps, settings))
            run_step(ids, mask, send(train.labels[rows].astype(np.int64), device))
            if progress:
                progress(done / steps)
        logits = score(network, validation.texts, pad_id, settings.precision)
        epoch = _judge(step, logits, validation.labels, weights)
        epochs.append(epoch)
        usable = isfinite(epoch.train_loss) and isfinite(epoch.validation_loss)
        if usable and (
            not best_epoch or epoch.validation_macro_f1 > epochs[best_epoch - 1].validation_macro_f1
        ):
            best_epoch, best_logits = number, logits
            best_weights.clear()
            if number < settings.epochs:
                best_weights.extend(parameter.detach().clone() for parameter in network.parameters())
        elif number - best_epoch >= settings.patience:
            break
    for parameter, best in zip(network.parameters(), best_weights, strict=bool(best_weights)):
        parameter.detach().copy_(best)
    return History(tuple(epochs), best_epoch, best_logits)


def _judge(
    step: Step, logits: NDArray[np.float64], labels: NDArray[np.int8], weights: NDArray[np.float64]
) -> Epoch:
    train_loss, skipped = step.take_totals()
    if not np.isfinite(logits).all():
        return Epoch(train_loss, nan, nan, skipped)
    losses = weights[labels] * np.logaddexp(0, np.where(labels == 1, -logits, logits))
    return Epoch(train_loss, float(losses.mean()), float(macro_f1(labels, logits > 0)), skipped)
