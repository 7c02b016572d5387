"""CSV and its kin: any separator, under title rows, and strict about rows that do not fit."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from offdomain.corpora.cells import frame_of, under_header
from offdomain.corpora.content import kind_of, read_utf8
from offdomain.corpora.header import (
    HEAD_ROWS,
    Row,
    Wanted,
    excerpt,
    filled_width,
    find_header,
    is_blank,
    likely_header,
    name_columns,
    refuse_rows_above,
)
from offdomain.errors import OffdomainError

# The default, 131,072 characters, is less than some real articles.
csv.field_size_limit(2**31 - 1)

_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quoted: bool = True
    padded: bool = False
    """A space follows each separator."""


def read_delimited(path: Path, wanted: Wanted) -> pd.DataFrame:
    data = read_utf8(path, wanted.encoding)
    dialect, (header_line, header) = _find_layout(path, data, wanted)
    name_columns(str(path), header, wanted)  # A missing column is told before any row that does not fit.
    header_height = 0 if wanted.names else len(f"{','.join(header)}.".encode().splitlines())
    first_line = header_line + header_height
    start = sum(map(len, data[:_HEAD_BYTES].splitlines(keepends=True)[: first_line - 1]))

    body = None
    if not dialect.padded and _is_well_quoted(data, start, dialect, across_lines=False):
        body = _read_with_arrow(data, start, first_line, dialect, len(header))
    elif dialect.separator == "\t" and _has_literal_quotes(data, start, dialect, len(header)):
        dialect = replace(dialect, quoted=False)
    if body is None:
        body = frame_of(_fitting_rows(path, data, start, first_line, dialect, len(header)), len(header))
    return under_header(str(path), body.rename_axis("line"), header, wanted)


def _reader(data: bytes, start: int, dialect: _Dialect, *, strict: bool) -> Any:
    stream = io.BytesIO(data)
    stream.seek(start)
    return csv.reader(
        io.TextIOWrapper(stream, encoding="utf-8", errors="ignore", newline=""),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=strict,
    )


def _rows(
    path: Path, data: bytes, start: int, first_line: int, dialect: _Dialect, *, strict: bool = True
) -> Iterator[Row]:
    """The rows that are not blank, from byte `start`, which is on `first_line`."""
    reader = _reader(data, start, dialect, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if not is_blank(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        fault = (
            "is never closed"
            if "end of data" in str(error)
            else f"is closed on line {first_line + reader.line_num - 1} in the middle of a field"
        )
        raise OffdomainError(
            f"{path}, line {line}: a quote opened in this row {fault}. Put the whole text in quotes and "
            'write each quote inside it twice (""), or restore the file if it was cut short.'
        ) from error


def _find_layout(path: Path, data: bytes, wanted: Wanted) -> tuple[_Dialect, Row]:
    """The dialect, and the header with its line. Where names are given, the rows start on that line."""
    heads: dict[_Dialect, list[Row]] = {}
    for separator in "\t,;|" if kind_of(path) == ".tsv" else ",\t;|":
        # The head may end inside a character or a quoted text, hence the lenient reading.
        dialect = _Dialect(separator)
        heads[dialect] = list(islice(_rows(path, data[:_HEAD_BYTES], 0, 1, dialect, strict=False), HEAD_ROWS))
    if not all(heads.values()):
        raise OffdomainError(f"{path} is empty. Check that it was saved or downloaded whole.")

    if wanted.names:
        dialect = max(heads, key=lambda one: sum(len(row) == len(wanted.names) for _, row in heads[one]))
        return dialect, (1, list(wanted.names))
    found = {one: row for one, head in heads.items() if (row := find_header(head, wanted.columns))}
    if found:
        dialect = max(found, key=lambda one: len(found[one][1]))
        line, header = found[dialect]
        refuse_rows_above(str(path), "line", heads[dialect], found[dialect])
    else:
        dialect = max(heads, key=lambda one: _regularity(heads[one]))
        line, header = likely_header(heads[dialect])
    # A separator that ends the header, but not the rows, names no column.
    row_width = next((len(cells) for number, cells in heads[dialect] if number > line), 0)
    header = header[: max(filled_width(header), row_width)]
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    return replace(dialect, padded=padded), (line, [cell.strip(' "') for cell in header])


def _regularity(head: Sequence[Row]) -> int:
    """How many rows have the commonest width above one."""
    return max(Counter(len(cells) for _, cells in head if len(cells) > 1).values(), default=0)


def _is_well_quoted(data: bytes, start: int, dialect: _Dialect, *, across_lines: bool) -> bool:
    """Whether every quote stands where a CSV writer would put it."""
    if data.find(b'"', start) < 0:
        return True
    ends = rf"{dialect.separator}\r\n"
    inside = '[^"]' if across_lines else r'[^"\r\n]'
    field = f'(?:"(?:{inside}|"")*"|[^"{ends}]*)'
    body = pa.py_buffer(data)[start:]
    offsets = pa.array([0, body.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    # Arrow's regular expressions run in linear time and constant memory; Python's would not.
    return bool(pc.match_substring_regex(whole, rf"\A{field}(?:[{ends}]{field})*\z")[0].as_py())


def _has_literal_quotes(data: bytes, start: int, dialect: _Dialect, width: int) -> bool:
    """Many TSV files do not quote at all. Read as if they did, two stray quotes swallow the rows between."""
    if not _is_well_quoted(data, start, dialect, across_lines=True):
        return True
    lines = _reader(data, start, replace(dialect, quoted=False), strict=True)
    return width > 1 and all(len(cells) == width or is_blank(cells) for cells in lines)


def _read_with_arrow(
    data: bytes, start: int, first_line: int, dialect: _Dialect, width: int
) -> pd.DataFrame | None:
    """Read a file with one row on each line, several times faster. None if some row does not fit."""
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=8 << 20),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    frame = table.to_pandas().set_axis(range(width), axis="columns")
    return frame.set_axis(pd.RangeIndex(first_line, first_line + len(frame)))


def _fitting_rows(
    path: Path, data: bytes, start: int, first_line: int, dialect: _Dialect, width: int
) -> Iterator[Row]:
    """Refuse a row with too few or too many fields. Empty fields at the end of every row are no fault."""
    first_width = None
    for number, (line, cells) in enumerate(_rows(path, data, start, first_line, dialect)):
        first_width = first_width or len(cells)
        is_padded = len(cells) == first_width > width and is_blank(cells[width:])
        if len(cells) == width or is_padded:
            yield line, cells
            continue
        if number < 3 and (height := _height_of_cut_text(data[start : start + _HEAD_BYTES], dialect)):
            last = first_line + height - 1
            cause = (
                f"The file starts in the middle of a quoted text, which ends on line {last}, as if it was "
                f"cut from a larger one. Delete lines {first_line} to {last}, or join the parts again."
            )
        elif len(cells) > width:
            cause = "Put quotes around a text that holds the separator, or name every column in the header."
        else:
            cause = (
                "Put quotes around a text that holds a line break. Complete or delete any other short row."
            )
        count = f"{len(cells)} field{'s' * (len(cells) != 1)} where there should be {width}"
        raise OffdomainError(f'{path}, line {line}: {count}, in the row "{excerpt(cells[0])}". {cause}')


def _height_of_cut_text(body: bytes, dialect: _Dialect) -> int:
    """The lines up to a closing quote that comes before any opening one, or 0."""
    cut = re.match(rf'(?:[^"]|"")*+"(?=[{dialect.separator}\r\n])'.encode(), body)
    return len(cut[0].splitlines()) if cut and dialect.quoted and re.search(rb"[\r\n]", cut[0]) else 0
