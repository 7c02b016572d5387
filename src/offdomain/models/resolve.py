"""From an entry of `models:` to fixed content, and what can be known of it before a fit."""

import os
import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from offdomain.errors import OffdomainError, did_you_mean
from offdomain.models import folders
from offdomain.models.families import BASELINES, ENCODER
from offdomain.models.protocol import Model, Settings
from offdomain.models.tokens import head_encodings

GIB = 2**30
_HUB_PART = r"\w(?:[\w.-]{0,94}\w)?"
_HUB_ID = re.compile(rf"(?!.*(?:--|\.\.))({_HUB_PART}(?:/{_HUB_PART})?)(?<!\.git)(?:@(\S+))?", re.ASCII)


def resolve_model(name: str, base: Path, revision: str | None = None) -> Model:
    """Resolve a baseline's name, a folder relative to `base`, or a hub id with an optional `@revision`.

    `revision` pins a hub model to the commit that an earlier run resolved. A folder is always taken as it is.
    """
    if name in BASELINES:
        return Model(name, family=name, location="", revision="", parameters=0, token_limit=None)
    folder = _as_path(name, base)
    if folder.is_dir():
        folders.require_complete(name, folder)
        folders.require_encoder(name, folder)
        location, revision = str(folder), folders.content_digest(folder)
    else:
        location, folder = _from_hub(name, folder, revision)
        revision = folder.name
    limit = folders.shape_of(folder).token_limit
    return Model(name, ENCODER, location, revision, folders.count_parameters(folder), limit)


def _as_path(name: str, base: Path) -> Path:
    # Path.expanduser raises for an unknown user, where this leaves the name for the message.
    return (base / os.path.expanduser(os.path.expandvars(name))).resolve()  # noqa: PTH111


def _from_hub(name: str, path: Path, revision: str | None) -> tuple[str, Path]:
    from offdomain.models import hub

    hub_id = _HUB_ID.fullmatch(name)
    if not hub_id or path.is_file():
        raise OffdomainError(
            f'Model "{name}" is not a baseline ({", ".join(BASELINES)}) or a hub id, and {path} is not a '
            "folder. Name the folder that holds the model's config.json, or write owner/model."
        )
    if "/" not in name and get_close_matches(name.lower(), BASELINES, cutoff=0.5):
        raise OffdomainError(
            f'Model "{name}" is not a baseline ({", ".join(BASELINES)}). '
            f"{did_you_mean(name, BASELINES)} "
            "For a model on the hub, write owner/model."
        )
    return hub_id[1], hub.snapshot(hub_id[1], revision or hub_id[2])


def folder_of(model: Model) -> Path:
    """Where an encoder's files are on this host. A cluster node that lacks a hub model downloads it."""
    if Path(model.location).is_absolute():
        folder = Path(model.location)
        folders.require_complete(model.name, folder)
        if folders.content_digest(folder) != model.revision:
            raise OffdomainError(
                f'Model "{model.name}": {folder} has changed since the study was planned. Run the command '
                "again; on a cluster, give every node the same folder."
            )
        return folder
    from offdomain.models import hub

    return hub.snapshot(model.location, model.revision)


def exceeds_window(
    model_name: str, base: Path, max_tokens: int
) -> Callable[[Sequence[str]], NDArray[np.bool_]] | None:
    """A test of which texts the model would cut short, or None unless its tokenizer.json is on disk."""
    path = None if model_name in BASELINES else _tokenizer_on_disk(model_name, base)
    if path is None:
        return None
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing narrower.
        raise OffdomainError(f"{path} is damaged ({error}). Save or download it again.") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    room = max_tokens - tokenizer.num_special_tokens_to_add(False)

    def exceeds(texts: Sequence[str]) -> NDArray[np.bool_]:
        encodings = head_encodings(tokenizer, texts, room + 1)
        return np.fromiter((len(encoding) > room for encoding in encodings), bool, len(texts))

    return exceeds


def _tokenizer_on_disk(name: str, base: Path) -> Path | None:
    folder = _as_path(name, base)
    if folder.is_dir():
        return folder / folders.TOKENIZER if (folder / folders.TOKENIZER).is_file() else None
    from offdomain.models import hub

    hub_id = _HUB_ID.fullmatch(name)
    return hub.cached_file(hub_id[1], hub_id[2], folders.TOKENIZER) if hub_id else None


def memory_needed(model: Model, settings: Settings) -> int:
    """A high estimate of the bytes that one fit holds at its peak, on the host or on the card."""
    if model.family != ENCODER:
        return 2 * GIB
    shape = folders.shape_of(folder_of(model))
    # Weights, gradients, AdamW's two moments, the best epoch's copy and the checkpoint as read.
    weights = 6 * model.parameters
    per_token = 16 * shape.width + 3 * shape.feed_forward + 4 * shape.heads * settings.max_tokens
    activations = settings.batch_size * settings.max_tokens * (shape.layers + 1) * per_token
    # The gibibyte is for the libraries and the token cache, or the CUDA context.
    return GIB + 4 * (weights + activations)
