"""A first study.yaml, written from what some files hold."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from offdomain.corpora.guess import (
    Place,
    folder_of_preset,
    grouped,
    label_column,
    names_in,
    stem_words,
    text_columns,
    text_table,
)
from offdomain.corpora.header import excerpt, listed
from offdomain.corpora.labels import spellings
from offdomain.corpora.presets import PRESETS
from offdomain.errors import OffdomainError
from offdomain.files import write_text
from offdomain.spec.corpus import CLASSES, SPLITS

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
        if home := folder_of_preset(preset, remaining):
            own = {home, *(home / name for name in names_in(PRESETS[preset].layouts[0]))}
            remaining = [file for file in remaining if file not in own]
            note = f"its file names, columns and labels are those of {PRESETS[preset].citation}"
            entries.append((preset, [f"preset: {preset}  # {note}", f"path: {_paths([home], folder)}"]))

    tables = {file: text_table(file) for file in remaining}
    for (name, *_), members in grouped(tables).items():
        name = name if len(members) > 1 else "_".join(stem_words(*members)) or name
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


def _entry(members: dict[Path, Place], table: pd.DataFrame, folder: Path) -> list[str]:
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

    text = text_columns(table)
    lines.append(f"text: {_one_or_many(text)}  # of: {listed([str(name) for name in table.columns])}")
    if by_class:
        return lines
    label = label_column(table.drop(columns=text))
    if label is None:
        return [*lines, "label:  # none found. For a file of one class, write path: {negative: FILE}"]
    values = [excerpt(value) for value in spellings(table[label]).values()]
    return [
        *lines,
        f"label: {_scalar(label)}",
        f"positive:  # FILL IN the values that mean fake, from: {listed(values)}",
        *(["negative:  # FILL IN the values that mean real; any others go under drop:"] * (len(values) != 2)),
    ]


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
