"""All that a study's probes ask: the questions, less the store, are the tasks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from offdomain.files import digest_of
from offdomain.grid.keys import KEY_LENGTH, scoring_key
from offdomain.grid.plan import Fit
from offdomain.grid.store import Store
from offdomain.models.families import ENCODER
from offdomain.probes.cases import Case, Material
from offdomain.probes.memory import read_stored, write_stored
from offdomain.probes.protocol import Answer, Omission, Question, Record
from offdomain.probes.table import PROBES
from offdomain.probes.task import ProbeTask, Step, answer_file, question_file
from offdomain.results.scenarios import listed
from offdomain.spec.probes import Probes, Scope
from offdomain.spec.schema import BASE

FORMAT_VERSION = 1
"""Of the files in out/probes/. It is part of every name there, so another version's files are never read."""
BASELINE_EFFORT = 100_000


@dataclass(frozen=True)
class _Asked:
    probe: str
    fit: Fit
    subject: str
    key: str
    names: Record
    rows: pd.DataFrame


class Survey:
    """Making one puts the rows of pending questions where workers find them."""

    def __init__(self, probes: Probes, fits: Sequence[Fit], audited: pd.DataFrame, store: Store) -> None:
        self._store = store
        self._asked: list[_Asked] = []
        self._steps: dict[str, dict[str, Step]] = defaultdict(dict)
        self._omitted: dict[str, list[str]] = defaultdict(list)
        self._subjects = {fit.key: _subject_key(fit, store) for fit in fits}
        self._holders = {self._subjects[f.key]: f for f in reversed(fits) if store.weights(f.key).exists()}
        material = Material(audited, store)
        for name, options in probes.asked():
            for fit in self._in_scope(name, options, fits):
                for question in PROBES[name].ask(Case(fit, material), options):
                    if isinstance(question, Omission):
                        self._omit(name, question.reason, f"{fit.name} on {question.target}")
                    else:
                        self._ask(name, fit, question)

    @property
    def fits(self) -> list[Fit]:
        """One for each set of weights that is asked anything, answered already or not."""
        return list({asked.subject: asked.fit for asked in self._asked}.values())

    @property
    def tasks(self) -> list[ProbeTask]:
        """The longest first, so that the workers finish together."""
        holders = ((subject, self._holders[subject]) for subject in self._steps)
        tasks = [
            ProbeTask(key, fit.name, fit.model.family, fit.settings, fit.key, (*self._steps[key].values(),))
            for key, fit in holders
        ]
        return sorted(tasks, key=lambda task: -task.effort)

    def unfinished(self) -> list[ProbeTask]:
        return [task for task in self.tasks if not all(self._has(step.key) for step in task.steps)]

    def results(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """The tables by file stem, and what is left out. A fit's probe is there whole or not at all."""
        lacking = {(a.probe, a.fit.name): a for a in self._asked if len(a.rows) and not self._has(a.key)}
        for asked in lacking.values():
            reason = "failed on" if asked.subject in self._holders else "lacks the pruned weights of"
            self._omit(asked.probe, reason, asked.fit.name)
        answers = defaultdict(list)
        for asked in self._asked:
            if (asked.probe, asked.fit.name) not in lacking:
                found = (
                    read_stored(answer_file(self._store, asked.key)) if len(asked.rows) else pd.DataFrame()
                )
                answers[asked.probe].append(Answer(asked.names, asked.rows, found))
        tables = {
            stem: table for name, own in answers.items() for stem, table in PROBES[name].tabulate(own).items()
        }
        left_out = [f"{why}: {listed(list(dict.fromkeys(names)))}." for why, names in self._omitted.items()]
        return tables, left_out

    def _in_scope(self, name: str, scope: Scope, fits: Sequence[Fit]) -> list[Fit]:
        chosen: dict[tuple[object, ...], Fit] = {}
        for fit in fits:
            place = (fit.source, fit.model.name, fit.ablation, fit.seed if scope.seeds == "all" else None)
            if place in chosen or not (scope.ablations or fit.ablation == BASE):
                continue
            if PROBES[name].needs_encoder and fit.model.family != ENCODER:
                self._omit(name, "needs an encoder, which these are not", fit.model.name)
            elif self._store.finished(fit.key).outcome == "diverged":
                self._omit(name, "cannot serve these diverged fits", fit.name)
            else:
                chosen[place] = fit
        return list(chosen.values())

    def _ask(self, name: str, fit: Fit, question: Question) -> None:
        subject, sent = self._subjects[fit.key], question.rows.drop(columns=["id", "group"])
        content = [subject, name, PROBES[name].version, question.options, sent.to_dict("list")]
        key = digest_of(content)[:KEY_LENGTH]
        names = {"source": fit.source, "target": question.target, **fit.identity, **question.about}
        kept = question.rows[["id", "group", "label", "logit"]]
        self._asked.append(_Asked(name, fit, subject, key, names, kept))
        if len(sent) and subject in self._holders and not self._has(key):
            write_stored(sent, question_file(self._store, key))
            effort = len(sent) * question.passes * (fit.model.parameters or BASELINE_EFFORT)
            self._steps[subject][key] = Step(key, name, question.options, effort)

    def _has(self, key: str) -> bool:
        return answer_file(self._store, key).exists()

    def _omit(self, probe: str, reason: str, name: str) -> None:
        self._omitted[f"The {probe} probe {reason}"].append(name)


def _subject_key(fit: Fit, store: Store) -> str:
    """Equal for fits that give every text the same logit: the key of a scoring of no rows."""
    scorer = scoring_key(fit.model.family, fit.settings, store.finished(fit.key).weights, "")
    return digest_of([FORMAT_VERSION, scorer])[:KEY_LENGTH]
