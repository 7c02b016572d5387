"""From records, which need not share their keys, to DataFrames of text."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import length_hint
from typing import Any

import pandas as pd

from offdomain.corpora.cells import as_text, in_batches, text_column
from offdomain.corpora.header import Wanted, first_among, fold_name, name_columns
from offdomain.errors import OffdomainError

Record = dict[str, Any]
"""As in JSON, but with each number as the bytes that were typed."""


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=json.loads)


def as_cell(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return as_json(value) if isinstance(value, list | dict) else as_text(value)


def frames_of_records(
    where: str, unit: str, records: Iterable[tuple[Any, Record]], wanted: Wanted
) -> Iterator[pd.DataFrame]:
    """A column for each key so far, blank where a record lacks it. A wanted key's spellings are one."""
    spelling: dict[str, str] = {}
    filled = (item for item in records if item[1] or wanted.verbatim)
    for batch in in_batches(filled, lambda item: sum(map(length_hint, item[1].values()))):
        columns: dict[str, list[Any]] = {}
        keys = dict.fromkeys(key for _, record in batch for key in record)
        if not (spelling or wanted.columns):
            wanted = replace(wanted, columns=first_among(wanted.choices, keys))
        needed = set(map(fold_name, wanted.columns))
        for key in keys:
            is_needed = fold_name(key) in needed
            name = spelling.setdefault(fold_name(key) if is_needed else key, key)
            if not (wanted.others or is_needed):
                continue
            values = [record.get(key) for _, record in batch]
            if name not in columns and set(map(type, values)) in ({str}, {bytes}):
                columns[name] = values  # Arrow reads bytes as text.
                continue
            cells = columns.setdefault(name, [""] * len(batch))
            for position, ((place, _), value) in enumerate(zip(batch, values, strict=True)):
                if value is None:
                    continue
                is_nested = isinstance(value, list | dict)
                if is_needed and (is_nested or cells[position]):
                    fault = "holds a list or an object" if is_nested else "is there in two spellings"
                    raise OffdomainError(
                        f'{where}, {unit} {place}: "{key}" {fault}. Give it one plain value.'
                    )
                cells[position] = as_cell(value)
        found = list(spelling.values())
        so_far = replace(wanted, columns=[one for one in wanted.columns if fold_name(one) in spelling])
        texts = {
            name: text_column(columns.get(found[place]) or [""] * len(batch))
            for place, name in name_columns(where, found, so_far).items()
        }
        yield pd.DataFrame(texts, index=pd.Index([place for place, _ in batch], name=unit))
    if not spelling:
        raise OffdomainError(f"{where} holds no records. Check that it was saved or downloaded whole.")
    name_columns(where, list(spelling.values()), wanted)  # Only now is it known that no record has a key.
