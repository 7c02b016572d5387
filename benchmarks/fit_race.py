"""Times the same fits and scorings by offdomain and by Trainer, each in processes of its own.

Imports and a first small fit are outside the clock. Loading, tokenising, validating and saving are inside.
"""

import multiprocessing
import os
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Examples, Model, Settings
from offdomain.models.resolve import folder_of


@dataclass(frozen=True)
class Work:
    model: Model
    settings: Settings
    seeds: range
    warm_up: Examples
    train: Examples
    validation: Examples
    test: Examples


@dataclass(frozen=True)
class Runner:
    """`padding` names a Trainer baseline; None is offdomain."""

    padding: str | None
    processes: int
    threads: int
    graphs: bool = False


def race(runner, work):
    """Seconds to fit and save every seed, then seconds for each to score the test rows."""
    shares = (work.seeds[first :: runner.processes] for first in range(runner.processes))
    return timed(_run, [(runner, replace(work, seeds=seeds)) for seeds in shares], stages=2)


def timed(target, argument_lists, stages):
    """Run `target` in a process for each list of arguments. The seconds between their common yields."""
    # Forking saves each process the imports, but CUDA does not survive it.
    context = multiprocessing.get_context(
        "forkserver" if os.getenv("CUDA_VISIBLE_DEVICES") == "" else "spawn"
    )
    context.set_forkserver_preload(["transformers.trainer", "offdomain.models.encoder"])
    barrier = context.Barrier(len(argument_lists) + 1)
    processes = [context.Process(target=_meet, args=(barrier, target, each)) for each in argument_lists]
    for process in processes:
        process.start()
    moments = []
    for _ in range(stages + 1):
        barrier.wait()
        moments.append(time.perf_counter())
    for process in processes:
        process.join()
    return np.diff(moments)


def _meet(barrier, target, arguments):
    try:
        for _ in target(*arguments):
            barrier.wait()
    except BaseException:
        barrier.abort()
        raise


def _run(runner, work):
    import torch

    torch.set_num_threads(runner.threads)
    os.environ.update(RAYON_NUM_THREADS=str(runner.threads), OFFDOMAIN_CUDA_GRAPHS=str(int(runner.graphs)))
    side = _trainer if runner.padding else _offdomain
    first = Work(work.model, replace(work.settings, epochs=1), range(1), *[work.warm_up] * 4)
    with tempfile.TemporaryDirectory() as folder:
        list(side(runner, first, Path(folder, "first")))
        yield
        yield from side(runner, work, Path(folder))


def _offdomain(runner, work, folder):
    classifiers = []
    for seed in work.seeds:
        trained = FAMILIES["encoder"].fit(work.model, work.settings, seed, work.train, work.validation)
        trained.classifier.save(folder / str(seed))
        classifiers.append(trained.classifier)
    yield
    yield [classifier.logits(work.test.texts) for classifier in classifiers]


def _trainer(runner, work, folder):
    from trainer_baseline import Baseline

    baseline = Baseline(folder_of(work.model), work.settings, runner.padding)
    train, validation = baseline.tokenise(work.train), baseline.tokenise(work.validation)
    trainers = [baseline.fit(seed, train, validation, folder / str(seed)) for seed in work.seeds]
    yield
    test = baseline.tokenise(work.test)
    yield [baseline.logits(trainer, test) for trainer in trainers]
