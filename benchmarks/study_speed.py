"""A whole study against Hugging Face's Trainer, each timed as one command from start to exit.

    python benchmarks/study_speed.py short --rows 2400

offdomain's time includes the audit, starting Ray, creating the MLflow database, logging every fit, and
registering and trying the champion. Trainer's script gets the audited rows and does none of that. Both train
the same seeds for the same epochs, keep the best epoch and score the test rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
from encoder_speed import SETTINGS, read_rows, take
from scratch_study import command, write_study

from offdomain.models.protocol import Examples
from offdomain.models.resolve import folder_of, resolve_model

BUDGET = replace(SETTINGS, epochs=3, patience=3)


def run_trainer(options):
    from trainer_baseline import Baseline

    rows = pd.read_parquet(options.trainer / "out/audit/rows.parquet")
    parts = [rows[rows["split"] == split] for split in ("train", "validation", "test")]
    baseline = Baseline(folder_of(resolve_model(options.model, Path.cwd())), BUDGET)
    train, validation, test = (baseline.tokenise(Examples(p["text"], p["label"].to_numpy())) for p in parts)
    for seed in range(options.seeds):
        trainer = baseline.fit(seed, train, validation, options.trainer / f"trainer-{seed}")
        baseline.logits(trainer, test)
        print(f"Trainer, seed {seed}: validation Macro-F1 {trainer.state.best_metric:.3f}", flush=True)


def seconds_of(arguments, folder):
    started = time.perf_counter()
    subprocess.run(arguments, cwd=folder, check=True)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=["short", "mixed", "full"])
    parser.add_argument("--rows", type=int, default=2400)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--trainer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    if options.trainer:
        return run_trainer(options)
    resolve_model(options.model, Path.cwd())
    with tempfile.TemporaryDirectory() as home:
        examples = take(read_rows(options.kind), options.rows)
        settings = {"models": [options.model], "seeds": list(range(options.seeds)), "budget": asdict(BUDGET)}
        study = write_study(Path(home), examples.texts, examples.labels, **settings)
        ours = seconds_of(command("train", study), home)
        theirs = seconds_of(
            [sys.executable, Path(__file__).resolve(), *sys.argv[1:], "--trainer", study], home
        )
    print(f"{options.kind}, {options.rows} rows, {options.seeds} seeds")
    print(f"offdomain {ours:.0f} s, Trainer {theirs:.0f} s: {theirs / ours:.2f}x")
    return None


if __name__ == "__main__":
    main()
