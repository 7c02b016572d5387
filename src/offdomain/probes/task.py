"""One worker's task: every pending question to one set of weights."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from offdomain.errors import OffdomainError
from offdomain.grid.store import Store
from offdomain.grid.watch import explain
from offdomain.models.protocol import Progress, Settings
from offdomain.probes.memory import write_stored
from offdomain.probes.protocol import Record
from offdomain.probes.subject import Subject
from offdomain.probes.table import PROBES


def answer_file(store: Store, key: str) -> Path:
    return store.folder / "probes" / f"{key}.parquet"


def question_file(store: Store, key: str) -> Path:
    return store.scratch / f"question-{key}.parquet"


@dataclass(frozen=True)
class Step:
    key: str
    probe: str
    options: Record
    effort: int


@dataclass(frozen=True)
class ProbeTask:
    """No other task has these weights, so none can score a text that this one does."""

    key: str
    name: str
    family: str
    settings: Settings
    fit: str
    """The key of a fit that holds the weights."""
    steps: tuple[Step, ...]

    @property
    def effort(self) -> int:
        return max(sum(step.effort for step in self.steps), 1)

    def run(self, store: Store, threads: int, progress: Progress) -> None:
        subject = Subject(self.family, self.settings, store.weights(self.fit), answer_file(store, self.key))
        for step in self.steps:
            known = pd.read_parquet(question_file(store, step.key), columns=["text", "logit"])
            subject.learn(known["text"].tolist(), known["logit"])
        errors: dict[str, Exception] = {}
        spent, effort = 0, self.effort
        for step in self.steps:
            try:
                rows = pd.read_parquet(question_file(store, step.key))
                found = PROBES[step.probe].answer(subject, rows, step.options)
                write_stored(found, answer_file(store, step.key))
            except Exception as error:  # The other questions are still answered.
                errors.setdefault(step.probe, error)
            spent += step.effort
            progress(spent / effort)
        if errors:
            causes = " ".join(f"{probe}: {explain(error)}" for probe, error in errors.items())
            raise OffdomainError(causes) from ExceptionGroup("failed probes", list(errors.values()))

    def result(self, store: Store) -> str:
        return ", ".join(dict.fromkeys(step.probe for step in self.steps))
