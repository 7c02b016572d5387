"""From rows of cells under a header to a DataFrame of text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from offdomain.corpora.header import Row, Wanted, fold_name, name_columns
from offdomain.errors import OffdomainError

T = TypeVar("T")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Python strings take several times the room of Arrow's, so only a batch of them is alive at once."""
    remaining = iter(items)
    while batch := list(islice(remaining, 10_000)):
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


def frame_of(rows: Iterable[Row], width: int) -> pd.DataFrame:
    """Rows of at least `width` cells, with columns numbered from 0 and line numbers as the index."""
    frames = []
    for batch in in_batches(rows):
        columns = {place: text_column([cells[place] for _, cells in batch]) for place in range(width)}
        frames.append(pd.DataFrame(columns, index=[line for line, _ in batch]))
    return pd.concat(frames) if frames else pd.DataFrame(columns=range(width), dtype="str")


def under_header(where: str, body: pd.DataFrame, header: Sequence[str], wanted: Wanted) -> pd.DataFrame:
    """Name the columns of `body`, and take out blank rows and repeats of the header."""
    names = name_columns(where, header, wanted)
    surplus = _blank_rows(body).union(_repeated_headers(where, body, header))
    kept = body.drop(index=surplus) if len(surplus) else body
    return kept[list(names)].rename(columns=names)


def _blank_rows(body: pd.DataFrame) -> pd.Index:
    for place in body.columns:
        body = body[body[place].str.isspace() | (body[place] == "")]
    return body.index


def _repeated_headers(where: str, body: pd.DataFrame, header: Sequence[str]) -> pd.Index:
    folded = [fold_name(name) for name in header]
    suspects = body
    for place in body.columns:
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
