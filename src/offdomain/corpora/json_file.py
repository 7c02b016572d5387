"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from offdomain.corpora.content import empty, read_lines, read_text
from offdomain.corpora.header import Wanted, excerpt, fold_name
from offdomain.corpora.records import Record, as_cell, as_json, frames_of_records
from offdomain.errors import OffdomainError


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
            f'{where}: found {excerpt(as_json(value))} in place of an object like {{"text": ...}}.'
        )
    return value


def _items_of(document: Any, wanted: Wanted) -> list[Any]:
    """The records of a list, of an object around one list, of pandas' layouts, or of a lone record."""
    if not isinstance(document, dict):
        items = document if isinstance(document, list) else [document]
        are_texts = wanted.verbatim and all(isinstance(item, str | None) for item in items)
        return [{"text": item} for item in items] if are_texts else items
    values = list(document.values())
    has_column = not set(map(fold_name, document)).isdisjoint(map(fold_name, chain(*wanted.marks)))
    if values and all(isinstance(value, dict) for value in values):
        is_named = wanted.columns and not wanted.choices
        if not has_column and (is_named or not all(map(str.isdigit, values[0]))):
            return _keyed(document, values, wanted)
        keys = dict.fromkeys(key for column in values for key in column)
        return _keyed(keys, [{name: one.get(key) for name, one in document.items()} for key in keys], wanted)
    if isinstance(document.get("columns"), list) and _all_of_length(
        document.get("data"), document["columns"]
    ):
        rows = [dict(zip(map(as_cell, document["columns"]), row, strict=True)) for row in document["data"]]
        return (
            _keyed(document["index"], rows, wanted) if _all_of_length([document.get("index")], rows) else rows
        )
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1 and not has_column:
        return tables[0]
    if values and not tables and isinstance(values[0], list) and _all_of_length(values, values[0]):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _keyed(keys: Iterable[Any], records: list[Record], wanted: Wanted) -> list[Record]:
    """Each record's key, as the column that pandas calls `index`."""
    if not wanted.verbatim:
        return records
    name = "index"
    while any(name in record for record in records):
        name += "_"
    return [{name: key} | record for key, record in zip(keys, records, strict=True)]


def _all_of_length(lists: Any, model: list[Any]) -> bool:
    return isinstance(lists, list) and all(isinstance(one, list) and len(one) == len(model) for one in lists)
