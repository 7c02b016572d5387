"""Which columns of a table a trained model is given. Files and DataFrames share this rule."""

import re
from collections.abc import Sequence

import pandas as pd

from offdomain.corpora.header import (
    Choices,
    Wanted,
    first_among,
    fold_name,
    listed,
    name_columns,
    names_texts,
)
from offdomain.corpora.piece import Piece
from offdomain.errors import OffdomainError

_ROW_NAMES = re.compile(r"index|column \d+")


def choices_of(trained_on: Choices) -> Choices:
    return [*sorted(trained_on, key=len, reverse=True), ["text"]]


def in_words(trained_on: Choices) -> str:
    return " or ".join(" + ".join(columns) for columns in trained_on)


def choose_columns(where: str, found: Sequence[str], trained_on: Choices, mend: str) -> Sequence[str]:
    """The widest of `trained_on` that is all there, or else `text`, or else a sole column of texts."""
    if whole := first_among(choices_of(trained_on)[:-1], found):
        return whole
    # A column named text may well hold whole articles, so alone it is not taken for a part.
    parts = {fold_name(name) for columns in trained_on for name in columns} - {"text"}
    if parts.intersection(map(fold_name, found)):
        raise OffdomainError(
            f"{where}: the model was trained on {in_words(trained_on)}, and only some of them are there. "
            f"It has {listed(found, 30)}. {mend}"
        )
    if "text" in map(fold_name, found):
        return ["text"]
    named = [name for name in found if not _ROW_NAMES.fullmatch(name)]
    if len(named) == 1 and names_texts(named[0]):
        return named
    raise OffdomainError(f"{where}: which column holds the texts? It has {listed(found, 30)}. {mend}")


def texts_of_table(table: pd.DataFrame, trained_on: Choices, asked: Sequence[str]) -> list[str]:
    where, found = "The table", [str(name) for name in table.columns]
    mend = "Pass just the texts, or give the columns the names that they had in training."
    columns = asked or choose_columns(where, found, trained_on, mend)
    names = name_columns(where, found, Wanted(columns, others=False))
    chosen = table.iloc[:, list(names)].set_axis(list(names.values()), axis="columns")
    piece = Piece(where, chosen.set_axis(pd.RangeIndex(len(table), name="position")))
    return list(piece.texts(columns))
