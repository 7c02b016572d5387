"""From the tables of a corpus to its rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from offdomain.corpora.cells import as_text, text_column
from offdomain.corpora.header import excerpt, fold_name
from offdomain.corpora.labels import BLANK, NEGATIVE, POSITIVE, classes_of, fold_column
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec

MAX_TEXT_CHARACTERS = 1_000_000

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_ENDS_IN_A_STOP = "[.!?…:;,۔؟،。！？।][\"'”’»)\\]]*$"


@dataclass(frozen=True)
class Piece:
    """One table of a corpus, with the class and split that its place gives to all its rows."""

    where: str
    table: pd.DataFrame
    side: str = ""
    split: str = ""

    def place_of(self, position: int) -> str:
        return f"{self.where}, {self.table.index.name} {self.table.index[position]}"

    def column(self, name: str | None) -> pd.Series:
        """A column as text, all blank if the table does not have it."""
        if name and name not in self.table:
            name = next((other for other in self.table if fold_name(other) == fold_name(name)), None)
        if name is None:
            return pd.Series("", index=range(len(self.table)), dtype="str")
        column = self.table[name].reset_index(drop=True)
        if column.dtype == "str":
            return column.fillna("")
        values = column.tolist()
        for position, value in enumerate(values):
            if isinstance(value, bytes) or not (value is None or pd.api.types.is_scalar(value)):
                raise OffdomainError(
                    f'{self.place_of(position)}: "{name}" holds a value of type {type(value).__name__}. '
                    "Give it one plain value."
                )
        return pd.Series(text_column([as_text(value) for value in values]))


def rows_of(name: str, pieces: Sequence[Piece], spec: CorpusSpec) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`Corpus.rows` and `Corpus.unlabelled`."""
    records = pd.concat([_records(piece, spec) for piece in pieces], keys=range(len(pieces)))
    where = pieces[0].where if len(pieces) == 1 else f'corpus "{name}"'
    if records.empty:
        raise OffdomainError(f"{where} has no rows. Check that it was saved or downloaded whole.")
    origins = records.index
    records = records.reset_index(drop=True)
    records["id"] = [f"{name}:{number}" for number in range(1, len(records) + 1)]

    def place_of(row: int) -> str:
        piece, position = origins[row]
        return str(pieces[piece].place_of(position))

    label = records["side"].map({"positive": POSITIVE, "negative": NEGATIVE})
    if label.isna().any():
        label = label.fillna(classes_of(where, records["value"], spec, place_of))
    records["label"] = label.astype("int8")
    has_class = records["label"] >= 0
    if not has_class.any():
        raise OffdomainError(f'{where}: column "{spec.label}" gives no row a class. Check label: and drop:.')

    if spec.official_splits is False:
        records["split"] = ""
    elif spec.split or (records["split"] != "").any():
        splits = fold_column(records["split"]).map(SPLIT_NAMES)
        if (unknown := splits.isna() & has_class).any():
            row = int(unknown.argmax())
            raise OffdomainError(
                f'{place_of(row)}: the split is "{excerpt(records["split"][row])}", not train, validation or '
                "test. Correct it, or pool all rows with official_splits: false."
            )
        records["split"] = splits

    rows = records.loc[has_class, ["id", "raw_text", "label", "split", "group", "by"]].reset_index(drop=True)
    rest = records[~has_class]
    reasons = np.where(rest["label"] == BLANK, "no label", "dropped label")
    unlabelled = pd.DataFrame({"id": rest["id"].to_numpy(), "reason": reasons}, dtype="str")
    return rows.astype({"split": "str"}), unlabelled


def _records(piece: Piece, spec: CorpusSpec) -> pd.DataFrame:
    columns = [piece.column(name) for name in spec.text or ()]
    lengths = sum((column.str.len() for column in columns[1:]), columns[0].str.len())
    if (too_long := lengths > MAX_TEXT_CHARACTERS).any():
        position = int(too_long.argmax())
        raise OffdomainError(
            f"{piece.place_of(position)}: the text has {lengths[position]:,} characters, and the limit is "
            f"{MAX_TEXT_CHARACTERS:,}. Shorten or delete it, or look for a stray quote that joined many rows."
        )
    return pd.DataFrame(
        {
            "raw_text": join_texts(columns),
            "value": piece.column(spec.label),
            "side": piece.side,
            "split": piece.split or piece.column(spec.split),
            "group": fold_column(piece.column(spec.group)),
            "by": fold_column(piece.column(spec.by)),
        }
    )


def join_texts(columns: Sequence[pd.Series]) -> pd.Series:
    """Headline, full stop, space, body. A doubled or dangling stop could tell the classes apart."""
    joined, *rest = (
        column.str.replace("\r\n", "\n").str.replace("\r", "\n").str.strip() for column in columns
    )
    for column in rest:
        glue = pd.Series(". ", index=joined.index, dtype="str")
        glue = glue.mask(joined.str.contains(_ENDS_IN_A_STOP), " ").mask((joined == "") | (column == ""), "")
        joined = joined + glue + column
    return joined
