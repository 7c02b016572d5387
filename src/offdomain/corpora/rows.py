"""From the tables of a corpus to its rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from offdomain.corpora.header import excerpt
from offdomain.corpora.labels import BLANK, NEGATIVE, POSITIVE, classes_of, fold_column
from offdomain.corpora.piece import Piece
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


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
    return pd.DataFrame(
        {
            "raw_text": piece.texts(spec.text or ()),
            "value": piece.column(spec.label),
            "side": piece.side,
            "split": piece.split or piece.column(spec.split),
            "group": fold_column(piece.column(spec.group)),
            "by": fold_column(piece.column(spec.by)),
        }
    )
