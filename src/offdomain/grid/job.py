"""One worker's task: train a fit if it is missing, score it, and put both in the store."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from offdomain.analysis.metrics import macro_f1
from offdomain.files import replacing
from offdomain.grid.keys import scoring_key
from offdomain.grid.rowsets import RowSet
from offdomain.grid.store import Store
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Examples, Model, Progress, Settings
from offdomain.spec.lock import library_versions


@dataclass(frozen=True)
class Job:
    """Rows are named by digest. Efforts are rough operation counts, for ordering and the time left."""

    key: str
    name: str
    model: Model
    settings: Settings
    seed: int
    training: str | None
    """None when the weights are stored already."""
    validation: str
    training_effort: int
    scorings: dict[str, int]

    @property
    def effort(self) -> int:
        return max(self.training_effort + sum(self.scorings.values()), 1)

    def run(self, store: Store, threads: int, progress: Progress) -> None:
        family = FAMILIES[self.model.family]
        spent = 0

        def stage(effort: int) -> Progress:
            return lambda share: progress((spent + share * effort) / self.effort)

        classifier = None
        record = store.record(self.key)
        if self.training:
            started = time.perf_counter()
            training, validation = (staged_rows(store, rows) for rows in (self.training, self.validation))
            trained = family.fit(
                self.model, self.settings, self.seed, training, validation, stage(self.training_effort)
            )
            classifier, logits = trained.classifier, trained.validation_logits
            record = store.save_fit(
                self.key,
                trained,
                validation_macro_f1=None if logits is None else macro_f1(validation.labels, logits > 0),
                seconds=time.perf_counter() - started,
                threads=threads,
                libraries=library_versions(),
            )
            spent += self.training_effort
        if record is None or record.outcome == "diverged":
            return
        for rows, effort in self.scorings.items():
            key = scoring_key(self.model.family, self.settings, record.weights, rows)
            if not store.has_scoring(key):
                classifier = classifier or family.load(store.weights(self.key), self.settings)
                logits = classifier.logits(staged_rows(store, rows).texts, stage(effort))
                if not np.isfinite(logits).all():
                    raise FloatingPointError("the model gave scores that are not finite")
                store.save_scoring(key, logits)
            spent += effort

    def result(self, store: Store) -> str:
        record = store.record(self.key)
        # On shared storage the driver may see a worker's files late.
        if record is None or record.outcome != "trained":
            return record.outcome if record else "done"
        return f"validation Macro-F1 {record.validation_macro_f1:.3f}"


def stage_rows(row_sets: Iterable[RowSet], store: Store) -> None:
    """Put rows where workers find them by digest, so that a fit opens no file that holds a test row."""
    for rows in row_sets:
        if not _staged(store, rows.digest).exists():
            with replacing(_staged(store, rows.digest)) as partial:
                rows.rows[["text", "label"]].to_parquet(partial)


def staged_rows(store: Store, digest: str) -> Examples:
    return _examples(_staged(store, digest))


def _staged(store: Store, digest: str) -> Path:
    return store.scratch / f"{digest}.parquet"


@lru_cache(maxsize=8)
def _examples(file: Path) -> Examples:
    rows = pd.read_parquet(file)
    return Examples(tuple(rows["text"]), rows["label"].to_numpy(np.int8))
