"""The train stage: run what is pending, record every fit, and register the champions."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from offdomain.errors import UnfinishedError
from offdomain.files import remove, write_text
from offdomain.grid.collect import describe_fits
from offdomain.grid.job import Job, stage_rows
from offdomain.grid.placement import Node, Placement, place, visible_gpus
from offdomain.grid.plan import Fit
from offdomain.grid.selection import champions
from offdomain.grid.store import Store
from offdomain.grid.watch import Failure, Watcher
from offdomain.grid.work import Plan, make_plan, state_of
from offdomain.models.families import ENCODER
from offdomain.models.resolve import memory_needed
from offdomain.spec.lock import update_lock
from offdomain.stages.champions import crown
from offdomain.stages.planning import Grid, lay_out_grid, resolve_models
from offdomain.stages.project import Project
from offdomain.tracking.experiment import Experiment
from offdomain.tracking.fits import log_fit, run_key
from offdomain.tracking.stages import log_audit


@dataclass(frozen=True)
class Training:
    fits: pd.DataFrame
    """One row per fit, with its outcome and validation score."""
    champions: pd.DataFrame
    """source, model, seed, outcome, validation_macro_f1, uri, version."""
    trained: int
    """How many fits this call trained; the rest came from the store."""
    tracking_uri: str


def train_study(project: Project, display: Watcher, ray_address: str | None, workers: int | None) -> Training:
    store = project.store
    experiment = Experiment(project.name)
    with ExitStack() as stack:
        nodes = _join_cluster(stack, project, ray_address) if ray_address else None
        grid = lay_out_grid(project, (lambda: [g for n in nodes for g in n.gpus]) if nodes else visible_gpus)
        plan = make_plan(grid.fits, store)
        plan.check_disk()
        if grid.automatic_precision:
            update_lock(project.folder, automatic_precision=grid.automatic_precision)
        log_audit(experiment, grid.audit.inputs, store.audit, project.lock_file)
        remove(store.failures)
        recorder = _Recorder(display, grid.fits, store, lambda fit: log_fit(experiment, fit, store))
        stack.callback(recorder.close)
        attempted: dict[str, Job] = {}
        # A second round happens only when a new champion's weights were pruned.
        while jobs := [job for job in plan.jobs if job.key not in attempted]:
            nodes = nodes or _start_ray(stack, grid)
            _run(jobs, grid, store, _placement(nodes, grid.fits, workers), recorder)
            attempted |= {job.key: job for job in jobs}
            plan = make_plan(grid.fits, store)

    for fit in plan.done:
        log_fit(experiment, fit, store)
    experiment.flag("fit", "current", {run_key(fit, store) for fit in plan.done})
    winners = [fit for fit in champions(grid.fits, store) if fit in plan.done]
    crowned = [crown(project, experiment, fit, grid.rows) for fit in winners]
    _refuse_unfinished(plan, recorder.failures, store)
    experiment.flag("fit", "champion", {run_key(fit, store) for fit in winners})
    trained = sum(job.training is not None for job in attempted.values())
    return Training(describe_fits(grid.fits, store), pd.DataFrame(crowned), trained, experiment.shown_uri)


def _join_cluster(stack: ExitStack, project: Project, address: str) -> list[Node]:
    from offdomain.grid import schedule

    locations = [Path(model.location) for model in resolve_models(project).values()]
    stack.enter_context(schedule.running_ray(address, gpus=0))
    # A fresh name, so that a node's own copy of the study does not pass for shared storage.
    return schedule.cluster_nodes([project.store.new_scratch(), *filter(Path.is_absolute, locations)])


def _start_ray(stack: ExitStack, grid: Grid) -> list[Node]:
    from offdomain.grid import schedule

    stack.enter_context(schedule.running_ray(None, len(visible_gpus()) if grid.automatic_precision else 0))
    return schedule.embedded_nodes()


def _placement(nodes: Sequence[Node], fits: Sequence[Fit], workers: int | None) -> Placement:
    encoders = [fit for fit in fits if fit.model.family == ENCODER]
    memory = max(memory_needed(*kind) for kind in {(fit.model, fit.settings) for fit in fits})
    count = len({fit.key for fit in encoders or fits})
    usable = nodes if encoders else [replace(node, gpus=()) for node in nodes]
    placement = place(usable, min(count, workers or count), memory)
    return replace(placement, workers=min(placement.workers, workers or placement.workers))


def _run(jobs: Sequence[Job], grid: Grid, store: Store, placement: Placement, watcher: Watcher) -> None:
    from offdomain.grid import schedule

    keys = {job.key for job in jobs}
    for fit in grid.fits:
        if fit.key in keys:
            stage_rows([fit.training, fit.validation, *fit.scored_rows], store)
    schedule.run_jobs(jobs, store, placement, watcher)


class _Recorder:
    """Logs each fit as it ends, on a thread of its own so that a slow MLflow holds up no worker."""

    def __init__(self, display: Watcher, fits: Sequence[Fit], store: Store, log: Callable[[Fit], None]):
        self.begin, self.advance = display.begin, display.advance
        self.failures: dict[str, Failure] = {}
        self._display, self._store, self._log = display, store, log
        self._fits: dict[str, list[Fit]] = {}
        for fit in fits:
            self._fits.setdefault(fit.key, []).append(fit)
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._mlflow_works = True

    def end(self, job: Job, failure: Failure | None) -> None:
        self._display.end(job, failure)
        if failure:
            self.failures[job.key] = failure
        else:
            self._thread.submit(self._log_twins, job.key)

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


def _refuse_unfinished(plan: Plan, failures: dict[str, Failure], store: Store) -> None:
    if not plan.pending:
        return
    lines = [f"{len(plan.pending)} of {len(plan.fits)} fits are not finished:"]
    for fit in plan.pending:
        failure = failures.get(fit.key, Failure("it was stopped.", ""))
        lines.append(f"  {fit.name}: {failure.explanation}")
        file = store.failures / (re.sub(r"[^\w+]+", "-", fit.name)[-200:] + ".txt")
        try:
            write_text(file, failure.traceback)
        except OSError:
            lines.append(failure.traceback)
    lines.append(f"The rest are kept, and the same command tries these again. Tracebacks: {store.failures}")
    raise UnfinishedError("\n".join(lines))
