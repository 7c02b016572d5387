"""Reading a corpus as its entry in study.yaml describes it."""

from pathlib import Path
from typing import Any

from offdomain.corpora.corpus import Corpus
from offdomain.corpora.header import MissingColumnError, Wanted, fold_name
from offdomain.corpora.labels import fold_value, folded_set
from offdomain.corpora.loaded import by_split, load_from_hub, read_loaded
from offdomain.corpora.locate import Part, locate
from offdomain.corpora.parts import describe_part, place_of_part, read_part
from offdomain.corpora.piece import Piece
from offdomain.corpora.presets import PRESETS, Preset
from offdomain.corpora.rows import rows_of
from offdomain.errors import OffdomainError, did_you_mean
from offdomain.files import digest_of
from offdomain.spec.corpus import CorpusSpec

READING_VERSION = 1
"""Raise this when the same files and settings come to give other rows."""


def read_corpus(name: str, spec: CorpusSpec, base: Path, data: object | None = None) -> Corpus:
    """`base` is the study's folder. `data` is a DataFrame, Dataset or DatasetDict in place of files."""
    spec, preset, parts = _resolve(name, spec, base, data)
    provenance: dict[str, Any] = {"settings": _settings(spec)}
    try:
        if parts:
            pieces = [
                Piece(place_of_part(part), read_part(part, _wanted(spec, part)), part.side, part.split)
                for part in parts
            ]
            provenance["files"] = [{"path": part.shown, **describe_part(part)} for part in parts]
        elif spec.hub:
            pieces = _loaded_pieces(spec.hub, load_from_hub(spec.hub, spec.subset), spec)
        else:
            pieces = _loaded_pieces(f'corpus "{name}"', data, spec)
            provenance["sha256"] = _digest_of_pieces(pieces)
    except MissingColumnError as error:
        raise OffdomainError(
            f'{error} Corpus "{name}" names its '
            "columns under text: and label:. A file of one class goes under path: {positive: FILE} or "
            "{negative: FILE}, and one without a header needs columns:."
        ) from error
    if preset:
        provenance["citation"] = preset.citation
    return Corpus(name, *rows_of(name, pieces, spec), provenance)


def fingerprint(name: str, spec: CorpusSpec, base: Path, data: object | None = None) -> str:
    """A digest of all that `read_corpus` depends on, made without parsing a file or asking the hub."""
    spec, _, parts = _resolve(name, spec, base, data)
    content: Any = [describe_part(part) for part in parts]
    if data is not None:
        content = _digest_of_pieces(_loaded_pieces(f'corpus "{name}"', data, spec))
    return digest_of([READING_VERSION, name, _settings(spec), content])


def _resolve(
    name: str, given: CorpusSpec, base: Path, data: object | None
) -> tuple[CorpusSpec, Preset | None, list[Part]]:
    """The spec with its preset and defaults filled in, the preset, and the files."""
    where = f'corpus "{name}"'
    preset = None
    keys = given.model_dump(exclude_none=True)
    if given.preset:
        preset = PRESETS.get(given.preset.lower().replace("-", "_"))
        if preset is None:
            raise OffdomainError(
                f'{where}: no preset "{given.preset}". {did_you_mean(given.preset, PRESETS)}'
            )
        keys = _inherited(preset.spec, given, is_local=bool(given.path) or data is not None) | keys
    spec = CorpusSpec.model_validate({"text": "text", "label": "label"} | keys)

    if data is not None and (spec.path or spec.hub):
        raise OffdomainError(f"{where} is given from Python, so it takes no path: or hub:. Remove that key.")
    if data is None and not (spec.path or spec.hub):
        origin = f" {preset.where_from}" if preset else ""
        raise OffdomainError(f"{where} needs path: (its files) or hub: (owner/name@commit).{origin}")
    parts = locate(spec.path, base, preset) if spec.path else []
    if parts and all(part.side for part in parts):
        if given.label or given.positive or given.negative or given.drop:
            raise OffdomainError(
                f"{where} has one class in each file, so label:, positive:, negative: and drop: would have "
                "no effect. Remove them, or change path: {positive: FILE, negative: FILE}."
            )
        spec = spec.model_copy(update=dict.fromkeys(("label", "positive", "negative")))
    if spec.label and fold_name(spec.label) in map(fold_name, spec.text or ()):
        raise OffdomainError(
            f'{where}: "{spec.label}" is both the label and part of the text. Correct text:.'
        )
    return spec, preset, parts


def _inherited(preset: CorpusSpec, given: CorpusSpec, *, is_local: bool) -> dict[str, Any]:
    """A preset's keys. A label that the user moves to one class leaves the other."""
    keys = preset.model_dump(exclude_none=True, exclude={"hub", "subset"} if is_local else None)
    known = (*(preset.positive or ()), *(preset.negative or ()))
    chosen = folded_set(given.positive) | folded_set(given.negative)
    taken = chosen | folded_set(given.drop)
    for side in ("positive", "negative"):
        values = keys.pop(side, ())
        if chosen:
            values = known if chosen <= folded_set(known) else ()
        if left := [value for value in values if fold_value(value) not in taken]:
            keys[side] = left
    return keys


def _settings(spec: CorpusSpec) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude_none=True, exclude={"path"})


def _wanted(spec: CorpusSpec, part: Part) -> Wanted:
    label = None if part.side else spec.label
    split = None if part.split or spec.official_splits is False else spec.split
    columns = dict.fromkeys(filter(None, (*(spec.text or ()), label, spec.group, spec.by, split)))
    return Wanted(
        list(columns), others=False, names=spec.columns or (), sheet=spec.sheet, encoding=spec.encoding
    )


def _loaded_pieces(where: str, data: object, spec: CorpusSpec) -> list[Piece]:
    pieces = []
    for split, table in by_split(data).items():
        place = f'{where}, split "{split}"' if split else where
        wanted = _wanted(spec, Part(place, split=split))
        pieces.append(Piece(place, read_loaded(place, table, wanted, spec), split=split))
    if not pieces:
        raise OffdomainError(f"{where} has no splits, and so no rows.")
    return pieces


def _digest_of_pieces(pieces: list[Piece]) -> str:
    return digest_of(
        [
            (piece.split, {name: digest_of(piece.column(name).tolist()) for name in piece.table})
            for piece in pieces
        ]
    )
