"""A first study.yaml, written from what some files hold."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from offdomain.corpora.header import Wanted, excerpt, fold_name, listed
from offdomain.corpora.labels import spellings
from offdomain.corpora.locate import locate
from offdomain.corpora.parts import place_of_part, read_part
from offdomain.corpora.piece import Piece
from offdomain.corpora.presets import PRESETS
from offdomain.corpora.read import read_corpus
from offdomain.corpora.rows import SPLIT_NAMES
from offdomain.errors import OffdomainError
from offdomain.files import write_text
from offdomain.spec.corpus import CLASSES, SPLITS, CorpusSpec

_CLASS_WORDS = {"fake": "positive", "real": "negative", "true": "negative"}
_LABEL_NAMES = ("label", "labels", "class", "verdict", "rating", "target", "isfake", "fake", "veracity")
_TEXT_NAMES = ("text", "body", "content", "article", "statement", "tweet", "sentence", "claim")
_TITLE_NAMES = ("title", "headline")
_MOST_LABEL_VALUES = 12

_Place = tuple[str, str]
"""The split and the class in a file's name, each "" if there is none."""

_OPENING = "# Check each entry against your files, fill in what is empty, then run: offdomain audit\ncorpora:"
_CLOSING = """
# Optional:
# train:              # source: [targets]. Default: every corpus against every other.
# models: [tfidf-logistic, distilbert/distilroberta-base]
# seeds: [42, 52, 62]
"""


def write_study_file(folder: Path, files: Sequence[Path]) -> Path:
    """Write `folder`/study.yaml with an entry for each corpus among `files`."""
    target = folder / "study.yaml"
    if target.exists():
        raise OffdomainError(f"{target} already exists. Edit it, or choose another folder.")
    if not files:
        raise OffdomainError("Name at least one file or folder of texts.")
    remaining = list(dict.fromkeys(Path(os.path.normpath(file.absolute())) for file in files))
    entries: list[tuple[str, list[str]]] = []
    for preset in PRESETS:
        if home := _folder_of_preset(preset, remaining):
            own = {home, *(home / name for name in _names_in(PRESETS[preset].layouts[0]))}
            remaining = [file for file in remaining if file not in own]
            note = f"its file names, columns and labels are those of {PRESETS[preset].citation}"
            entries.append((preset, [f"preset: {preset}  # {note}", f"path: {_paths([home], folder)}"]))

    tables = {file: _text_table(file) for file in remaining}
    for (name, *_), members in _grouped(tables).items():
        name = name if len(members) > 1 else "_".join(_stem_words(*members)) or name
        entries.append((name, _entry(members, pd.concat([tables[file] for file in members]), folder)))

    lines, names = [_OPENING], set[str]()
    for name, keys in entries:
        while name in names:
            name += "_2"
        names.add(name)
        lines += [f"  {_scalar(name)}:", *(f"    {key}" for key in keys)]
    try:
        write_text(target, "\n".join(lines) + "\n" + _CLOSING)
    except OSError as error:
        raise OffdomainError(
            f"{target} cannot be written: {error.strerror}. Choose another folder."
        ) from error
    return target


def _names_in(layout: Any) -> list[str]:
    if isinstance(layout, dict):
        return [name for inner in layout.values() for name in _names_in(inner)]
    return [layout] if isinstance(layout, str) else list(layout)


def _folder_of_preset(preset: str, files: list[Path]) -> Path | None:
    """Where the several files that a preset names are all given, and read as that corpus."""
    names = _names_in(PRESETS[preset].layouts[0])
    for home in dict.fromkeys(file if file.is_dir() else file.parent for file in files):
        own = [home / name for name in names]
        if len(own) > 1 and all(file.is_file() and (home in files or file in files) for file in own):
            with suppress(OffdomainError):
                read_corpus(preset, CorpusSpec(preset=preset, path=(str(home),)), home)
                return home
    return None


def _text_table(file: Path) -> pd.DataFrame:
    """The columns of plain values in a file or folder, as text."""
    frames = []
    for part in locate((str(file),), Path(), None):
        piece = Piece(place_of_part(part), read_part(part, Wanted()))
        columns = {}
        for name in piece.table:
            with suppress(OffdomainError):
                columns[name] = piece.column(name)
        frames.append(pd.DataFrame(columns))
    table = pd.concat(frames).fillna("")
    if table.empty:
        raise OffdomainError(f"{file} has no rows of text under a header. Check the file.")
    return table


