"""The Ray behind one command. An embedded one starts only when there is work for it."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from offdomain.errors import OffdomainError
from offdomain.grid.placement import Gpu, Node, Placement, place, visible_gpus
from offdomain.grid.plan import Fit
from offdomain.grid.watch import Task, Watcher
from offdomain.models.families import ENCODER
from offdomain.models.resolve import memory_needed
from offdomain.stages.planning import resolve_models
from offdomain.stages.project import Project


class Workers(ExitStack):
    """On the cluster at `address`, or on this machine; at most `limit` at once."""

    def __init__(self, project: Project, address: str | None, limit: int | None) -> None:
        super().__init__()
        if limit is not None and limit < 1:
            raise OffdomainError(f"workers must be at least 1, but is {limit}.")
        self._project, self._address, self._limit = project, address, limit
        self._nodes: list[Node] = []

    def gpus(self) -> Sequence[Gpu]:
        if not self._address:
            return visible_gpus()
        return [gpu for node in self._start(with_gpus=True) for gpu in node.gpus]

    def run(self, tasks: Sequence[Task], planned: Sequence[Fit], watcher: Watcher) -> None:
        """Workers are sized for `planned`, the study's whole list of fits."""
        from offdomain.grid import schedule

        encoders = [fit for fit in planned if fit.model.family == ENCODER]
        nodes = self._start(with_gpus=bool(encoders))
        memory = max(memory_needed(*kind) for kind in {(fit.model, fit.settings) for fit in planned})
        count = len({fit.key for fit in encoders or planned})
        usable = nodes if encoders else [replace(node, gpus=()) for node in nodes]
        best = place(usable, min(count, self._limit or count), memory)
        placement = Placement(
            best.threads, best.gpu_share, min(best.workers, self._limit or len(tasks), len(tasks))
        )
        schedule.run_tasks(tasks, self._project.store, placement, watcher)

    def _start(self, with_gpus: bool) -> list[Node]:
        from offdomain.grid import schedule

        if not self._nodes and self._address:
            locations = [Path(model.location) for model in resolve_models(self._project).values()]
            self.enter_context(schedule.running_ray(self._address, gpus=0))
            # A fresh name, so that a node's own copy of the study does not pass for shared storage.
            shared = [self._project.store.new_scratch(), *filter(Path.is_absolute, locations)]
            self._nodes = schedule.cluster_nodes(shared)
        elif not self._nodes:
            self.enter_context(schedule.running_ray(None, len(visible_gpus()) if with_gpus else 0))
            self._nodes = schedule.embedded_nodes()
        return self._nodes
