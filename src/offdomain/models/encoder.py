"""The `encoder` family: any Hugging Face text encoder, fine-tuned whole under a two-class head."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from offdomain.errors import OffdomainError
from offdomain.models import folders, pretrained
from offdomain.models.devices import device_name, keep_freed_memory, visible_device
from offdomain.models.protocol import Examples, Model, Precision, Progress, Settings, Trained, outcome_of
from offdomain.models.resolve import folder_of
from offdomain.models.scoring import score
from offdomain.models.training import Tokenised, train_network
from offdomain.models.vocabulary import only_used_rows
from offdomain.models.window import Window, window_of


@dataclass(frozen=True)
class Encoder:
    network: pretrained.Network
    window: Window
    precision: Precision

    def logits(self, texts: Sequence[str], progress: Progress | None = None) -> NDArray[np.float64]:
        return score(self.network, self.window.ids(texts), self.window.pad_id, self.precision, progress)

    def save(self, folder: Path) -> None:
        with pretrained.quietly():
            self.network.save_pretrained(folder)
            self.window.tokenizer.save_pretrained(folder)


def fit(
    model: Model,
    settings: Settings,
    seed: int,
    train: Examples,
    validation: Examples,
    progress: Progress | None = None,
) -> Trained:
    folder, device = folder_of(model), visible_device()
    keep_freed_memory()
    torch.manual_seed(seed)
    encoder = _with_window(pretrained.with_fresh_head(folder, device), folder, settings)
    network, window = encoder.network, encoder.window
    training = Tokenised(window.ids(train.texts), train.labels)
    checking = Tokenised(window.ids(validation.texts), validation.labels)
    with only_used_rows(network.get_input_embeddings(), [*training.texts, *checking.texts], window.pad_id):
        history = train_network(network, settings, seed, training, checking, window.pad_id, progress)
    if progress:
        progress(1.0)
    logits = history.validation_logits
    if logits is None:
        return Trained("diverged", None, None, history.epochs, 0, device_name(device))
    return Trained(
        outcome_of(logits), encoder, logits, history.epochs, history.best_epoch, device_name(device)
    )


def load(folder: Path, settings: Settings) -> Encoder:
    folders.require_complete(folder.name, folder)
    return _with_window(pretrained.as_saved(folder, visible_device()), folder, settings)


def _with_window(network: pretrained.Network, folder: Path, settings: Settings) -> Encoder:
    limit = folders.shape_of(folder).token_limit
    if limit and settings.max_tokens > limit:
        raise OffdomainError(
            f"{folder}: max_tokens is {settings.max_tokens}, but the model takes {limit}. Lower max_tokens."
        )
    window = window_of(folder, settings.max_tokens)
    if len(window.tokenizer) > network.config.vocab_size:
        raise OffdomainError(
            f"{folder}: the tokenizer has {len(window.tokenizer)} tokens, but the model has "
            f"{network.config.vocab_size}. Use the tokenizer that the encoder was trained with."
        )
    return Encoder(network, window, settings.precision)