def _grouped(tables: dict[Path, pd.DataFrame]) -> dict[tuple[Any, ...], dict[Path, _Place]]:
    """Files that differ only by a split or a class in their names are one corpus."""
    groups: dict[tuple[Any, ...], dict[Path, _Place]] = {}
    for file, table in tables.items():
        words = _stem_words(file)
        split = next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "")
        side = next((_CLASS_WORDS[word] for word in words if word in _CLASS_WORDS), "")
        rest = [word for word in words if word not in SPLIT_NAMES | _CLASS_WORDS]
        name = "_".join(rest or _words(file.parent.name)) or "corpus"
        kin = (file.parent, bool(split), bool(side), *sorted(table.columns)) if split or side else (file,)
        # A label column says more than a file's name does.
        groups.setdefault((name, *kin), {})[file] = (split, "" if _named(table, _LABEL_NAMES) else side)
    return groups


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _stem_words(file: Path) -> list[str]:
    return _words(Path(file.name.lower().removesuffix(".gz")).stem)


def _entry(members: dict[Path, _Place], table: pd.DataFrame, folder: Path) -> list[str]:
    # One name alone tells nothing: fake_news.csv may well hold both classes.
    by_split, by_class = (len(set(keys)) > 1 for keys in zip(*members.values(), strict=True))
    if by_split or by_class:
        lines = ["path:  # taken from the files' names: check it"]
        for split in SPLITS if by_split else ("",):
            files = [file for file in members if split in ("", members[file][0])]
            sides = {side: [file for file in files if members[file][1] == side] for side in CLASSES}
            pairs = [f"{side}: {_paths(own, folder)}" for side, own in sides.items() if own]
            if not split:
                lines += [f"  {pair}" for pair in pairs]
            elif files:
                lines.append(
                    f"  {split}: {'{' + ', '.join(pairs) + '}' if by_class else _paths(files, folder)}"
                )
    else:
        lines = [f"path: {_paths(list(members), folder)}"]

    text = _text_columns(table)
    lines.append(f"text: {_one_or_many(text)}  # of: {listed([str(name) for name in table.columns])}")
    if by_class:
        return lines
    label = _label_column(table.drop(columns=text))
    if label is None:
        return [*lines, "label:  # none found. For a file of one class, write path: {negative: FILE}"]
    values = [excerpt(value) for value in spellings(table[label]).values()]
    return [
        *lines,
        f"label: {_scalar(label)}",
        f"positive:  # FILL IN the values that mean fake, from: {listed(values)}",
        *(["negative:  # FILL IN the values that mean real; any others go under drop:"] * (len(values) != 2)),
    ]


def _named(table: pd.DataFrame, names: Sequence[str]) -> str | None:
    return next((str(column) for name in names for column in table if fold_name(column) == name), None)


def _text_columns(table: pd.DataFrame) -> list[str]:
    """The column named as a text or else the wordiest, after the headline if there is one."""
    body = _named(table, _TEXT_NAMES) or max(
        table, key=lambda name: table[name].head(1000).str.count(" ").sum()
    )
    return list(dict.fromkeys(filter(None, (_named(table, _TITLE_NAMES), body))))


def _label_column(table: pd.DataFrame) -> str | None:
    if named := _named(table, _LABEL_NAMES):
        return named
    counts = {name: table[name].nunique() for name in table}
    few = [name for name, count in counts.items() if 2 <= count <= _MOST_LABEL_VALUES]
    return min(few, key=counts.__getitem__, default=None)


def _relative(file: Path, folder: Path) -> str:
    """Relative where the file lies in or beside the study, so that the two can move together."""
    study = folder.resolve()
    place = file.parent.resolve() / file.name
    return Path(os.path.relpath(place, study) if place.is_relative_to(study.parent) else file).as_posix()


def _paths(files: Sequence[Path], folder: Path) -> str:
    return _one_or_many([_relative(file, folder) for file in files])


def _one_or_many(values: Sequence[str]) -> str:
    return _scalar(values[0]) if len(values) == 1 else f"[{', '.join(map(_scalar, values))}]"


def _scalar(value: str) -> str:
    """YAML that any loader reads back as this text."""
    is_word = value.lower() not in {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
    is_plain = is_word and re.fullmatch(r"(\.\./|/|[^\W\d])[\w./-]*", value)
    return value if is_plain else json.dumps(value, ensure_ascii=False)
