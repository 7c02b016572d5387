"""The live display of a running grid."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from offdomain.grid.placement import Placement
from offdomain.grid.store import Store
from offdomain.grid.watch import Failure, Task

SECONDS_BETWEEN_LOG_LINES = 30
SHARE_BEFORE_ESTIMATING = 0.02


class GridProgress:
    """Bars on a terminal. In a log, a line per finished fit and one every half minute."""

    def __init__(self, store: Store, noun: str = "fit") -> None:
        self._store, self._noun = store, noun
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

    def begin(self, tasks: Sequence[Task], placement: Placement) -> None:
        self._tasks, self._ended = len(tasks), 0
        self._effort, self._spent = sum(task.effort for task in tasks), 0.0
        self._shares: dict[str, float] = {}
        self._first_progress: tuple[float, float] | None = None
        self._printed = time.monotonic()
        self._console.print(f"Running {len(tasks)} {self._noun}{'s' * (len(tasks) > 1)}, {placement}.")
        self._bars.update(self._overall, description=self._status(), completed=0, visible=True)

    def advance(self, task: Task, share: float) -> None:
        if task.key not in self._running:
            self._running[task.key] = self._bars.add_task(f"  {task.name}", total=1)
        self._bars.update(self._running[task.key], completed=share)
        self._account(task, share)
        if share and not self._first_progress:
            # The rate is measured from here, as starting a worker takes seconds that do not recur.
            self._first_progress = time.monotonic(), self._spent
        if self._bars.disable and time.monotonic() - self._printed > SECONDS_BETWEEN_LOG_LINES:
            self._print(f"{self._spent / self._effort:.0%}")

    def end(self, task: Task, failure: Failure | None) -> None:
        if task.key in self._running:
            self._bars.remove_task(self._running.pop(task.key))
        self._ended += 1
        if failure:
            self._effort -= round((1 - self._shares.get(task.key, 0)) * task.effort)
            self._effort = max(self._effort, 1)
        self._account(task, self._shares.get(task.key, 0) if failure else 1)
        self._print(f"{task.name}: {'failed' if failure else task.result(self._store)}")
        self._bars.update(self._overall, visible=self._ended < self._tasks)

    def _account(self, task: Task, share: float) -> None:
        self._spent += (share - self._shares.get(task.key, 0)) * task.effort
        self._shares[task.key] = share
        self._bars.update(self._overall, description=self._status(), completed=self._spent / self._effort)

    def _status(self) -> str:
        status = f"{self._ended} of {self._tasks} done"
        if self._first_progress and self._ended < self._tasks:
            since, spent_then = self._first_progress
            if self._spent - spent_then > SHARE_BEFORE_ESTIMATING * self._effort:
                left = (self._effort - self._spent) / (self._spent - spent_then) * (time.monotonic() - since)
                return f"{status}, about {timedelta(seconds=round(max(left, 1)))} left"
        return status

    def _print(self, line: str) -> None:
        self._printed = time.monotonic()
        self._console.print(f"{line} ({self._status()})")
