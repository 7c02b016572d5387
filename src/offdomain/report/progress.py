"""The live display of a running grid."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from offdomain.grid.job import Job
from offdomain.grid.placement import Placement
from offdomain.grid.store import Store
from offdomain.grid.watch import Failure

SECONDS_BETWEEN_LOG_LINES = 30
SHARE_BEFORE_ESTIMATING = 0.02


class GridProgress:
    """Bars on a terminal. In a log, a line per finished fit and one every half minute."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._overall = self._bars.add_task("", total=1, visible=False)
        self._running: dict[str, TaskID] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def begin(self, jobs: Sequence[Job], placement: Placement) -> None:
        self._jobs, self._ended = len(jobs), 0
        self._effort, self._spent = sum(job.effort for job in jobs), 0.0
        self._shares: dict[str, float] = {}
        self._first_progress: tuple[float, float] | None = None
        self._printed = time.monotonic()
        self._console.print(f"Running {len(jobs)} {'fit' if len(jobs) == 1 else 'fits'}, {placement}.")
        self._bars.update(self._overall, description=self._status(), completed=0, visible=True)

    def advance(self, job: Job, share: float) -> None:
        if job.key not in self._running:
            self._running[job.key] = self._bars.add_task(f"  {job.name}", total=1)
        self._bars.update(self._running[job.key], completed=share)
        self._account(job, share)
        if share and not self._first_progress:
            # The rate is measured from here, as starting a worker takes seconds that do not recur.
            self._first_progress = time.monotonic(), self._spent
        if self._bars.disable and time.monotonic() - self._printed > SECONDS_BETWEEN_LOG_LINES:
            self._print(f"{self._spent / self._effort:.0%}")

    def end(self, job: Job, failure: Failure | None) -> None:
        if job.key in self._running:
            self._bars.remove_task(self._running.pop(job.key))
        self._ended += 1
        if failure:
            self._effort -= round((1 - self._shares.get(job.key, 0)) * job.effort)
            self._effort = max(self._effort, 1)
        self._account(job, self._shares.get(job.key, 0) if failure else 1)
        record = self._store.record(job.key)
        if failure or record is None:
            self._print(f"{job.name}: failed")
        elif record.outcome == "trained":
            self._print(f"{job.name}: validation Macro-F1 {record.validation_macro_f1:.3f}")
        else:
            self._print(f"{job.name}: {record.outcome}")
        self._bars.update(self._overall, visible=self._ended < self._jobs)

    def _account(self, job: Job, share: float) -> None:
        self._spent += (share - self._shares.get(job.key, 0)) * job.effort
        self._shares[job.key] = share
        self._bars.update(self._overall, description=self._status(), completed=self._spent / self._effort)

    def _status(self) -> str:
        status = f"{self._ended} of {self._jobs} done"
        if self._first_progress and self._ended < self._jobs:
            since, spent_then = self._first_progress
            if self._spent - spent_then > SHARE_BEFORE_ESTIMATING * self._effort:
                left = (self._effort - self._spent) / (self._spent - spent_then) * (time.monotonic() - since)
                return f"{status}, about {timedelta(seconds=round(max(left, 1)))} left"
        return status

    def _print(self, line: str) -> None:
        self._printed = time.monotonic()
        self._console.print(f"{line} ({self._status()})")
