"""Parquet, whose columns keep their types."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from offdomain.corpora.cells import BATCH_CHARACTERS
from offdomain.corpora.content import unreadable
from offdomain.corpora.header import Wanted, name_columns

_MOST_ROWS = 2**15


def stream_parquet(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    try:
        # Without these two, a row group is loaded whole, and a file may have only one.
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            found = file.schema_arrow.names
            names = name_columns(str(path), found, wanted)
            chosen = None if wanted.others else [found[place] for place in names]
            batches = file.iter_batches(_rows_in_a_batch(file.metadata), columns=chosen)
            row = 1
            for batch in batches if file.metadata.num_rows else [file.read(chosen)]:
                named = (batch.select(chosen) if chosen else batch).rename_columns(list(names.values()))
                # As floats, which pandas makes of integers with gaps, long ids lose their last digits.
                frame = named.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                yield frame.set_axis(pd.RangeIndex(row, row + len(frame), name="row"))
                row += len(frame)
    except (OSError, pa.ArrowException) as error:
        raise unreadable(path, error) from error


def _rows_in_a_batch(metadata: pq.FileMetaData) -> int:
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    return int(min(1 + BATCH_CHARACTERS * metadata.num_rows // (size + 1), _MOST_ROWS))
