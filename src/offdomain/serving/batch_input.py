"""A file of texts to score: which of its columns hold them, and the file in chunks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from offdomain.corpora.content import kind_of, read_lines
from offdomain.corpora.header import HEAD_ROWS, MissingColumnError, Wanted, excerpt, fold_name, listed
from offdomain.corpora.piece import Piece
from offdomain.corpora.table import stream_lines, stream_table
from offdomain.errors import OffdomainError

CHUNK_ROWS = 1000

_NAME = r"[^\W\d][\w.-]{0,30}(?: [\w.-]{1,30}){0,2}"
_HEADER = re.compile(rf'"?(?:{_NAME})?"?(?:[,;|]"?{_NAME}"?)+')
_IDENTIFIER = r"[!-~]*[0-9/_@][!-~]*"


@dataclass(frozen=True)
class Chunk:
    table: pd.DataFrame
    """All of the file's columns. The index is each row's line, row or record in the file."""
    texts: list[str]


@dataclass(frozen=True)
class TextFile:
    """A file that has been read through once, so that a fault in its last row costs no scoring."""

    path: Path
    text_columns: Sequence[str]
    columns: Sequence[str]
    rows: int
    frames: Callable[[], Iterator[pd.DataFrame]]

    def chunks(self) -> Iterator[Chunk]:
        for frame in self.frames():
            table = frame.reindex(columns=self.columns, fill_value="")
            texts = Piece(str(self.path), table).texts(self.text_columns)
            for start in range(0, len(table), CHUNK_ROWS):
                rows = slice(start, start + CHUNK_ROWS)
                yield Chunk(table.iloc[rows], texts.iloc[rows].tolist())


def open_texts(path: Path, asked: Sequence[str], trained_on: Sequence[str], encoding: str) -> TextFile:
    """The texts are in the columns `asked`, or else `trained_on`, or else `text`, or else the only one."""
    if kind_of(path) == ".txt" and list(asked) in ([], ["text"]) and not _is_table(path, encoding):
        return _surveyed(path, ["text"], partial(stream_lines, path, encoding))
    if asked:
        return _table(path, asked, encoding)
    if trained_on:
        try:
            return _table(path, trained_on, encoding)
        except MissingColumnError as error:
            _refuse_a_part(path, error.found, trained_on)
    try:
        return _table(path, ["text"], encoding)
    except MissingColumnError as error:
        found = [name.strip() for name in error.found if name.strip()]
    if len(found) != 1:
        raise OffdomainError(
            f"{path}: which column holds the texts? It has {listed(found, 30)}. Name it with --text, once "
            "for each column to join. If these are not names, add a header."
        )
    return _only_column(path, found[0], encoding)


def _is_table(path: Path, encoding: str) -> bool:
    """Whether a .txt file is a spreadsheet's export, not one text a line."""
    head = list(islice(filter(str.strip, read_lines(path, encoding)), HEAD_ROWS))
    tabbed = sum("\t" in line.strip() for line in head)
    return 2 * tabbed > len(head) or any(map(_HEADER.fullmatch, head[:1]))


def _refuse_a_part(path: Path, found: Sequence[str], trained_on: Sequence[str]) -> None:
    # A column named text may well hold whole articles, so alone it is not taken for a part.
    if (set(map(fold_name, trained_on)) - {"text"}).intersection(map(fold_name, found)):
        raise OffdomainError(
            f"{path}: the model was trained on {' + '.join(trained_on)}, and this file has only some of "
            f"them. It has {listed(found, 30)}. Name the columns to score with --text, once for each."
        )


def _only_column(path: Path, name: str, encoding: str) -> TextFile:
    if not re.fullmatch(_NAME, name):
        raise OffdomainError(
            f'{path} starts with "{excerpt(name)}", which reads like a text, not like a header. Add a first '
            "line that says text or, if it is the column's name, give it with --text."
        )
    opened = _table(path, [name], encoding)
    first = next(opened.chunks()).texts
    values = pd.Series(list(filter(None, first)), dtype="str")
    if not first[0] and len(values) and re.fullmatch(_NAME, values[0]):
        raise OffdomainError(f'{path}: is its column "{name}" or "{values[0]}"? Name it with --text.')
    if fold_name(name) == "id" or 2 * values.str.fullmatch(_IDENTIFIER).sum() > len(values):
        raise OffdomainError(
            f'{path}: its only column, "{name}", holds ids, numbers or links. If they are the texts, name '
            "it with --text."
        )
    return opened


def _table(path: Path, text_columns: Sequence[str], encoding: str) -> TextFile:
    wanted = Wanted(text_columns, encoding=encoding, verbatim=True)
    return _surveyed(path, text_columns, partial(stream_table, path, wanted))


def _surveyed(
    path: Path, text_columns: Sequence[str], frames: Callable[[], Iterator[pd.DataFrame]]
) -> TextFile:
    rows = 0
    for frame in frames():
        rows += len(Piece(str(path), frame).texts(text_columns))
    if not rows:
        raise OffdomainError(f"{path} has no rows. Check that it was saved or downloaded whole.")
    return TextFile(path, text_columns, list(frame.columns), rows, frames)
