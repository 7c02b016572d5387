"""The one place where CSV is written."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from offdomain.files import replacing

FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
SIGNED_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def write_csv(frame: pd.DataFrame, path: Path, encoding: str = "utf-8") -> None:
    """Write UTF-8 without the index. Text that a spreadsheet would run as a formula gets an apostrophe."""
    with writing_csv(path, encoding) as write:
        write(frame)


@contextmanager
def writing_csv(path: Path, encoding: str = "utf-8") -> Iterator[Callable[[pd.DataFrame], None]]:
    """`write_csv` for a table that comes in frames. The file appears when the last is written."""
    with replacing(path) as partial, partial.open("w", encoding=encoding, newline="") as file:

        def write(frame: pd.DataFrame) -> None:
            inert = frame.rename(columns=_inert)
            for position, dtype in enumerate(frame.dtypes):
                if not pd.api.types.is_numeric_dtype(dtype):
                    cells = [_inert(cell) for cell in frame.iloc[:, position].tolist()]
                    inert.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
            # Python quotes only the characters of the line end, so with "\n" a lone "\r" would break a row.
            inert.to_csv(file, header=not file.tell(), index=False, lineterminator="\r\n")

        yield write


def _inert(cell: object) -> object:
    if isinstance(cell, bytes):
        cell = _plain(cell)
    if isinstance(cell, str):
        return f"'{cell}" if FORMULA_START.match(cell) and not SIGNED_NUMBER.fullmatch(cell) else cell
    if isinstance(cell, np.ndarray | list | dict):
        # Parquet's lists come as arrays, which print with all but their ends left out.
        return json.dumps(cell, ensure_ascii=False, default=_plain)
    return cell


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.tolist() if isinstance(value, np.ndarray | np.number | np.bool_) else str(value)
