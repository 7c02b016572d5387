"""How fast is an evaluation?

    python benchmarks/results_speed.py crossfit   # inside the bootstrap, against a scikit-learn loop
    python benchmarks/results_speed.py study      # a predictions file of 80 fits and a 38,770-row target
    python benchmarks/results_speed.py small      # 3 corpora of 300 rows, 2 models, 2 seeds

Predictions are generated, at the sizes of the study that docs/methods.md calls the misalignment paper.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from generated_predictions import cell, joined
from threshold_reference import crossfit_by_loop

from offdomain.analysis.resampling import DRAWS, Resamples, halves
from offdomain.analysis.thresholds import REPEATS, crossfit

POOL = "politifact+gossipcop"
TARGETS = {
    "politifact": (73, 0.34),
    "gossipcop": (1891, 0.2),
    "liar": (1283, 0.44),
    POOL: (1964, 0.21),
    "isot": (38_770, 0.46),
}
SCENARIOS = {
    ("politifact", "politifact"): {"gap": 2},
    ("politifact", "gossipcop"): {"gap": 0.55, "shift": 1.5},
    ("gossipcop", "gossipcop"): {"gap": 1.7, "shift": -0.5},
    ("gossipcop", "politifact"): {"gap": 0.4, "shift": -0.3},
    ("liar", "liar"): {"gap": 0.7},
    (POOL, POOL): {"gap": 1.7, "shift": -0.5},
    (POOL, "isot"): {"gap": 0.6, "shift": -0.8},
}
MODELS = (
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "google/electra-base-discriminator",
    "distilbert/distilroberta-base",
)


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def compare_crossfit(loop_draws):
    """Both do every repeat of every resample. The loop gets the first resamples only, and is scaled up."""
    for name in ("politifact", "gossipcop", "isot"):
        n, prior = TARGETS[name]
        rows = cell("source", name, n=n, prior=prior, gap=0.55, shift=1.5)
        labels, logits, units, random = (
            rows["label"].to_numpy(),
            rows["logit"].to_numpy(),
            np.arange(n),
            np.random.default_rng(0),
        )
        resamples, first_half = Resamples.draw(labels, units, random), halves(labels, units, random, REPEATS)
        ours, seconds = timed(crossfit, labels, logits, first_half, resamples)
        first = Resamples(units, resamples.counts[: loop_draws + 1])
        theirs, loop_seconds = timed(crossfit_by_loop, labels, logits, first_half, first)
        difference = np.abs(np.column_stack(list(ours.values()))[: len(theirs)] - theirs).max()
        assert difference < 1e-12, difference
        scaled = loop_seconds * (DRAWS + 1) / len(theirs)
        print(
            f"{n:6,} rows: {seconds:.2f} s; loop {scaled:.0f} s (from {len(theirs)} resamples); "
            f"{scaled / seconds:.0f}x; largest difference {difference:.0e}"
        )


def evaluate(predictions, keep):
    """The command, from its start to the written report."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "predictions.parquet")
        predictions.to_parquet(file)
        command = [
            sys.executable,
            "-m",
            "offdomain",
            "evaluate",
            "--predictions",
            file,
            "--out",
            keep or scratch,
        ]
        _, seconds = timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
    fits = len(predictions[["source", "model", "seed"]].drop_duplicates())
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{fits} fits, {len(predictions):,} predictions: {seconds:.1f} s, peak {peak:.0f} MiB")


def study():
    return joined(
        *(
            cell(
                source, target, model, seeds=range(5), n=TARGETS[target][0], prior=TARGETS[target][1], **shape
            )
            for (source, target), shape in SCENARIOS.items()
            for model in MODELS
        )
    )


def small():
    return joined(*(cell(s, t, m, seeds=(1, 2), n=45) for s in "abc" for t in "abc" for m in MODELS[:2]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["crossfit", "study", "small"])
    parser.add_argument(
        "--loop-draws", type=int, default=20, help=f"resamples given to the loop, up to {DRAWS}"
    )
    parser.add_argument("--keep", help="a folder for the report")
    options = parser.parse_args()
    if options.what == "crossfit":
        compare_crossfit(options.loop_draws)
    else:
        evaluate(study() if options.what == "study" else small(), options.keep)
