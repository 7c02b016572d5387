"""A random sample of a pool of texts, and the labels that come back for it."""

import heapq
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from offdomain.analysis.metrics import Array
from offdomain.audit.digests import text_digest
from offdomain.corpora.header import excerpt
from offdomain.corpora.labels import fold_value
from offdomain.corpora.table import read_table
from offdomain.errors import OffdomainError
from offdomain.spreadsheet import write_csv

SIZE = 50
POOL_ROWS = 10_000
"""A larger pool is represented by this many random texts. Their error is far below that of the labels."""
SHOWN_CHARACTERS = 30_000
"""A longer cell spills into the next row of a spreadsheet."""
LEAST_LABELLED_SHARE = 0.9


def draw(texts: Iterable[str], size: int) -> pd.Series:
    """The first `size` texts of a random order, by id. An id is a digest of a text and its row."""
    if not 1 <= size <= POOL_ROWS:
        raise OffdomainError(f"A sample has from 1 to {POOL_ROWS:,} texts, not {size:,}.")
    named = ((_id(row, text), text) for row, text in enumerate(texts) if text.strip())
    drawn = pd.Series(dict(heapq.nsmallest(size, named)), dtype=object)
    if drawn.empty:
        raise OffdomainError("The pool has no texts.")
    return drawn


def _id(row: int, text: str) -> str:
    # The letter keeps a spreadsheet from reading it as a number.
    return "t" + text_digest(f"{row} {text}").hex()[:16]


def to_label(drawn: pd.Series) -> pd.DataFrame:
    """Without the model's verdicts, which would sway whoever labels."""
    return pd.DataFrame({"id": drawn.index, "label": "", "text": drawn.to_numpy()})


def write_sample(sample: pd.DataFrame, file: Path) -> None:
    if file.exists():
        raise OffdomainError(
            f"{file} exists, and may hold your labels. Pass it as --labels, or give --sample another name."
        )
    if file.suffix.lower() != ".csv":
        raise OffdomainError(f"{file} does not end in .csv. Give --sample the name of a CSV file.")
    # Without a byte-order mark, Excel garbles all but English for the person who has to read it.
    write_csv(sample.assign(text=sample["text"].str[:SHOWN_CHARACTERS]), file, encoding="utf-8-sig")


def read_labels(
    given: Path | pd.DataFrame, ids: pd.Index, classes: tuple[str, str], encoding: str
) -> tuple[Array, Array]:
    """The places among `ids` of the labelled texts, ascending, and their labels."""
    where = str(given) if isinstance(given, Path) else "labels"
    table = _read(given, encoding) if isinstance(given, Path) else given
    if not {"id", "label"} <= set(table):
        raise OffdomainError(f"{where} needs the columns id and label of the sample.")
    # A class may itself be named 0 or 1.
    codes = {"0": 0, "1": 1} | {fold_value(name): label for label, name in enumerate(classes)}
    cells = table[["id", "label"]].astype(object).fillna("").astype(str)
    labels: dict[int, int] = {}
    for row, name, typed in cells[cells["label"].str.strip() != ""].itertuples():
        at, name = f"{where}, {table.index.name or 'row'} {row}", name.strip().lower()
        if (label := codes.get(fold_value(typed))) is None:
            raise OffdomainError(
                f'{at}: the label is "{excerpt(typed)}". Write {classes[1]} or {classes[0]}.'
            )
        if name not in ids:
            raise OffdomainError(
                f'{at}: "{excerpt(name)}" is the id of no text in this pool. Give the pool, unchanged and '
                "with the same --text, that `offdomain adapt` drew the sample from."
            )
        if labels.setdefault(ids.get_loc(name), label) != label:
            raise OffdomainError(f"{at}: {name} is there twice, with different labels. Keep one.")
    if not labels:
        raise OffdomainError(f"{where} has no labels yet. Write {classes[1]} or {classes[0]} under label.")
    if len(labels) < LEAST_LABELLED_SHARE * (reach := max(labels) + 1):
        raise OffdomainError(
            f"{where} labels {len(labels):,} of the first {reach:,} texts in this pool's random order. With "
            "so many skipped it is no longer random, and would misjudge the share of each class. Label the "
            "texts that were skipped or, if rows were added to the pool since, give the pool as it was."
        )
    places = sorted(labels)
    return np.array(places), np.array([labels[place] for place in places], dtype=np.int8)


def _read(file: Path, encoding: str) -> pd.DataFrame:
    try:
        return read_table(file, columns=("id", "label"), encoding=encoding)
    except OffdomainError as error:
        raise OffdomainError(str(error).replace("--encoding", "--labels-encoding")) from error
