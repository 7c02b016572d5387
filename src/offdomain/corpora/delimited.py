"""CSV and its kin: any separator, under title rows, and strict about rows that do not fit."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from offdomain.corpora.cells import frames_of, under_header, without_last_empty_lines
from offdomain.corpora.content import read_blocks
from offdomain.corpora.dialect import Dialect, find_layout, height_of, read_head
from offdomain.corpora.header import Row, Wanted, excerpt, is_blank
from offdomain.errors import OffdomainError


def stream_delimited(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    head = read_head(path, wanted)
    dialect, (header_line, header) = find_layout(path, head, wanted)
    header_height = 0 if wanted.names else height_of(header)
    first_line = header_line + header_height
    start = sum(map(len, head.splitlines(keepends=True)[: first_line - 1]))
    body = _Body(path, wanted, dialect, len(header), start, first_line)
    return under_header(str(path), "line", body.frames(), header, wanted)


@dataclass(frozen=True)
class _Body:
    """What follows the header: rows of `width` cells from byte `start`, which is on `first_line`."""

    path: Path
    wanted: Wanted
    dialect: Dialect
    width: int
    start: int
    first_line: int

    def frames(self) -> Iterator[pd.DataFrame]:
        dialect = replace(self.dialect, quoted=not self._has_literal_quotes())
        blocks, line = self._blocks(), self.first_line
        for block in blocks:
            frame = self._read_with_arrow(block) if dialect.quoted else None
            if frame is None:
                rows = dialect.rows(self.path, chain([block], blocks), line)
                yield from frames_of(self._fitting(rows, dialect, line == self.first_line), self.width)
                return
            yield frame.set_axis(pd.RangeIndex(line, line + len(frame)))
            line += len(frame)

    def _blocks(self) -> Iterator[bytes]:
        blocks = read_blocks(self.path, self.wanted.encoding)
        yield next(blocks)[self.start :]
        yield from blocks

    def _has_literal_quotes(self) -> bool:
        """Many TSV files do not quote at all. Read as if they did, stray quotes swallow the rows between."""
        dialect = self.dialect
        if dialect.separator != "\t":
            return False
        if not dialect.padded and dialect.is_well_quoted(self._blocks(), across_lines=False):
            return False
        if not dialect.is_well_quoted(self._blocks(), across_lines=True):
            return True
        lines = replace(dialect, quoted=False).rows(self.path, self._blocks(), self.first_line)
        return self.width > 1 and all(len(cells) == self.width or is_blank(cells) for _, cells in lines)

    def _read_with_arrow(self, block: bytes) -> pd.DataFrame | None:
        """Read a block with one row on each line, several times faster. None if it is not that simple."""
        # Arrow cannot tell an empty line from a row of empty cells.
        if self.wanted.verbatim or self.dialect.padded:
            return None
        if not self.dialect.is_well_quoted([block], across_lines=False):
            return None
        names = [str(place) for place in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self.dialect.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        return table.to_pandas().set_axis(range(self.width), axis="columns")

    def _fitting(self, rows: Iterable[Row], dialect: Dialect, from_start: bool) -> Iterator[Row]:
        """Refuse a row with too few or too many fields. Empty fields at the end of every row are no fault."""
        width, fitted = self.width, 0
        first_width = None if from_start else width
        for line, cells in without_last_empty_lines(rows) if width == 1 else rows:
            if is_blank(cells):
                if len(cells) >= width:
                    yield line, cells
                continue
            first_width = first_width or len(cells)
            is_padded = len(cells) == first_width > width and is_blank(cells[width:])
            if len(cells) != width and not is_padded:
                may_be_cut = from_start and fitted < 3 and dialect.quoted
                raise self._misfit(line, cells, self._height_of_cut_text() if may_be_cut else 0)
            fitted += 1
            yield line, cells

    def _height_of_cut_text(self) -> int:
        """The lines up to a closing quote that comes before any opening one, or 0."""
        closing = rf'(?:[^"]|"")*+"(?=[{self.dialect.separator}\r\n])'
        cut = re.match(closing.encode(), next(self._blocks()))
        return len(cut[0].splitlines()) if cut and re.search(rb"[\r\n]", cut[0]) else 0

    def _misfit(self, line: int, cells: list[str], height_of_cut_text: int) -> OffdomainError:
        if height_of_cut_text:
            last = self.first_line + height_of_cut_text - 1
            cause = (
                f"The file starts in the middle of a quoted text, which ends on line {last}, as if it was "
                f"cut from a larger one. Delete lines {self.first_line} to {last}, or join the parts again."
            )
        elif len(cells) > self.width:
            cause = "Put quotes around a text that holds the separator, or name every column in the header."
        else:
            cause = (
                "Put quotes around a text that holds a line break. Complete or delete any other short row."
            )
        count = f"{len(cells)} field{'s' * (len(cells) != 1)} where there should be {self.width}"
        return OffdomainError(f'{self.path}, line {line}: {count}, in the row "{excerpt(cells[0])}". {cause}')
