"""Small generated studies, and the real commands that run them."""

import csv
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
SHARED_WORDS = [f"{a}{b}{c}" for a in "bdgkmp" for b in ("an", "el", "or", "ui") for c in "nrst"]
CUES = {"real": ("officials", "report", "budget"), "fake": ("shocking", "secret", "hoax")}
BUDGET = {"learning_rate": 0.003, "max_tokens": 32, "epochs": 3}


def write_corpus(file, seed, rows=120, labels=("real", "fake")):
    """Texts of random words, most with a cue of their class."""
    rng = random.Random(seed)
    with file.open("w", newline="") as handle:
        writer = csv.writer(handle)
        writer.writerow(["text", "label"])
        for number in range(rows):
            label = labels[number % len(labels)]
            cues = CUES[label if rng.random() < 0.85 else rng.choice(list(CUES))]
            words = rng.sample(SHARED_WORDS, rng.randint(8, 20)) + rng.choices(cues, k=3)
            rng.shuffle(words)
            writer.writerow([" ".join(words), label])


def write_study(folder, corpora=("north", "south"), encoder=None, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    for name in corpora:
        write_corpus(folder / f"{name}.csv", seed=name)
    entry = {"text": "text", "label": "label", "positive": "fake"}
    study = {
        "corpora": {name: {"path": f"{name}.csv", **entry} for name in corpora},
        "models": ["tfidf-logistic", *([str(encoder)] if encoder else [])],
        "seeds": [1],
        "budget": BUDGET,
    }
    (folder / "study.yaml").write_text(json.dumps(study | settings))
    return folder


def edit_study(folder, **settings):
    file = folder / "study.yaml"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def environment(**more):
    inherited = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    return inherited | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | more


def start(folder, *arguments, prefix=(), **variables):
    """Start a command on the study, in a process group of its own, as a shell would."""
    return subprocess.Popen(
        [*prefix, sys.executable, "-m", "offdomain", arguments[0], str(folder), *arguments[1:]],
        cwd=folder.parent,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A test run in the background would pass on that Ctrl-C is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, status=0):
    try:
        output, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, output
    assert "Traceback (most recent call last)" not in output, output
    return output


def offdomain(folder, *arguments, status=0, **options):
    return finish(start(folder, *arguments, **options), status)


def wait_for(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def stored_fits(folder):
    """Each finished fit's key, with the time it was written."""
    files = (folder / "out").glob("fits/[!.]*/fit.json")
    return {file.parent.name: file.stat().st_mtime_ns for file in files}


def stored_logits(folder):
    return {file.name: file.read_bytes() for file in (folder / "out").glob("scorings/[!.]*.npy")}


def client_of(folder):
    from mlflow import MlflowClient

    return MlflowClient(f"sqlite:///{folder.parent / 'mlflow.db'}")


def runs_of(client, study, kind="fit"):
    experiment = client.get_experiment_by_name(study.name)
    return client.search_runs([experiment.experiment_id], f"tags.kind = '{kind}'")


def versions_of(client):
    return sorted((version.name, int(version.version)) for version in client.search_model_versions())


def busy_worker(process):
    for child in descendants(process):
        with suppress(psutil.NoSuchProcess):
            if " ".join(child.cmdline()).startswith("ray::ImplicitFunc.train"):
                return child
    return None
