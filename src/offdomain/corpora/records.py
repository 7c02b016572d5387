"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from typing import Any

import pandas as pd

from offdomain.corpora.cells import as_text, in_batches, text_column
from offdomain.corpora.content import empty, read_lines, read_text
from offdomain.corpora.header import Wanted, excerpt, fold_name, name_columns
from offdomain.errors import OffdomainError

Record = dict[str, Any]


class _RepeatedKeyError(ValueError):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise _RepeatedKeyError(next(key for key in keys if keys.count(key) > 1))
    return record


# Numbers stay as typed, in bytes to tell them from strings. NaN is how Python writes a missing value.
_DECODER = json.JSONDecoder(
    parse_int=str.encode,
    parse_float=str.encode,
    parse_constant=lambda name: None if name == "NaN" else name,
    object_pairs_hook=_without_repeats,
    strict=False,
)


def stream_json(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    unit, records = json_records(path, wanted)
    return frames_of_records(str(path), unit, records, wanted)


def json_records(path: Path, wanted: Wanted) -> tuple[str, Iterator[tuple[int, Record]]]:
    """A file's numbered records, and what the numbers count. The content, not the suffix, tells the form."""
    lines = enumerate(read_lines(path, wanted.encoding), 1)
    filled = ((number, text) for number, line in lines if (text := line.strip("\ufeff \t")))
    head = list(islice(filled, 2))
    if not head:
        raise empty(path)
    if len(head) == 2 and head[0][1].startswith("{") and head[0][1].endswith("}"):
        return "line", (
            (number, _as_record(f"{path}, line {number}", _parse(path, line, number)))
            for number, line in chain(head, filled)
        )
    items = enumerate(_items_of(_parse(path, read_text(path, wanted.encoding), 1), wanted), 1)
    return "record", ((number, _as_record(f"{path}, record {number}", item)) for number, item in items)


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise OffdomainError(
            f"{path}, line {first_line + error.lineno - 1}: not valid JSON at character {error.colno} "
            f'({error.msg}), near "{excerpt(text[max(error.pos - 20, 0) :])}". Mend or delete that record.'
        ) from error
    except _RepeatedKeyError as error:
        raise OffdomainError(
            f'{path}, from line {first_line}: an object has the key "{error}" twice. Keep one.'
        ) from error
    except RecursionError as error:
        raise OffdomainError(f"{path}, line {first_line}: nested too deeply to be a record.") from error


def _as_record(where: str, value: Any) -> Record:
    if not isinstance(value, dict):
        raise OffdomainError(
            f'{where}: found {excerpt(_as_json(value))} in place of an object like {{"text": ...}}.'
        )
    return value


def _items_of(document: Any, wanted: Wanted) -> list[Any]:
    """The records of a list, of an object around one list, of pandas' layouts, or of a lone record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    has_column = not set(map(fold_name, document)).isdisjoint(map(fold_name, wanted.columns))
    if values and all(isinstance(value, dict) for value in values):
        if not has_column and (wanted.columns or not all(key.isdigit() for key in values[0])):
            return values
        keys = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    if isinstance(document.get("columns"), list) and _all_of_length(
        document.get("data"), document["columns"]
    ):
        return [dict(zip(map(_as_cell, document["columns"]), row, strict=True)) for row in document["data"]]
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1 and not has_column:
        return tables[0]
    if values and not tables and isinstance(values[0], list) and _all_of_length(values, values[0]):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _all_of_length(lists: Any, model: list[Any]) -> bool:
    return isinstance(lists, list) and all(isinstance(one, list) and len(one) == len(model) for one in lists)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=json.loads)


def _as_cell(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return _as_json(value) if isinstance(value, list | dict) else as_text(value)


def frames_of_records(
    where: str, unit: str, records: Iterable[tuple[Any, Record]], wanted: Wanted
) -> Iterator[pd.DataFrame]:
    """A column for each key so far, blank where a record lacks it. A wanted key's spellings are one."""
    needed = set(map(fold_name, wanted.columns))
    spelling: dict[str, str] = {}
    filled = (item for item in records if item[1] or wanted.verbatim)
    for batch in in_batches(filled, lambda item: sum(map(length_hint, item[1].values()))):
        columns: dict[str, list[Any]] = {}
        for key in dict.fromkeys(key for _, record in batch for key in record):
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
                cells[position] = _as_cell(value)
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
