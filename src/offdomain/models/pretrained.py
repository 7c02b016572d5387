"""Reading and writing transformers' models, with its silent fallbacks turned into errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn
from transformers import AutoConfig, AutoModelForSequenceClassification
from transformers.utils import logging

from offdomain.errors import OffdomainError

Network = Any
"""A transformers model for sequence classification."""

LABELS = {0: "negative", 1: "positive"}
LOCAL = {"local_files_only": True, "trust_remote_code": False}


@contextmanager
def quietly() -> Iterator[None]:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def with_fresh_head(folder: Path, device: torch.device) -> Network:
    """A pretrained encoder under a two-class head drawn from torch's generator."""
    network, absent = _read(folder, device)
    encoder = f"{network.base_model_prefix}."
    # Checkpoints of masked language models have no pooler, which only a classifier uses.
    _require(folder, {name for name in absent if name.startswith(encoder) and ".pooler" not in name})
    head = {name for name, _ in network.named_parameters() if not name.startswith(encoder)}
    # ModernBERT shares a layer between its language-model head and its classifier.
    language_model = any(name.endswith("ForMaskedLM") for name in network.config.architectures or ())
    if head - absent and not language_model:
        for name in sorted({name.rpartition(".")[0] for name in head}):
            _redraw(network.get_submodule(name), getattr(network.config, "initializer_range", 0.02))
    return network


def as_saved(folder: Path, device: torch.device) -> Network:
    network, absent = _read(folder, device)
    _require(folder, absent)
    return network


def _read(folder: Path, device: torch.device) -> tuple[Network, set[str]]:
    """The model, and the names of the weights that the folder did not supply."""
    try:
        with quietly():
            config = AutoConfig.from_pretrained(folder, **LOCAL)
            config.id2label = dict(LABELS)
            config.label2id = {name: label for label, name in LABELS.items()}
            config.problem_type = "single_label_classification"
            network, report = AutoModelForSequenceClassification.from_pretrained(
                folder,
                config=config,
                # One AdamW step makes float16 parameters non-finite.
                dtype=torch.float32,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
                **LOCAL,
            )
    except (OSError, ValueError, SafetensorError, UnpicklingError) as error:
        raise OffdomainError(f"{folder}: the model does not load ({error}). Save it again.") from error
    for parameter in network.parameters():
        # Weights mapped from a file lie at any offset, and a matrix product's rounding depends on alignment.
        parameter.data = parameter.data.to(device, copy=True)
    return network.to(device), {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}


def _require(folder: Path, absent: set[str]) -> None:
    if absent:
        raise OffdomainError(
            f"{folder}: {len(absent)} weights that config.json calls for are missing or of another shape, "
            f"such as {min(absent)}. Save the whole model again with save_pretrained()."
        )


def _redraw(module: Any, deviation: float) -> None:
    module.reset_parameters()
    if isinstance(module, nn.Linear):
        nn.init.normal_(module.weight, std=deviation)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
