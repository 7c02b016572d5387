"""The sets of audited rows that fits train on and are scored on."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import pandas as pd

from offdomain.audit.digests import rows_digest
from offdomain.audit.tokens import first_words
from offdomain.files import digest_of
from offdomain.spec.schema import members

TEXT_COLUMNS = {"clean": "text", "raw": "raw_text"}


@dataclass(frozen=True)
class RowSet:
    """Rows as treated, sorted by text: equal digests then mean equal rows in equal order."""

    name: str
    digest: str
    rows: pd.DataFrame = field(compare=False, repr=False)
    """id, label, text."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def ids_digest(self) -> str:
        """Ids enter no key, but change when a file is reordered."""
        return digest_of(self.rows["id"].tolist())

    @property
    def positive_share(self) -> float:
        return float(self.rows["label"].mean())


@dataclass(frozen=True)
class Treatment:
    """What is done to every text that a fit meets, in training and in scoring."""

    text: str = "clean"
    max_words: int | None = None

    def apply(self, name: str, chosen: pd.DataFrame) -> RowSet:
        texts = chosen[TEXT_COLUMNS[self.text]]
        if cap := self.max_words:
            texts = texts.map(lambda text: first_words(text, cap))
        rows = chosen[["id", "label"]].assign(text=texts).sort_values(["text", "label"], ignore_index=True)
        return RowSet(name, rows_digest(rows["text"].tolist(), rows["label"].to_numpy()), rows)


class RowSets:
    """Cuts each row set once from a study's audited rows."""

    def __init__(self, file: Path) -> None:
        self.rows = pd.read_parquet(file)
        self.select = cache(self._select)

    def audited(self, source: str, splits: tuple[str, ...]) -> pd.DataFrame:
        return self.rows[self.rows["corpus"].isin(members(source)) & self.rows["split"].isin(splits)]

    def _select(self, source: str, splits: tuple[str, ...], treatment: Treatment) -> RowSet:
        return treatment.apply(f"{source}/{'+'.join(splits)}", self.audited(source, splits))
