"""JSON and JSON Lines."""

import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from offdomain.corpora.cells import as_text, in_batches, text_column
from offdomain.corpora.content import read_utf8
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


# Numbers stay as typed. NaN is how Python writes a missing value.
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: None if name == "NaN" else name,
    object_pairs_hook=_without_repeats,
    strict=False,
)


def read_json(path: Path, wanted: Wanted) -> pd.DataFrame:
    unit, records = json_records(path, wanted)
    return frame_of_records(str(path), unit, records, wanted)


def json_records(path: Path, wanted: Wanted) -> tuple[str, Iterator[tuple[int, Record]]]:
    """A file's numbered records, and what the numbers count. The content, not the suffix, tells the form."""
    data = read_utf8(path, wanted.encoding)
    lines = enumerate(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"), 1)
    filled = ((number, text) for number, line in lines if (text := line.strip("\ufeff \t\n")))
    head = [line for _, line in zip(range(2), filled, strict=False)]
    if not head:
        raise OffdomainError(f"{path} is empty. Check that it was saved or downloaded whole.")
    if len(head) == 2 and head[0][1].startswith("{") and head[0][1].endswith("}"):
        return "line", (
            (number, _as_record(f"{path}, line {number}", _parse(path, line, number)))
            for part in (head, filled)
            for number, line in part
        )
    items = enumerate(_items_of(_parse(path, data.decode(), 1), wanted), 1)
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
            f'{where}: found {excerpt(json.dumps(value))} in place of an object like {{"text": ...}}.'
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
        return [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1 and not has_column:
        return tables[0]
    if values and not tables and isinstance(values[0], list) and _all_of_length(values, values[0]):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _all_of_length(lists: Any, model: list[Any]) -> bool:
    return isinstance(lists, list) and all(isinstance(one, list) and len(one) == len(model) for one in lists)


def frame_of_records(
    where: str, unit: str, records: Iterable[tuple[Any, Record]], wanted: Wanted
) -> pd.DataFrame:
    """A column for each key, blank where a record lacks it. Keys that differ only in spelling are one."""
    needed = set(map(fold_name, wanted.columns))
    spelling: dict[str, str] = {}
    frames = []
    for batch in in_batches(item for item in records if item[1]):
        columns: dict[str, list[Any]] = {}
        for key in dict.fromkeys(key for _, record in batch for key in record):
            folded = fold_name(key)
            name = spelling.setdefault(folded, key)
            if not (wanted.others or folded in needed):
                continue
            values = [record.get(key) for _, record in batch]
            if name not in columns and set(map(type, values)) == {str}:
                columns[name] = values
                continue
            cells = columns.setdefault(name, [""] * len(batch))
            for position, ((place, _), value) in enumerate(zip(batch, values, strict=True)):
                if value is None:
                    continue
                is_nested = isinstance(value, list | dict)
                if folded in needed and (is_nested or cells[position]):
                    fault = "holds a list or an object" if is_nested else "is there in two spellings"
                    raise OffdomainError(
                        f'{where}, {unit} {place}: "{key}" {fault}. Give it one plain value.'
                    )
                cells[position] = json.dumps(value, ensure_ascii=False) if is_nested else as_text(value)
        texts = {name: text_column(cells) for name, cells in columns.items()}
        frames.append(pd.DataFrame(texts, index=[place for place, _ in batch]))
    if not frames:
        raise OffdomainError(f"{where} holds no records. Check that it was saved or downloaded whole.")
    found = list(spelling.values())
    names = {found[place]: name for place, name in name_columns(where, found, wanted).items()}
    return pd.concat(frames)[list(names)].fillna("").rename(columns=names).rename_axis(unit)
