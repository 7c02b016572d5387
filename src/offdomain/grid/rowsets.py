"""The sets of audited rows that fits train on and are scored on."""

import hashlib
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from offdomain.audit.rows import rows_digest
from offdomain.errors import OffdomainError
from offdomain.files import digest_of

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


class RowSets:
    """Cuts each row set once from a study's audited rows."""

    def __init__(self, file: Path) -> None:
        self.rows = pd.read_parquet(file)
        self.select = cache(self._select)

    def _select(
        self, corpora: tuple[str, ...], splits: tuple[str, ...], text: str, sample: int | None = None
    ) -> RowSet:
        name = f"{'+'.join(corpora)}/{'+'.join(splits)}"
        chosen = self.rows[self.rows["corpus"].isin(corpora) & self.rows["split"].isin(splits)]
        if sample is not None and sample < len(chosen):
            chosen = _stratified_sample(chosen, sample)
        rows = chosen[["id", "label"]].assign(text=chosen[TEXT_COLUMNS[text]])
        rows = rows.sort_values(["text", "label"], ignore_index=True)
        return RowSet(name, rows_digest(rows["text"].tolist(), rows["label"].to_numpy()), rows)

    def both_classes(self, corpora: tuple[str, ...], split: str, text: str, sample: int | None) -> RowSet:
        rows = self.select(corpora, (split,), text, sample)
        if rows.rows["label"].nunique() < 2:
            raise OffdomainError(f"{rows.name} lacks a class. A source needs both in its {split} rows.")
        return rows


def _stratified_sample(rows: pd.DataFrame, size: int) -> pd.DataFrame:
    """Drawn by the cleaned text's hash, so every seed, model and raw-text ablation gets the same rows."""
    draw = [hashlib.sha256(b"sample" + text.encode()).hexdigest() for text in rows["text"]]
    shuffled = rows.iloc[np.argsort(draw)]
    positives = min(max(round(size * rows["label"].mean()), 1), size - 1)
    quotas = {1: positives, 0: size - positives}
    return pd.concat(shuffled[shuffled["label"] == label].head(quota) for label, quota in quotas.items())
