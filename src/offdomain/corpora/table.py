"""The one place where a tabular file is read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from offdomain.corpora.cells import frames_of, joined, without_last_empty_lines
from offdomain.corpora.content import empty, kind_of, read_lines
from offdomain.corpora.delimited import stream_delimited
from offdomain.corpora.header import Wanted
from offdomain.corpora.json_file import stream_json
from offdomain.corpora.parquet import stream_parquet
from offdomain.errors import OffdomainError


def _stream_workbook(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    from offdomain.corpora.workbook import stream_workbook  # openpyxl is slow to import.

    return stream_workbook(path, wanted)


def stream_lines(path: Path, encoding: str | None) -> Iterator[pd.DataFrame]:
    """A file of one text a line, as the column `text`."""
    rows = enumerate(([line] if line else [] for line in read_lines(path, encoding)), 1)
    frame = None
    for frame in frames_of(without_last_empty_lines(rows), 1):
        yield frame.set_axis(["text"], axis="columns").rename_axis("line")
    if frame is None:
        raise empty(path)


READERS = {
    ".csv": stream_delimited,
    ".tsv": stream_delimited,
    ".json": stream_json,
    ".jsonl": stream_json,
    ".ndjson": stream_json,
    ".parquet": stream_parquet,
    ".pq": stream_parquet,
    ".xlsx": _stream_workbook,
    ".xlsm": _stream_workbook,
}
UNREAD_TABLES = {".xls", ".xlsb", ".ods", ".numbers", ".bz2", ".xz"}
_NOT_READ = UNREAD_TABLES | {".zip", ".tar", ".7z", ".pkl", ".arrow"}


def read_table(path: Path, *, columns: Sequence[str] = (), encoding: str | None = None) -> pd.DataFrame:
    """Read CSV, TSV, JSON or JSON Lines (gzipped or not), Parquet or xlsx.

    `columns` must be there. They are matched whatever their case and spacing, come back named as asked, and
    mark the header where titles stand above it. Other columns come too. Parquet keeps its types; every other
    format gives text as it was typed, with "" for a missing value. The index tells each row's place in the
    file, and its name is the word for that place in a message: line, row or record.
    """
    return joined(stream_table(path, Wanted(columns, encoding=encoding)))


def stream_table(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    """What `read_table` gives, in at least one frame. Later frames of JSON may have more columns."""
    kind = kind_of(path)
    if kind in _NOT_READ:
        raise OffdomainError(
            f"{path}: {kind} files are not read. Unpack it, or save it as CSV, JSON Lines, Parquet or xlsx."
        )
    return READERS.get(kind, stream_delimited)(path, wanted)
