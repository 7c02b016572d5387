"""`lstm`: word vectors learnt from scratch, one LSTM layer and max pooling. The recipe is frozen."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor, nn

from offdomain.analysis.metrics import macro_f1
from offdomain.files import read_record, write_record
from offdomain.models.protocol import (
    Epoch,
    Examples,
    Model,
    Progress,
    Settings,
    Trained,
    class_weights,
    outcome_of,
    require_both_classes,
)
from offdomain.models.words import Numbers, number_all, numbered, numbering, worth_keeping

FILE = "lstm.json"
WEIGHTS_FILE = "lstm.safetensors"
FORMAT_VERSION = 1
MOST_WORDS = 20_000
WINDOW = 256
WIDTH = 64
DROPOUT = 0.3
LEARNING_RATE = 3e-3
BATCH_SIZE = 32
EPOCHS = 10
PATIENCE = 3
SCORED_AT_ONCE = 64


class Network(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words + 1, WIDTH)
        # torch's default of 1 is noise that a corpus of a few hundred rows has too few steps to outgrow.
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.lstm = nn.LSTM(WIDTH, WIDTH)
        self.dropout = nn.Dropout(DROPOUT)
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, texts: Sequence[Numbers]) -> Tensor:
        # The layer reads left to right, so padding changes no earlier state. Packing would be far slower.
        padded = nn.utils.rnn.pad_sequence([torch.from_numpy(text) for text in texts])
        states, _ = self.lstm(self.embedding(padded))
        past_the_end = torch.arange(len(padded))[:, None] >= torch.tensor([len(text) for text in texts])
        pooled = states.masked_fill(past_the_end[..., None], -1).max(dim=0).values
        logits: Tensor = self.head(self.dropout(pooled))
        return logits[:, 0]


@dataclass(frozen=True)
class Lstm:
    words: list[str]
    network: Network

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return numbering(self.words)

    def read(self, texts: Sequence[str]) -> list[Numbers]:
        return [_window(numbered(text, self._numbers)) for text in texts]

    def logits(self, texts: Sequence[str], progress: Progress | None = None) -> NDArray[np.float64]:
        return _score(self.network, self.read(texts), progress)

    def save(self, folder: Path) -> None:
        write_record(folder / FILE, FORMAT_VERSION, {"words": self.words})
        (folder / WEIGHTS_FILE).write_bytes(save(self.network.state_dict()))


def fit(
    model: Model,
    settings: Settings,
    seed: int,
    train: Examples,
    validation: Examples,
    progress: Progress | None = None,
) -> Trained:
    weights = class_weights(train.labels, settings)
    require_both_classes(validation.labels, "no epoch can be chosen")
    words, training = _learn_words(train.texts)
    torch.manual_seed(seed)
    network = Network(len(words))
    lstm = Lstm(words, network)
    checking = lstm.read(validation.texts)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    shuffler = np.random.default_rng(seed)
    epochs: list[Epoch] = []
    best_epoch = 0
    for number in range(1, EPOCHS + 1):
        network.train()
        order, total = shuffler.permutation(len(training)), 0.0
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            loss = _loss(network([training[row] for row in rows]), train.labels[rows], weights)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            total += loss.item() * len(rows)
            if progress:
                progress((number - 1 + start / len(order)) / EPOCHS)
        logits = _score(network, checking)
        validation_loss = _loss(torch.from_numpy(logits), validation.labels, weights).item()
        score = float(macro_f1(validation.labels, logits > 0))
        epochs.append(Epoch(total / len(order), validation_loss, score, skipped_steps=0))
        if not best_epoch or score > epochs[best_epoch - 1].validation_macro_f1:
            best_epoch, best_logits, best_weights = number, logits, deepcopy(network.state_dict())
        # On a small corpus the loss falls for several epochs before any verdict changes.
        lowest_loss = 1 + int(np.argmin([epoch.validation_loss for epoch in epochs]))
        if number - max(best_epoch, lowest_loss) >= PATIENCE:
            break
    network.load_state_dict(best_weights)
    if progress:
        progress(1.0)
    return Trained(outcome_of(best_logits), lstm, best_logits, tuple(epochs), best_epoch, device="cpu")


def load(folder: Path, settings: Settings) -> Lstm:
    words = read_record(folder / FILE, FORMAT_VERSION)["words"]
    network = Network(len(words))
    network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return Lstm(words, network)


def _learn_words(texts: Sequence[str]) -> tuple[list[str], list[Numbers]]:
    """The vocabulary, and the texts as the network reads them."""
    words, rows = number_all(texts)
    spread = np.zeros(len(words) + 1, np.int64)
    for row in rows:
        spread[row] += 1  # A repeated index is added to once.
    kept = worth_keeping(spread, len(rows), MOST_WORDS)
    renumbered = np.zeros(len(spread), np.int32)
    renumbered[kept] = np.arange(1, len(kept) + 1)
    return [words[number - 1] for number in kept], [_window(renumbered[row]) for row in rows]


def _window(text: Numbers) -> Numbers:
    """The first known words, after a 0 that gives a text without any a state too."""
    return np.concatenate([np.zeros(1, np.int32), text[text > 0][:WINDOW]])


def _loss(logits: Tensor, labels: NDArray[np.int8], weights: NDArray[np.float64]) -> Tensor:
    targets, by_row = (torch.tensor(values, dtype=logits.dtype) for values in (labels, weights[labels]))
    return nn.functional.binary_cross_entropy_with_logits(logits, targets, by_row)


@torch.inference_mode()
def _score(
    network: Network, texts: Sequence[Numbers], progress: Progress | None = None
) -> NDArray[np.float64]:
    """Equal texts once, in batches of like length that are the same in any order of the texts."""
    network.eval()
    distinct = {text.tobytes(): text for text in texts}
    order = sorted(distinct, key=lambda content: (len(content), content))
    logits: dict[bytes, float] = {}
    for start in range(0, len(order), SCORED_AT_ONCE):
        batch = order[start : start + SCORED_AT_ONCE]
        logits.update(zip(batch, network([distinct[content] for content in batch]).tolist(), strict=True))
        if progress:
            progress(len(logits) / len(order))
    return np.array([logits[text.tobytes()] for text in texts], np.float64)
