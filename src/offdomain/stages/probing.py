"""The probes of the evaluate stage: answer what is pending on the workers, then tabulate the store."""

from dataclasses import dataclass

import pandas as pd

from offdomain.errors import UnfinishedError
from offdomain.files import remove
from offdomain.grid.store import Store
from offdomain.grid.watch import Failure, Task, unfinished
from offdomain.probes.survey import Survey
from offdomain.report.progress import GridProgress
from offdomain.stages.planning import Grid
from offdomain.stages.project import Project
from offdomain.stages.workers import Workers


@dataclass(frozen=True)
class Probing:
    tables: dict[str, pd.DataFrame]
    left_out: list[str]
    error: UnfinishedError | None
    """To be raised once the report is written."""


def probe_study(project: Project, grid: Grid, workers: Workers) -> Probing:
    store = project.store
    survey = Survey(project.spec.probes, grid.fits, grid.rows.rows, store)
    error = None
    if tasks := survey.tasks:
        remove(store.failures)
        with workers, _Display(store) as display:
            workers.run(tasks, survey.fits, display)
        if failed := {task.name: display.failures.get(task.key) for task in survey.unfinished()}:
            note = f"{store.folder / 'report.html'} is written without them."
            error = unfinished(f"The probes of {len(failed)} of {len(tasks)} fits", failed, store, [note])
    return Probing(*survey.results(), error)


class _Display(GridProgress):
    def __init__(self, store: Store) -> None:
        super().__init__(store, noun="probe")
        self.failures: dict[str, Failure | None] = {}

    def end(self, task: Task, failure: Failure | None) -> None:
        super().end(task, failure)
        self.failures[task.key] = failure
