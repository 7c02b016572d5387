"""The one place where a tabular file is read."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from offdomain.corpora.content import kind_of, unreadable
from offdomain.corpora.delimited import read_delimited
from offdomain.corpora.header import Wanted, name_columns
from offdomain.corpora.records import read_json
from offdomain.errors import OffdomainError


def _read_parquet(path: Path, wanted: Wanted) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            found = file.schema_arrow.names
            names = name_columns(str(path), found, wanted)
            table = file.read([found[place] for place in names]).rename_columns(list(names.values()))
    except (OSError, pa.ArrowException) as error:
        raise unreadable(path, error) from error
    # As floats, which is how pandas would hold integers with gaps, long ids lose their last digits.
    frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def _read_workbook(path: Path, wanted: Wanted) -> pd.DataFrame:
    from offdomain.corpora.workbook import read_workbook  # openpyxl is slow to import.

    return read_workbook(path, wanted)


READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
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
    return read_wanted(path, Wanted(columns, encoding=encoding))


def read_wanted(path: Path, wanted: Wanted) -> pd.DataFrame:
    kind = kind_of(path)
    if kind in _NOT_READ:
        raise OffdomainError(
            f"{path}: {kind} files are not read. Unpack it, or save it as CSV, JSON Lines, Parquet or xlsx."
        )
    return READERS.get(kind, read_delimited)(path, wanted)
