"""The one place where CSV is written."""

import re
from pathlib import Path

import pandas as pd

from offdomain.files import replacing

FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
SIGNED_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 without the index. Text that a spreadsheet would run as a formula gets an apostrophe."""
    inert = frame.rename(columns=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_inert(cell) for cell in frame.iloc[:, position]]
            inert.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    with replacing(path) as partial:
        # Python quotes only the characters of the line end, so with "\n" a lone "\r" would break a row.
        inert.to_csv(partial, index=False, encoding="utf-8", lineterminator="\r\n")


def _inert(cell: object) -> object:
    if isinstance(cell, str) and FORMULA_START.match(cell) and not SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
