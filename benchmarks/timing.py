"""Wall time and peak memory of every command, from start to exit, as a Markdown table.

    python benchmarks/timing.py [--rows 200 50000] [--through CLI Python "mlflow run"]

The input is two generated corpora of so many rows each, about 40 words a text, 2% of them copies. The study
trains tfidf-logistic with one seed on the first and tests on both. Each way in gets a fresh study and MLflow
database, so `audit` includes creating that. `predict` and `adapt` read the whole second corpus, and `serve`
is timed until it answers. In Python, `evaluate --predictions` makes the tables but writes no report.

Memory is the largest sampled sum of resident memory over the process tree. Pages that Ray's processes share
count once for each, so it is an upper bound.
"""

import argparse
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import psutil

from offdomain.host import stay_on_this_host

ROOT = Path(__file__).resolve().parent.parent
WAYS = CLI, PYTHON, MLFLOW = "CLI", "Python", "mlflow run"
MODEL = "study/out/champions/north"
DETECTOR = f"from offdomain import Detector; Detector.load('{MODEL}')"
PREDICTIONS = "study/out/results/predictions.parquet"
VOCABULARY = 30_000
COPIES = 0.02


def study_stage(name, entry_point=False):
    ways = {CLI: f"{name} study", PYTHON: f"from offdomain import Study; Study.load('study').{name}()"}
    return ways | ({MLFLOW: name} if entry_point else {})


# In the order of running: the CLI's arguments, a Python statement and an entry point.
COMMANDS = {
    "--help": {CLI: "--help"},
    "init": {CLI: "init first north.csv south.csv"},
    "audit": study_stage("audit", entry_point=True),
    "plan": study_stage("plan"),
    "train": study_stage("train", entry_point=True),
    "evaluate": study_stage("evaluate", entry_point=True),
    "evaluate --predictions": {
        CLI: f"evaluate --predictions {PREDICTIONS} --out report",
        PYTHON: "from pathlib import Path; from offdomain.results.analyse import analyse; "
        "from offdomain.results.predictions_file import read_predictions; "
        f"analyse(read_predictions(Path('{PREDICTIONS}')))",
    },
    "prune": study_stage("prune"),
    "predict": {
        CLI: f"predict {MODEL} south.csv --out called.csv",
        PYTHON: f"{DETECTOR}.predict_file('south.csv', 'called.csv')",
    },
    "adapt --sample": {
        CLI: f"adapt {MODEL} south.csv --sample sample.csv",
        PYTHON: f"{DETECTOR}.sample('south.csv').to_csv('sample.csv', index=False)",
    },
    "adapt --labels": {
        CLI: f"adapt {MODEL} south.csv --labels sample.csv --out adapted",
        PYTHON: f"{DETECTOR}.adapt('south.csv', 'sample.csv', out='adapted')",
    },
    "serve": {CLI: f"serve {MODEL} --port {{port}}"},
}


def corpus(rows, seed):
    """Zipf-distributed words. Each class leans on a band of them, and each corpus on a band of its own."""
    spelling, random = np.random.default_rng(0), np.random.default_rng(seed)
    letters = spelling.choice(list("etaoinshrdlucmfwyp"), (VOCABULARY, 9))
    words = np.array(["".join(word[: spelling.integers(2, 10)]) for word in letters], dtype=object)
    weights = 1 / (np.arange(VOCABULARY) + 10)
    labels, lengths = random.integers(2, size=rows), random.integers(10, 71, size=rows)
    picks = random.choice(VOCABULARY, lengths.sum(), p=weights / weights.sum())
    band = random.choice(3, len(picks), p=[0.85, 0.05, 0.1])
    start = np.where(band == 1, 100 + 20 * labels.repeat(lengths), 200 + 20 * seed)
    picks = np.where(band == 0, picks, start + picks % 20)
    texts = [" ".join(text).capitalize() + "." for text in np.split(words[picks], lengths.cumsum()[:-1])]
    table = pd.DataFrame({"text": texts, "label": np.where(labels, "fake", "real")})
    copies = table.head(int(rows * COPIES))
    copies = copies.assign(text=copies["text"] + random.choice(["", " More."], len(copies)))
    return pd.concat([table.head(rows - len(copies)), copies], ignore_index=True)


def write_inputs(home, corpora):
    (home / "study").mkdir()
    for name, table in corpora.items():
        table.to_csv(home / f"{name}.csv", index=False)
    entries = {name: {"path": f"../{name}.csv", "positive": "fake"} for name in corpora}
    study = {"corpora": entries, "train": {"north": ["south"]}, "models": ["tfidf-logistic"], "seeds": [1]}
    (home / "study/study.yaml").write_text(json.dumps(study))


def label_sample(file, pool):
    sample = pd.read_csv(file)
    sample["label"] = sample["text"].map(dict(zip(pool["text"], pool["label"], strict=True)))
    sample.to_csv(file, index=False)


def arguments_of(way, command):
    scripts = Path(sys.executable).parent
    if way == MLFLOW:
        return [scripts / "mlflow", "run", ROOT, "-e", command, "-P", "study=study", "--env-manager", "local"]
    return [scripts / "offdomain", *shlex.split(command)] if way == CLI else [sys.executable, "-c", command]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def watch_memory(pid, samples, stop):
    """Often at first, since some commands are over in a tenth of a second."""
    while not stop.wait(0.01 if len(samples) < 30 else 0.1):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            samples.append(sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))


def measure(arguments, home, port=None):
    """Seconds and peak bytes until the command ends or, given a `port`, until it answers there."""
    variables = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    samples, stop = [], threading.Event()
    with (home / "log").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=home, env=variables, stdout=log, stderr=log)
        threading.Thread(target=watch_memory, args=(process.pid, samples, stop), daemon=True).start()
        while port and process.poll() is None and not answers(port):
            time.sleep(0.02)
        failed = process.poll() is not None if port else process.wait()
        seconds = time.perf_counter() - started
        stop.set()
        if port and not failed:
            process.terminate()
            process.wait()
    if failed:
        sys.exit(f"{shlex.join(map(str, arguments))} failed:\n{(home / 'log').read_text()}")
    return seconds, max(samples)


def time_commands(way, corpora):
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        home, port = Path(folder), free_port()
        write_inputs(home, corpora)
        for name, ways in COMMANDS.items():
            if way in ways:
                if name == "adapt --labels":
                    label_sample(home / "sample.csv", corpora["south"])
                arguments = arguments_of(way, ways[way].format(port=port))
                seconds, peak = measure(arguments, home, port if name == "serve" else None)
                cells[name] = f"{seconds:.{2 if seconds < 1 else 1}f} s, {peak / 1e6:,.0f} MB"
                print(f"{len(corpora['north']):,} rows, {way}, {name}: {cells[name]}", file=sys.stderr)
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 50_000], help="of each corpus")
    parser.add_argument("--through", nargs="+", choices=WAYS, default=WAYS)
    options = parser.parse_args()
    stay_on_this_host()
    columns = {}
    for rows in options.rows:
        corpora = {"north": corpus(rows, seed=1), "south": corpus(rows, seed=2)}
        columns |= {f"{way}, 2 × {rows:,}": time_commands(way, corpora) for way in options.through}
    print("| Command |", " | ".join(columns), "|")
    print("|---|" + "--:|" * len(columns))
    for name in COMMANDS:
        print(f"| `{name}` |", " | ".join(cells.get(name, "") for cells in columns.values()), "|")


if __name__ == "__main__":
    main()
