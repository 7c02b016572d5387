"""What an encoder's folder holds, read without torch or transformers."""

import json
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from offdomain.errors import OffdomainError
from offdomain.files import digest_of, file_digest

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
# Each entry is enough to build a tokenizer from.
VOCABULARIES = (
    (TOKENIZER,),
    ("vocab.txt",),
    ("vocab.json", "merges.txt"),
    ("sentencepiece.bpe.model",),
    ("sentencepiece.model",),
    ("spiece.model",),
    ("spm.model",),
)
TOKENIZER_FILES = (
    TOKENIZER_CONFIG,
    "special_tokens_map.json",
    "added_tokens.json",
    "bpe.codes",
    *(name for names in VOCABULARIES for name in names),
)
# In the order that transformers prefers them.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)

_DESCRIBING = {Path(name).suffix for name in (CONFIG, *TOKENIZER_FILES)}
_COMMON_ENCODERS = {
    *("albert", "bert", "camembert", "deberta", "deberta-v2", "distilbert", "electra"),
    *("modernbert", "mpnet", "roberta", "xlm-roberta"),
}
_POSITIONS_AFTER_PADDING = {
    *("camembert", "data2vec-text", "esm", "ibert", "longformer", "luke", "mpnet", "roberta"),
    *("roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "xmod"),
}


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    feed_forward: int
    token_limit: int | None


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise OffdomainError(f"{path} is not a JSON object ({error}). Save or download it again.") from error


def shape_of(folder: Path) -> Shape:
    """The encoder's dimensions. One that the config does not state is taken to be BERT-large's."""
    config = read_json(folder / CONFIG)

    def first(*names: str, default: int) -> int:
        return next((config[name] for name in names if isinstance(config.get(name), int)), default)

    limit = config.get("max_position_embeddings")
    if limit and config.get("model_type") in _POSITIONS_AFTER_PADDING:
        limit -= first("pad_token_id", default=1) + 1
    return Shape(
        layers=first("num_hidden_layers", "n_layers", default=24),
        width=first("hidden_size", "dim", "emb_dim", default=1024),
        heads=first("num_attention_heads", "n_heads", default=16),
        feed_forward=first("intermediate_size", "hidden_dim", default=4096),
        token_limit=limit,
    )


def require_encoder(name: str, folder: Path) -> None:
    """Refuse a config that is not that of a text encoder built into transformers."""
    config = read_json(folder / CONFIG)
    kind = str(config.get("model_type"))
    if "AutoModel" in config.get("auto_map", {}):
        problem = "needs code from its own repository, which offdomain never runs"
    elif config.get("quantization_config"):
        problem = "has quantised weights, which cannot be fine-tuned"
    elif config.get("is_decoder") or config.get("is_encoder_decoder"):
        problem = f'is a decoder or has one (model_type "{kind}")'
    elif kind not in _COMMON_ENCODERS and not _is_rare_encoder(kind):
        problem = f'is not a text encoder that transformers can classify with (model_type "{kind}")'
    else:
        return
    raise OffdomainError(f'Model "{name}" {problem}. Use an encoder such as distilbert/distilroberta-base.')


def _is_rare_encoder(kind: str) -> bool:
    from transformers.models.auto import modeling_auto as auto

    return (
        kind in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        and kind in auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
        and kind not in auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
    )


def weight_files(folder: Path) -> list[Path]:
    """The files that transformers would read weights from. Shards are listed even if they are absent."""
    found = next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
    if found and found.suffix == ".json":
        return [folder / shard for shard in sorted(set(read_json(found).get("weight_map", {}).values()))]
    return [found] if found else []


def missing_part(folder: Path) -> str | None:
    if not (folder / CONFIG).is_file():
        return CONFIG
    if not any(all((folder / name).is_file() for name in names) for names in VOCABULARIES):
        # transformers would not object: it builds a tokenizer that knows no word.
        return f"tokenizer ({TOKENIZER} or a vocabulary file)"
    if not (weights := weight_files(folder)):
        return "weights (model.safetensors or pytorch_model.bin)"
    return next((path.name for path in weights if not path.is_file()), None)


def require_complete(name: str, folder: Path) -> None:
    if part := missing_part(folder):
        raise OffdomainError(
            f'Model "{name}": {folder} has no {part}. '
            "Save both the model and its tokenizer there with save_pretrained()."
        )


def content_digest(folder: Path) -> str:
    """Of the weights, config and tokenizer. An edited README or a file manager's notes change nothing."""
    described = {path for path in folder.iterdir() if path.suffix in _DESCRIBING and path.name[0] != "."}
    return digest_of({path.name: file_digest(path) for path in {*described, *weight_files(folder)}})


def count_parameters(folder: Path) -> int:
    return sum(_parameters_in(path) for path in weight_files(folder))


def _parameters_in(path: Path) -> int:
    if path.suffix != ".safetensors":
        # Only torch can list what is in its own format, so go by the size.
        config = read_json(path.with_name(CONFIG))
        half = "16" in str(config.get("dtype") or config.get("torch_dtype"))
        return path.stat().st_size // (2 if half else 4)
    try:
        with safe_open(path, framework="numpy") as file:
            names = file.keys()
            return sum(prod(file.get_slice(name).get_shape()) for name in names)
    except SafetensorError as error:
        raise OffdomainError(
            f"{path} is not a whole safetensors file ({error}). "
            "Download it again; in a git clone, run `git lfs pull`."
        ) from error
