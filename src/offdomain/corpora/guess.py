"""What some files seem to hold, going by their names and columns. Only `init` guesses."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from offdomain.corpora.header import BODY_NAMES, TITLE_NAMES, Wanted, fold_name
from offdomain.corpora.locate import locate
from offdomain.corpora.parts import place_of_part, read_part
from offdomain.corpora.piece import Piece
from offdomain.corpora.presets import PRESETS
from offdomain.corpora.read import read_corpus
from offdomain.corpora.rows import SPLIT_NAMES
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec

_CLASS_WORDS = {"fake": "positive", "real": "negative", "true": "negative"}
_LABEL_NAMES = ("label", "labels", "class", "verdict", "rating", "target", "isfake", "fake", "veracity")
_MOST_LABEL_VALUES = 12

Place = tuple[str, str]
"""The split and the class in a file's name, each "" if there is none."""


def names_in(layout: Any) -> list[str]:
    if isinstance(layout, dict):
        return [name for inner in layout.values() for name in names_in(inner)]
    return [layout] if isinstance(layout, str) else list(layout)


def folder_of_preset(preset: str, files: list[Path]) -> Path | None:
    """Where the several files that a preset names are all given, and read as that corpus."""
    names = names_in(PRESETS[preset].layouts[0])
    for home in dict.fromkeys(file if file.is_dir() else file.parent for file in files):
        own = [home / name for name in names]
        if len(own) > 1 and all(file.is_file() and (home in files or file in files) for file in own):
            with suppress(OffdomainError):
                read_corpus(preset, CorpusSpec(preset=preset, path=(str(home),)), home)
                return home
    return None


def text_table(file: Path) -> pd.DataFrame:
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


def grouped(tables: dict[Path, pd.DataFrame]) -> dict[tuple[Any, ...], dict[Path, Place]]:
    """Files that differ only by a split or a class in their names are one corpus."""
    groups: dict[tuple[Any, ...], dict[Path, Place]] = {}
    for file, table in tables.items():
        words = stem_words(file)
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


def stem_words(file: Path) -> list[str]:
    return _words(Path(file.name.lower().removesuffix(".gz")).stem)


def _named(table: pd.DataFrame, names: Sequence[str]) -> str | None:
    return next((str(column) for name in names for column in table if fold_name(column) == name), None)


def text_columns(table: pd.DataFrame) -> list[str]:
    """The column named as a text or else the wordiest, after the headline if there is one."""
    body = _named(table, BODY_NAMES) or max(
        table, key=lambda name: table[name].head(1000).str.count(" ").sum()
    )
    return list(dict.fromkeys(filter(None, (_named(table, TITLE_NAMES), body))))


def label_column(table: pd.DataFrame) -> str | None:
    if named := _named(table, _LABEL_NAMES):
        return named
    counts = {name: table[name].nunique() for name in table}
    few = [name for name, count in counts.items() if 2 <= count <= _MOST_LABEL_VALUES]
    return min(few, key=counts.__getitem__, default=None)
