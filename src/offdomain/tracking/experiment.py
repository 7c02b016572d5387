"""A study's MLflow experiment. Writing the same run twice changes nothing, so any write can be repeated."""

import math
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mlflow.entities import DatasetInput, Metric, Param, Run, RunTag

import offdomain
from offdomain.errors import OffdomainError
from offdomain.tracking.connection import (
    connect,
    database_file,
    opening,
    recording,
    tracking_uri,
    without_password,
)

KEY = "offdomain.key"
STATE = "offdomain.state"
FLAGS = ("current", "champion")


@dataclass(frozen=True)
class RunContent:
    name: str
    params: Mapping[str, object] = field(default_factory=dict)
    tags: Mapping[str, object] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)
    inputs: Sequence[DatasetInput] = ()
    artifacts: Sequence[Path] = ()
    """Files and folders."""


@dataclass
class _Known:
    """The little that is remembered of a run, so that memory stays flat over a large grid."""

    run_id: str
    kind: str
    state: str | None
    """What the run holds; None until it is written whole."""
    flags: dict[str, str]


class Experiment:
    def __init__(self, study: str) -> None:
        self.study = study
        self.uri = tracking_uri()
        self.shown_uri = without_password(self.uri)
        self._launcher = os.environ.get("MLFLOW_RUN_ID")
        self._runs: dict[str, _Known] = {}
        with opening(self.uri):
            self.client = connect(self.uri)
            self.id = self._find_or_create()
            for run_id in list(self._index_runs()):
                self.client.set_terminated(run_id, "KILLED")

    def run_id(self, key: str) -> str:
        return self._runs[key].run_id

    def holds(self, key: str, state: str) -> bool:
        return key in self._runs and self._runs[key].state == state

    def write(self, kind: str, key: str, state: str, content: RunContent) -> None:
        """Create or complete the run `key`. `state` stands for its content, and is written last."""
        with recording(self.uri):
            if key in self._runs:
                run = self.client.get_run(self.run_id(key))
            else:
                tags = {KEY: key, "kind": kind, "current": "true"}
                run = self.client.create_run(self.id, run_name=content.name, tags=tags)
                self._runs[key] = _Known(run.info.run_id, kind, None, {"current": "true"})
            run_id = run.info.run_id
            more_tags = {
                **content.tags,
                STATE: "",
                "offdomain.version": offdomain.__version__,
                "launcher_run": self._launcher,
            }
            self.client.log_batch(
                run_id,
                metrics=_changed_metrics(run.data.metrics, content),
                params=[Param(k, str(v)) for k, v in content.params.items() if k not in run.data.params],
                tags=[RunTag(k, str(v)) for k, v in more_tags.items() if v is not None],
                synchronous=True,
            )
            if content.inputs:
                self.client.log_inputs(run_id, content.inputs)
            for path in content.artifacts:
                self.client.log_artifact(run_id, str(path))
            self.client.set_terminated(run_id)
            self.client.set_tag(run_id, STATE, state, synchronous=True)
            self._runs[key].state = state

    def flag(self, kind: str, flag: str, keys: Collection[str]) -> bool:
        """Give `flag` to the runs `keys`, and take it from the rest of their kind. True if any changed."""
        changed = False
        with recording(self.uri):
            for key, known in self._runs.items():
                value = str(key in keys).lower()
                if known.kind == kind and known.flags.get(flag, "false") != value:
                    self.client.set_tag(known.run_id, flag, value, synchronous=True)
                    known.flags[flag], changed = value, True
        return changed

    def _find_or_create(self) -> str:
        found = self.client.get_experiment_by_name(self.study)
        if found is None:
            # Explicit, since a database that `mlflow ui` made defaults to a server's artifact store.
            database = database_file(self.uri)
            location = (database.parent / "mlruns" / self.study).as_uri() if database else None
            # Without this tag the UI opens on its pages for language-model traces.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return str(self.client.create_experiment(self.study, location, tags))
        if found.lifecycle_stage != "active":
            raise OffdomainError(
                f'The MLflow experiment "{self.study}" was deleted, but still holds its name. Run `mlflow '
                f"experiments restore -x {found.experiment_id}`, or `mlflow gc` to remove it for good."
            )
        return str(found.experiment_id)

    def _index_runs(self) -> Iterator[str]:
        """Remember our runs, and yield the ids of those that a killed command left open."""
        token = None
        while True:
            page = self.client.search_runs([self.id], max_results=100, page_token=token)
            for run in page:
                if KEY in run.data.tags:
                    self._remember(run)
                    if run.info.status == "RUNNING":
                        yield run.info.run_id
            if not (token := page.token):
                return

    def _remember(self, run: Run) -> None:
        tags = run.data.tags
        if tags[KEY] not in self._runs or tags.get(STATE):
            flags = {flag: tags[flag] for flag in FLAGS if flag in tags}
            self._runs[tags[KEY]] = _Known(run.info.run_id, tags.get("kind", ""), tags.get(STATE), flags)


def _changed_metrics(logged: Mapping[str, float], content: RunContent) -> list[Metric]:
    """MLflow cannot delete a metric, so one that no longer holds is overwritten with NaN."""
    now = int(time.time() * 1000)
    wanted = {key: math.nan for key in logged if key not in content.curves} | dict(content.metrics)
    changed = [
        Metric(key, value, now, 0)
        for key, value in wanted.items()
        if str(float(logged.get(key, math.nan))) != str(float(value))
    ]
    points = [
        Metric(key, value, now, epoch)
        for key, values in content.curves.items()
        if key not in logged
        for epoch, value in enumerate(values, start=1)
    ]
    return points + changed
