"""Excel workbooks."""

import warnings
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl
import pandas as pd
from openpyxl.utils.escape import unescape

from offdomain.corpora.cells import as_text, frames_of, under_header
from offdomain.corpora.content import unreadable
from offdomain.corpora.header import (
    HEAD_ROWS,
    Row,
    Wanted,
    find_header,
    is_blank,
    likely_header,
    listed,
    refuse_rows_above,
)
from offdomain.errors import OffdomainError, did_you_mean


def stream_workbook(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    """The sheet is held whole, as openpyxl holds all of a workbook's texts anyway."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _choose_sheet(path, workbook, wanted)
            rows = list(_rows(sheet))
    except (OSError, BadZipFile, zlib.error, KeyError, ValueError, SyntaxError) as error:
        raise unreadable(path, error) from error

    head = rows[:HEAD_ROWS]
    where = f'{path}, sheet "{sheet.title}"'
    line, header = find_header(head, wanted) or likely_header(head)
    if wanted.names:
        line, header = 0, list(wanted.names)
    refuse_rows_above(where, "row", head, (line, header))
    width = max(len(header), *(len(cells) for _, cells in rows))
    filled = {number: cells for number, cells in rows if number > line}
    numbers = range(line + 1, rows[-1][0] + 1) if wanted.verbatim else filled
    body = ((number, _widened(filled.get(number, []), width)) for number in numbers)
    return under_header(where, "row", frames_of(body, width), _widened(header, width), wanted)


def _widened(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some writers state a wrong size, which would hide rows.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [unescape(as_text(value)) for value in values]
        if not is_blank(cells):
            while not cells[-1]:
                cells.pop()
            yield number, cells


def _choose_sheet(path: Path, workbook: Any, wanted: Wanted) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if wanted.sheet and wanted.sheet not in sheets:
        raise OffdomainError(f'{path} has no sheet "{wanted.sheet}". {did_you_mean(wanted.sheet, sheets)}')
    titles = (
        [wanted.sheet] if wanted.sheet else [one for one in sheets if sheets[one].sheet_state == "visible"]
    )
    heads = {title: head for title in titles if (head := list(islice(_rows(sheets[title]), HEAD_ROWS)))}
    if not heads:
        raise OffdomainError(f"{path} has no rows. Check that it was saved whole.")
    fitting = [title for title, head in heads.items() if wanted.names or find_header(head, wanted)]
    if len(fitting) > 1:
        raise OffdomainError(
            f"{path}: the sheets {listed(fitting)} all have the columns. Save each as its own file or, "
            "for a corpus, name one under sheet:."
        )
    return sheets[fitting[0] if fitting else max(heads, key=lambda title: len(heads[title]))]
