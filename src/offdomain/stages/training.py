"""The train stage: run what is pending, record every fit, and register the champions."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pandas as pd

from offdomain.files import remove
from offdomain.grid.collect import describe_fits
from offdomain.grid.job import Job, stage_rows
from offdomain.grid.plan import Fit
from offdomain.grid.selection import champions
from offdomain.grid.store import Store
from offdomain.grid.watch import Failure, Task, Watcher, unfinished
from offdomain.grid.work import make_plan, state_of
from offdomain.spec.lock import update_lock
from offdomain.stages.champions import crown
from offdomain.stages.planning import Grid, lay_out_grid
from offdomain.stages.project import Project
from offdomain.stages.workers import Workers
from offdomain.tracking.experiment import Experiment
from offdomain.tracking.fits import log_fit, mark_current, run_key
from offdomain.tracking.stages import log_audit

MENDS = {
    "collapsed": "it gives every validation row one class. Try more epochs or another learning_rate.",
    "diverged": "its numbers stopped being finite, so it has no predictions. Try a lower learning_rate.",
}


@dataclass(frozen=True)
class Training:
    fits: pd.DataFrame
    """One row per fit, with its outcome and validation score."""
    champions: pd.DataFrame
    """source, model, seed, outcome, validation_macro_f1, uri, version."""
    trained: int
    """How many fits this call trained; the rest came from the store."""
    notes: list[str]
    """The fits that collapsed or diverged, each with the mend, and the sources without a new champion."""
    tracking_uri: str


def train_study(project: Project, display: Watcher, workers: Workers) -> Training:
    store = project.store
    experiment = Experiment(project.name)
    with workers:
        grid = lay_out_grid(project, workers.gpus)
        plan = make_plan(grid.all_fits, store)
        plan.check_disk()
        if grid.automatic_precision:
            update_lock(project.folder, automatic_precision=grid.automatic_precision)
        log_audit(experiment, grid.audit.inputs, store.audit, project.lock_file)
        if mark_current(experiment, grid.all_fits, store) or plan.pending:
            experiment.flag("evaluation", "current", ())
        remove(store.failures)
        recorder = _Recorder(display, store, lambda fit: log_fit(experiment, fit, store))
        workers.callback(recorder.close)
        attempted: dict[str, Job] = {}
        # A second round follows the opinion filter, or a new champion whose weights were pruned.
        while jobs := [job for job in plan.jobs if job.key not in attempted]:
            recorder.expect(grid.all_fits)
            _run(jobs, grid, store, workers, recorder)
            attempted |= {job.key: job for job in jobs}
            if any(fit.waiting for fit in grid.fits):
                grid = lay_out_grid(project, workers.gpus)
            plan = make_plan(grid.all_fits, store)

    for fit in plan.done:
        log_fit(experiment, fit, store)
    mark_current(experiment, grid.all_fits, store)
    winners = [fit for fit in champions(grid.fits, store) if fit in plan.done]
    crowned = [crown(project, experiment, fit, grid) for fit in winners]
    experiment.flag("fit", "champion", {run_key(fit, store) for fit in winners})
    uncrowned = {fit.source for fit in grid.fits} - {fit.source for fit in winners}
    notes = _bad_outcomes(plan.done, store) + [
        f"{source} has no champion under the present settings. Its earlier one keeps the alias."
        for source in sorted(uncrowned)
        if store.champion(source).exists()
    ]
    if plan.pending:
        failed = {fit.name: recorder.failures.get(fit.key) for fit in plan.pending}
        raise unfinished(f"{len(failed)} of {len(plan.fits)} fits", failed, store, notes)
    trained = sum(job.training is not None for job in attempted.values())
    return Training(
        describe_fits(grid.all_fits, store), pd.DataFrame(crowned), trained, notes, experiment.shown_uri
    )


def _run(jobs: Sequence[Job], grid: Grid, store: Store, workers: Workers, watcher: Watcher) -> None:
    keys = {job.key for job in jobs}
    for fit in grid.all_fits:
        if fit.key in keys:
            stage_rows([fit.training, fit.validation, *fit.scored_rows], store)
    workers.run(jobs, grid.all_fits, watcher)


def _bad_outcomes(fits: Sequence[Fit], store: Store) -> list[str]:
    outcomes = ((fit, store.finished(fit.key).outcome) for fit in fits)
    return [f"{fit.name} {outcome}: {MENDS[outcome]}" for fit, outcome in outcomes if outcome in MENDS]


class _Recorder:
    """Logs each fit as it ends, on a thread of its own so that a slow MLflow holds up no worker."""

    def __init__(self, display: Watcher, store: Store, log: Callable[[Fit], None]):
        self.begin, self.advance = display.begin, display.advance
        self.failures: dict[str, Failure] = {}
        self._display, self._store, self._log = display, store, log
        self._fits: dict[str, list[Fit]] = {}
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._mlflow_works = True

    def expect(self, fits: Sequence[Fit]) -> None:
        twins: dict[str, list[Fit]] = {}
        for fit in fits:
            twins.setdefault(fit.key, []).append(fit)
        self._fits |= twins

    def end(self, task: Task, failure: Failure | None) -> None:
        self._display.end(task, failure)
        if failure:
            self.failures[task.key] = failure
        else:
            self._thread.submit(self._log_twins, task.key)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _log_twins(self, key: str) -> None:
        # An error here is left to the pass after the grid, which logs what is missing or says why not.
        if self._mlflow_works:
            self._mlflow_works = False
            for fit in self._fits[key]:
                if state_of(fit, self._store) == "done":
                    self._log(fit)
            self._mlflow_works = True
