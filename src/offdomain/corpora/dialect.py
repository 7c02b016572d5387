"""How a delimited file is written: its separator, its quoting, and where its header is."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from offdomain.corpora.content import empty, kind_of, read_blocks
from offdomain.corpora.header import (
    HEAD_ROWS,
    Row,
    Wanted,
    filled_width,
    find_header,
    first_among,
    is_blank,
    likely_header,
    names_texts,
    refuse_rows_above,
)
from offdomain.errors import OffdomainError

MAX_FIELD_CHARACTERS = 2**24
"""More than any article, unlike Python's default, yet an unclosed quote does not load the whole file."""
csv.field_size_limit(MAX_FIELD_CHARACTERS)

_HEAD_BYTES = 1 << 20
_NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    padded: bool = False
    """A space follows each separator."""

    def rows(
        self, path: Path, blocks: Iterable[bytes], first_line: int, *, strict: bool = True
    ) -> Iterator[Row]:
        """The rows of `blocks`, which start on `first_line`. An empty line is a row without cells."""
        reader: Any = csv.reader(
            (line.decode(errors="ignore") for block in blocks for line in block.splitlines(keepends=True)),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )
        line = first_line
        try:
            for cells in reader:
                yield line, cells
                line = first_line + reader.line_num
        except csv.Error as error:
            if "field limit" in str(error):
                fault = f"a field runs past {MAX_FIELD_CHARACTERS:,} characters, as if a quote is left open"
            elif "end of data" in str(error):
                fault = "a quote opened in this row is never closed"
            else:
                last = first_line + reader.line_num - 1
                fault = f"a quote opened in this row is closed on line {last} in the middle of a field"
            raise OffdomainError(
                f"{path}, line {line}: {fault}. Put the whole text in quotes and write each quote inside it "
                'twice (""), or restore the file if it was cut short.'
            ) from error

    def is_well_quoted(self, blocks: Iterable[bytes], *, across_lines: bool) -> bool:
        """Whether every quote stands where a CSV writer would put it."""
        ends = rf"{self.separator}\r\n"
        inside = '[^"]' if across_lines else r'[^"\r\n]'
        field = f'(?:"(?:{inside}|"")*"|[^"{ends}]*)'
        left_open = b""
        for block in blocks:
            if b'"' not in block:
                continue
            # A text that spans two blocks is closed in the first and opened again in the second.
            opened = left_open + block
            left_open = b'"' * (opened.count(b'"') % 2)
            closed = pa.scalar(opened + left_open, pa.large_binary())
            # Arrow's regular expressions run in linear time and constant memory; Python's would not.
            if not pc.match_substring_regex(closed, rf"\A{field}(?:[{ends}]{field})*\z").as_py():
                return False
        return not left_open


Heads = dict[Dialect, list[Row]]
"""A file's first rows, as each dialect reads them. The one that its suffix names comes first."""


def read_head(path: Path, wanted: Wanted) -> bytes:
    return next(read_blocks(path, wanted.encoding), b"")[:_HEAD_BYTES]


def height_of(cells: Sequence[str]) -> int:
    """The lines that a row takes."""
    return len(f"{','.join(cells)}.".encode().splitlines())


def find_layout(path: Path, head: bytes, wanted: Wanted) -> tuple[Dialect, Row]:
    """The dialect, and the header with its line. Where names are given, the rows start on that line."""
    heads = _heads(path, head)
    if wanted.names:
        dialect = max(heads, key=lambda one: sum(len(row) == len(wanted.names) for _, row in heads[one]))
        return dialect, (1, list(wanted.names))
    if found := _headers(heads, wanted):
        dialect = max(found, key=lambda one: (-found[one][0], len(found[one][1])))
        refuse_rows_above(str(path), "line", heads[dialect], found[dialect])
    else:
        likely = {one: likely_header(rows) for one, rows in heads.items()}
        found = {one: row for one, row in likely.items() if not _is_buried(heads, one, row, wanted)}
        found = found or {one: rows[0] for one, rows in heads.items()}
        dialect = max(found, key=lambda one: _regularity(heads[one]))
    line, header = found[dialect]
    if len(header) == 1:
        dialect = _of_one_column(heads)
    # A separator that ends the header, but not the rows, names no column.
    row_width = next((len(cells) for number, cells in heads.get(dialect, ()) if number > line), 0)
    header = header[: max(filled_width(header), row_width)]
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    return replace(dialect, padded=padded), (line, [cell.strip(' "') for cell in header])


def is_table(path: Path, wanted: Wanted) -> bool:
    """Whether a .txt file is a table, not one text a line."""
    heads = _heads(path, read_head(path, wanted))
    for dialect, rows in heads.items():
        names = likely_header(rows)[1]
        # In prose, a space follows the mark.
        is_prose = dialect.separator != "\t" and any(cell.startswith(" ") for cell in names[1:])
        if not is_prose and (_is_regular(rows) or any(map(names_texts, rows[0][1]))):
            return True
    return bool(_headers(heads, wanted))


def _heads(path: Path, head: bytes) -> Heads:
    heads = {}
    for dialect in map(Dialect, "\t,;|" if kind_of(path) in (".tsv", ".txt") else ",\t;|"):
        # The head may end inside a character or a quoted text, hence the lenient reading.
        rows = dialect.rows(path, [head], 1, strict=False)
        heads[dialect] = list(islice((row for row in rows if not is_blank(row[1])), HEAD_ROWS))
    if not all(heads.values()):
        raise empty(path)
    return heads


def _headers(heads: Heads, wanted: Wanted) -> dict[Dialect, Row]:
    found = {one: find_header(rows, wanted) for one, rows in heads.items()}
    return {one: row for one, row in found.items() if row and not _is_buried(heads, one, row, wanted)}


def _is_buried(heads: Heads, dialect: Dialect, header: Row, wanted: Wanted) -> bool:
    """Whether a row is inside a quoted text, or under rows that form as good a table, by any dialect."""
    line, own = header[0], heads[dialect]
    for rival, rows in heads.items():
        so_far = [row for row in rows if row[0] <= line]
        if any(start < line < start + height_of(cells) for start, cells in so_far):
            return True
        if rival != dialect and _regularity(so_far) > 1 and _regularity(rows) >= _regularity(own):
            return True
    # Any lines form a table of one column, which a single name does not outweigh.
    return len(first_among(wanted.marks, header[1])) < 2 and 2 * own.index(header) >= len(own)


def _of_one_column(heads: Heads) -> Dialect:
    """Commas are text, as Excel leaves them in semicolon locales. Rows that split evenly must misfit."""
    # Headlines often end in "| Site".
    even = [one for one, rows in heads.items() if one.separator != "|" and _is_regular(rows[1:])]
    dialect = next(iter(even or heads))
    return dialect if even or dialect.separator == "\t" else Dialect(_NO_SEPARATOR)


def _is_regular(head: Sequence[Row]) -> bool:
    return _regularity(head) > max(len(head) / 2, 1)


def _regularity(head: Sequence[Row]) -> int:
    """How many rows have the commonest width above one."""
    return max(Counter(len(cells) for _, cells in head if len(cells) > 1).values(), default=0)
