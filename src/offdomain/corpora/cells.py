"""From rows of cells under a header to DataFrames of text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from offdomain.corpora.header import Row, Wanted, fold_name, name_columns
from offdomain.errors import OffdomainError

BATCH_ROWS = 10_000
BATCH_CHARACTERS = 1 << 22

T = TypeVar("T")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def in_batches(items: Iterable[T], characters_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Python strings take several times the room of Arrow's, so only a batch of them is alive at once."""
    batch: list[T] = []
    characters = 0
    for item in items:
        batch.append(item)
        characters += characters_of(item)
        if len(batch) == BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def text_column(cells: Sequence[str]) -> pd.api.extensions.ExtensionArray:
    try:
        array = pa.array(cells, pa.large_string())
    except UnicodeEncodeError:
        # Half an emoji, left in JSON where a tweet was cut short.
        array = pa.array([_LONE_SURROGATE.sub("\ufffd", cell) for cell in cells], pa.large_string())
    return pd.array(array, dtype="str")


def as_text(value: Any) -> str:
    """A typed cell as a person would have typed it. A missing value is blank."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0")


def frames_of(rows: Iterable[Row], width: int) -> Iterator[pd.DataFrame]:
    """Rows of at least `width` cells, with columns numbered from 0 and line numbers as the index."""
    for batch in in_batches(rows, lambda row: sum(map(len, row[1]))):
        columns = {place: text_column([cells[place] for _, cells in batch]) for place in range(width)}
        yield pd.DataFrame(columns, index=[line for line, _ in batch])


def without_last_empty_lines(rows: Iterable[Row]) -> Iterator[Row]:
    """In a table of one column an empty line is an empty text, unless nothing follows it."""
    empty_lines: list[Row] = []
    for line, cells in rows:
        if cells:
            yield from empty_lines
            empty_lines.clear()
            yield line, cells
        else:
            empty_lines.append((line, [""]))


def joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table from a reader's frames. A key that JSON brings late is blank in the earlier rows."""
    *earlier, last = frames
    return pd.concat([*(frame.reindex(columns=last.columns, fill_value="") for frame in earlier), last])


def under_header(
    where: str, unit: str, bodies: Iterable[pd.DataFrame], header: Sequence[str], wanted: Wanted
) -> Iterator[pd.DataFrame]:
    """Name the columns of each body, and take out blank rows and repeats of the header."""
    names = name_columns(where, header, wanted)  # A missing column is told before any row that does not fit.
    remaining = iter(bodies)
    no_rows = pd.DataFrame(columns=range(len(header)), dtype="str")
    for body in chain([next(remaining, no_rows)], remaining):
        body = body.rename_axis(unit)
        if not wanted.verbatim:
            body = _without(body, _blank_rows(body))
        # With one column, a repeat of the header cannot be told from a text.
        if not wanted.verbatim or len(header) > 1:
            body = _without(body, _repeated_headers(where, body, header))
        yield body[list(names)].rename(columns=names)


def _without(body: pd.DataFrame, surplus: pd.Index) -> pd.DataFrame:
    return body.drop(index=surplus) if len(surplus) else body


def _blank_rows(body: pd.DataFrame) -> pd.Index:
    for place in body.columns:
        if body.empty:
            break
        body = body[body[place].str.isspace() | (body[place] == "")]
    return body.index


def _repeated_headers(where: str, body: pd.DataFrame, header: Sequence[str]) -> pd.Index:
    folded = [fold_name(name) for name in header]
    suspects = body
    for place in body.columns:
        if suspects.empty:
            break
        column = suspects[place]
        short = column[column.str.len() <= 2 * max(map(len, header)) + 10]
        # Folding in Arrow keeps only ASCII letters and digits: enough to narrow millions of rows down.
        rough = short.str.lower().str.replace("[^a-z0-9]+", "", regex=True)
        names = [re.sub("[^a-z0-9]+", "", name.lower()) for name in header]
        suspects = suspects[suspects.index.isin(rough.index[rough.isin(names)])]
    repeats = []
    for line, *cells in suspects.itertuples():
        found = [fold_name(cell) for cell in cells]
        if found == folded:
            repeats.append(line)
        elif sorted(found) == sorted(folded):
            raise OffdomainError(
                f"{where}, {body.index.name} {line}: the header comes again with its columns in another "
                "order. List the files that were joined here one by one."
            )
    return pd.Index(repeats, dtype="int64")
