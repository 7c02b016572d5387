"""Reading one part of a corpus: a table, parallel files, a file of lines, or a folder of articles."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from offdomain.corpora.cells import joined
from offdomain.corpora.content import kind_of, read_lines, read_text, unreadable
from offdomain.corpora.dialect import is_table
from offdomain.corpora.header import Wanted, filled_width, fold_name
from offdomain.corpora.json_file import json_records
from offdomain.corpora.locate import Part
from offdomain.corpora.records import Record, frames_of_records
from offdomain.corpora.table import stream_lines, stream_table
from offdomain.errors import OffdomainError
from offdomain.files import digest_of, file_digest


def place_of_part(part: Part) -> str:
    return str(part.root or part.files[0])


def read_part(part: Part, wanted: Wanted) -> pd.DataFrame:
    if part.root:
        articles = _articles(part.root, part.files, wanted)
        return joined(frames_of_records(str(part.root), "file", articles, wanted))
    file = part.files[0]
    if part.label_file:
        return joined(frames_of_records(str(file), "line", _parallel(file, part.label_file, wanted), wanted))
    may_be_lines = part.side and kind_of(file) == ".txt" and list(wanted.columns) == ["text"]
    if not may_be_lines or wanted.names or is_table(file, wanted):
        return joined(stream_table(file, wanted))
    lines = joined(stream_lines(file, wanted.encoding))
    return lines[lines["text"].str.strip() != ""]


def _articles(root: Path, files: tuple[Path, ...], wanted: Wanted) -> Iterator[tuple[str, Record]]:
    """Each article, with `folder` and `pair` from its path, and the folder as `label` if it has none."""
    for file in files:
        relative = file.relative_to(root)
        folder = relative.parts[0] if len(relative.parts) > 1 else ""
        # biz01.fake.txt in fake/ and biz01.legit.txt in legit/ are the pair biz01.
        pair = re.sub(f"{re.escape(file.parent.name)}$", "", file.stem, flags=re.IGNORECASE).strip("._- ")
        from_path = {"folder": folder, "pair": pair} | ({"label": folder} if folder else {})
        if kind_of(file) == ".txt":
            records = [{"text": read_text(file, wanted.encoding)}]
        else:
            records = [record for _, record in json_records(file, wanted)[1]]
        for record in records:
            own = set(map(fold_name, record))
            yield relative.as_posix(), record | {key: from_path[key] for key in from_path if key not in own}


def _parallel(text_file: Path, label_file: Path, wanted: Wanted) -> Iterator[tuple[int, Record]]:
    texts, labels = (list(read_lines(file, wanted.encoding)) for file in (text_file, label_file))
    if len(texts) != len(labels):
        # Only blank lines at the ends can be spared without shifting a label to another text.
        texts, labels = texts[: filled_width(texts)], labels[: filled_width(labels)]
    if len(texts) != len(labels):
        raise OffdomainError(
            f"{text_file} has {len(texts):,} lines but {label_file} has {len(labels):,}. Each text must take "
            "exactly one line, with its label on the same line of the other file."
        )
    for line, (text, label) in enumerate(zip(texts, labels, strict=True), 1):
        if text.strip() or label.strip():
            yield line, {"text": text, "label": label}


def describe_part(part: Part) -> dict[str, Any]:
    """Everything about a part that its rows depend on. That leaves out where it lies."""
    try:
        if part.root:
            articles = [(file.relative_to(part.root).as_posix(), file_digest(file)) for file in part.files]
            content = {"articles": len(articles), "sha256": digest_of(articles)}
        else:
            content = {"format": kind_of(part.files[0]), "sha256": file_digest(part.files[0])}
        if part.label_file:
            content["labels_sha256"] = file_digest(part.label_file)
    except OSError as error:
        raise unreadable(Path(error.filename or part.shown), error) from error
    return content | {key: value for key, value in (("class", part.side), ("split", part.split)) if value}
