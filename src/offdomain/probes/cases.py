"""A fit with the rows that probes may ask it about."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from offdomain.grid.plan import Fit
from offdomain.grid.rowsets import RowSet, Treatment
from offdomain.grid.store import Store
from offdomain.probes.controls import neutral_words
from offdomain.probes.cues import mined_cues

COLUMNS = ["id", "group", "label", "logit", "text"]


class Material:
    """What the cases of one study share, each part made once."""

    def __init__(self, audited: pd.DataFrame, store: Store) -> None:
        self.store = store
        self._audited = audited.set_index("id")
        self.shuffled = cache(self._shuffled)
        self.neutral_words = cache(neutral_words)
        self.mined_cues = cache(lambda source, count: mined_cues(store.audit / "cues.csv", source, count))

    def raw_texts(self, ids: pd.Series, treatment: Treatment) -> list[str]:
        """Uncleaned, but otherwise treated alike."""
        raw = replace(treatment, text="raw").apply("raw", self._audited.loc[ids].reset_index(names="id"))
        return list(raw.rows.set_index("id")["text"].loc[ids])

    def _shuffled(self, sets: Sequence[RowSet]) -> pd.DataFrame:
        """In the order of the cleaned text's hash, the same for every fit. The index is the former place."""
        rows = pd.concat([part.rows for part in sets], ignore_index=True)
        audited = self._audited[["text", "group"]].loc[rows["id"]]
        draw = [hashlib.sha256(b"probe" + text.encode()).hexdigest() for text in audited["text"]]
        return rows.assign(group=audited["group"].to_numpy()).iloc[np.argsort(draw, kind="stable")]


@dataclass(frozen=True)
class Case:
    fit: Fit
    material: Material

    @cached_property
    def targets(self) -> dict[str, pd.DataFrame]:
        """Each target's test rows under `COLUMNS`, shuffled, so that the first few are a random sample."""
        store = self.material.store
        weights = store.finished(self.fit.key).weights
        return {
            target: self._scored(sets, [store.scoring(self.fit.scoring_key(weights, rows)) for rows in sets])
            for target, sets in self.fit.targets.items()
        }

    @property
    def validation(self) -> pd.DataFrame:
        return self._scored((self.fit.validation,), [self.material.store.validation_logits(self.fit.key)])

    def _scored(self, sets: tuple[RowSet, ...], logits: Sequence[ArrayLike]) -> pd.DataFrame:
        rows = self.material.shuffled(sets)
        return rows.assign(logit=np.concatenate(logits)[rows.index])[COLUMNS].reset_index(drop=True)


def first(rows: pd.DataFrame, where: ArrayLike, count: int) -> pd.DataFrame:
    return rows.iloc[np.flatnonzero(where)[:count]].reset_index(drop=True)
