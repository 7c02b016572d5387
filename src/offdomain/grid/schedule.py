"""Ray: start or join it, and run a fixed list of tasks on Tune. No searcher, no early stopping, no retry."""

import gc
import logging
import os
import socket
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray._common.utils import get_system_memory
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from threadpoolctl import threadpool_limits

from offdomain.errors import OffdomainError, UnfinishedError
from offdomain.grid.placement import Node, Placement, visible_gpus
from offdomain.grid.reaper import reaped_folder
from offdomain.grid.store import Store
from offdomain.grid.watch import WORKER_DIED, Failure, Task, Watcher, explain
from offdomain.host import PACKAGE, SWITCHES

SECONDS_BETWEEN_REPORTS = 1.0
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")

_TUNE_SETTINGS = {
    # Tune's own handler would swallow Ctrl-C and return as if all were well.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # The store and MLflow are the record; Tune's snapshots and logs would grow with every fit.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    # The newer output engine prints even at verbosity 0.
    "RAY_AIR_NEW_OUTPUT": "0",
}


@contextmanager
def running_ray(address: str | None, gpus: int) -> Iterator[None]:
    """Join the cluster at `address`, or run a Ray of our own on loopback with this machine's `gpus`."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _TUNE_SETTINGS))
        # A worker that inherits the launcher's run could finish it.
        os.environ.pop("MLFLOW_RUN_ID", None)
        # Tune logs each failed fit with a long traceback; the watcher names them instead.
        stack.enter_context(patch.object(logging.getLogger("ray.tune"), "level", logging.CRITICAL))
        if ray.is_initialized():
            raise OffdomainError(
                "This process is already connected to Ray. Call ray.shutdown() first, and pass "
                "ray_address to train on a cluster."
            )
        options = _cluster_options(address) if address else _embedded_options(stack, gpus)
        stack.callback(ray.shutdown, wait_for_processes=True)
        # Tune's garbage refers to Ray's objects. If another thread collects it while Ray is shutting down,
        # Ray ends this whole process.
        stack.callback(gc.collect)
        try:
            # Ray puts the current folder first on the workers' import path, where a user's datasets.py or
            # tokenizers.py would be run in place of the library.
            with chdir(os.sep):
                ray.init(logging_level=logging.CRITICAL, log_to_driver=False, **options)
        except (ConnectionError, RuntimeError) as error:
            raise OffdomainError(f"Ray did not start at {options['address']}: {error}") from error
        yield


def _embedded_options(stack: ExitStack, gpus: int) -> dict[str, Any]:
    # These two give loopback binds.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # The API server would ask the cloud metadata services. The monitors would only slow the start.
    for service in ("api_server", "monitor", "log_monitor"):
        stack.enter_context(patch(f"ray._private.node.Node.start_{service}", lambda *_, **__: None))
    # Ray's default of 15 lets any other busy process starve the fits.
    os.environ.setdefault("RAY_worker_niceness", "0")
    # Under `mlflow run` the package is not installed.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.getenv("PYTHONPATH")]))
    return {
        "address": "local",
        "include_dashboard": False,
        "num_gpus": gpus,
        "object_store_memory": 100_000_000,
        "_temp_dir": stack.enter_context(reaped_folder()),
    }


def _cluster_options(address: str) -> dict[str, Any]:
    if address != "auto":
        host, _, port = address.rpartition(":")
        if "://" in address or not host or not port.isdigit():
            raise OffdomainError(f'The Ray address "{address}" must be the head\'s HOST:PORT, or "auto".')
        try:
            # Ray itself would retry for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise OffdomainError(f"No Ray cluster answers at {address}: {error}") from error
    return {"address": address, "runtime_env": {"py_modules": [str(PACKAGE)], "env_vars": SWITCHES}}


def describe_node(resources: dict[str, float], shared: Sequence[Path] = ()) -> Node:
    """This machine, as far as Ray may use it."""
    for path in shared:
        if not path.exists():
            raise OffdomainError(
                f"The Ray node {socket.gethostname()} cannot see {path}. Every node needs the study's "
                "folder and any model folders on shared storage, under the same path."
            )
    gpus = int(resources.get("GPU", 0))
    return Node(int(resources["CPU"]), get_system_memory(), visible_gpus()[:gpus] if gpus else ())


def embedded_nodes() -> list[Node]:
    return [describe_node(ray.cluster_resources())]


def cluster_nodes(shared: Sequence[Path]) -> list[Node]:
    """Ask each node that has CPUs what it has, and whether it sees the `shared` paths."""
    answers = [
        ray.remote(describe_node)
        .options(num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False))
        .remote(node["Resources"], shared)
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    ]
    if not answers:
        raise OffdomainError("The Ray cluster has no node with a CPU. Start its workers first.")
    try:
        return list(ray.get(answers))
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        raise OffdomainError(f"A node of the Ray cluster cannot run offdomain: {cause}") from error


def run_tasks(tasks: Sequence[Task], store: Store, placement: Placement, watcher: Watcher) -> None:
    """Failed tasks raise nothing here: they go to `watcher`, and the store says what was finished."""
    watcher.begin(tasks, placement)
    trial = partial(_trial, store=store, placement=placement)
    resources = {"cpu": placement.threads, "gpu": placement.gpu_share}
    relay = _Relay(watcher)
    tuner = tune.Tuner(
        tune.with_resources(lambda config: trial(config["task"]), resources),
        param_space={"task": tune.grid_search(list(tasks))},
        tune_config=tune.TuneConfig(
            reuse_actors=True,
            max_concurrent_trials=placement.workers,
            trial_dirname_creator=lambda trial: str(trial.trial_id),
        ),
        run_config=tune.RunConfig(storage_path=str(store.new_scratch()), verbose=0, callbacks=[relay]),
    )
    try:
        tuner.fit()
    except Exception as error:
        # On a full disk Tune cannot read back its own summary, which nothing here needs.
        if relay.ended < len(tasks):
            raise UnfinishedError(
                f"Ray stopped early: {explain(error)}\nThe same command does what is left."
            ) from error


def _trial(task: Task, store: Store, placement: Placement) -> None:
    # Set before torch is imported. An inherited value would otherwise win over Ray's.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(placement.threads)))
    # Threads that spin while they wait slow a fit many times over on a shared machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if not placement.gpu_share:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    reported = 0.0

    def report(share: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            tune.report({"share": share})
            reported = time.monotonic()

    try:
        report(0.0)
        with threadpool_limits(placement.threads):
            task.run(store, placement.threads, report)
    except Exception as error:
        tune.report({"failure": explain(error), "traceback": traceback.format_exc()})
        if placement.gpu_share:
            # Raising retires the worker, since a CUDA error spoils the whole process.
            raise


class _Relay(tune.Callback):  # type: ignore[misc]
    """Passes Tune's events to a watcher."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.ended = 0
        self.failures: dict[str, Failure] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # Tune pickles its callbacks for a restore that we never ask for, and a watcher holds threads.
        return tune.Callback, ()

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        task = trial.config["task"]
        if "failure" in result:
            self.failures[task.key] = Failure(result["failure"], result["traceback"])
        elif "share" in result:
            self.watcher.advance(task, result["share"])

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self._end(trial.config["task"], None)

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        self._end(trial.config["task"], Failure(WORKER_DIED, str(trial.get_error())))

    def _end(self, task: Task, unreported: Failure | None) -> None:
        self.ended += 1
        self.watcher.end(task, self.failures.pop(task.key, unreported))
