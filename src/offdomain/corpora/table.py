"""The one place where a tabular file is read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from offdomain.corpora.cells import BATCH_CHARACTERS, frames_of, joined
from offdomain.corpora.content import empty, kind_of, read_lines, unreadable
from offdomain.corpora.delimited import stream_delimited
from offdomain.corpora.header import Wanted, name_columns
from offdomain.corpora.records import stream_json
from offdomain.errors import OffdomainError

_MOST_PARQUET_ROWS = 2**16


def _stream_parquet(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            found = file.schema_arrow.names
            names = name_columns(str(path), found, wanted)
            chosen = [found[place] for place in names]
            batches = file.iter_batches(_rows_in_a_batch(file.metadata), columns=chosen)
            row = 1
            for batch in batches if file.metadata.num_rows else [file.read(chosen)]:
                # As floats, which pandas makes of integers with gaps, long ids lose their last digits.
                frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                frame.columns = list(names.values())
                yield frame.set_axis(pd.RangeIndex(row, row + len(frame), name="row"))
                row += len(frame)
    except (OSError, pa.ArrowException) as error:
        raise unreadable(path, error) from error


def _rows_in_a_batch(metadata: pq.FileMetaData) -> int:
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    return int(min(1 + BATCH_CHARACTERS * metadata.num_rows // (size + 1), _MOST_PARQUET_ROWS))


def _stream_workbook(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    from offdomain.corpora.workbook import stream_workbook  # openpyxl is slow to import.

    return stream_workbook(path, wanted)


def stream_lines(path: Path, encoding: str | None) -> Iterator[pd.DataFrame]:
    """A file of one text a line, as the column `text`. Empty lines are kept."""
    frame = None
    for frame in frames_of(enumerate(([line] for line in read_lines(path, encoding)), 1), 1):
        yield frame.set_axis(["text"], axis="columns").rename_axis("line")
    if frame is None:
        raise empty(path)


READERS = {
    ".csv": stream_delimited,
    ".tsv": stream_delimited,
    ".json": stream_json,
    ".jsonl": stream_json,
    ".ndjson": stream_json,
    ".parquet": _stream_parquet,
    ".pq": _stream_parquet,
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
