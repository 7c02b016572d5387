"""Fits and scoring on CPU against Hugging Face's Trainer, on the same rows, batch size and cores.

    python benchmarks/encoder_speed.py short mixed full

Trainer runs the seeds in turn on all the cores. offdomain runs one single-threaded process per core, each with
its own seed, as its grid does. `--also` adds other baselines, among them Trainer run the way offdomain is.
Imports and a first small fit are outside the clock; loading, tokenising, validating and saving are inside.

The rows come from OFFDOMAIN_DATA: LIAR's claims (short), GossipCop's articles (full), and its headlines with
an article for every third row (mixed). No text repeats, so no side gains from a cache.
"""

import argparse
import gzip
import json
import multiprocessing
import os
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from offdomain.models.families import FAMILIES
from offdomain.models.folders import shape_of
from offdomain.models.protocol import Examples, Settings
from offdomain.models.resolve import folder_of, resolve_model

SETTINGS = Settings(2e-5, 128, 16, 2, 2, 0.1, 0.01, class_weights=True, precision="float32")
TRAINING_ROWS = {"short": 320, "mixed": 128, "full": 96}
# Name: Trainer's padding, and whether each core has a process of its own.
BASELINES = {
    "trainer": ("dynamic", False),
    "trainer-full": ("full", False),
    "trainer-grouped": ("grouped", False),
    "trainer-per-core": ("dynamic", True),
}


def read_rows(kind):
    """Distinct texts with their labels, in a fixed random order."""
    data = Path(os.environ["OFFDOMAIN_DATA"])
    if kind == "short":
        lines = (data / "liar/train.tsv").read_text(encoding="utf-8").splitlines()
        fields = [line.split("\t") for line in lines]
        rows = {field[2]: field[1] in ("pants-fire", "false", "barely-true") for field in fields}
    else:
        with gzip.open(data / "fakenewsnet/gossipcop.jsonl.gz", "rt", encoding="utf-8") as file:
            records = map(json.loads, file)
            articles = {row["text"][:100]: row for row in records if len(row["text"] or "") > 1000}
        rows = {
            row["text" if kind == "full" or place % 3 == 0 else "title"]: row["label"] == "fake"
            for place, row in enumerate(articles.values())
        }
    pairs = list(rows.items())
    return (pairs[place] for place in np.random.default_rng(0).permutation(len(pairs)))


def take(rows, count):
    texts, labels = zip(*islice(rows, count), strict=True)
    return Examples(texts, np.array(labels, np.int8))


def ours(model, settings, _padding, seeds, train, validation, test, folder):
    """Yield once when the seeds are fitted and saved, and once more when each has scored the test rows."""
    classifiers = [
        FAMILIES["encoder"].fit(model, settings, seed, train, validation).classifier for seed in seeds
    ]
    for seed, classifier in zip(seeds, classifiers, strict=True):
        classifier.save(folder / str(seed))
    yield
    yield [classifier.logits(test.texts) for classifier in classifiers]


def theirs(model, settings, padding, seeds, train, validation, test, folder):
    from trainer_baseline import Baseline

    baseline = Baseline(folder_of(model), settings, padding)
    train, validation = baseline.tokenise(train), baseline.tokenise(validation)
    trainers = [baseline.fit(seed, train, validation, folder / str(seed)) for seed in seeds]
    yield
    test = baseline.tokenise(test)
    yield [baseline.logits(trainer, test) for trainer in trainers]


def work(side, model, settings, padding, seeds, threads, warm_up, parts, barrier):
    os.environ.update(OMP_NUM_THREADS=str(threads), RAYON_NUM_THREADS=str(threads))
    try:
        with tempfile.TemporaryDirectory() as folder:
            list(
                side(model, replace(settings, epochs=1), padding, [0], *[warm_up] * 3, Path(folder, "first"))
            )
            barrier.wait()
            for _ in side(model, settings, padding, seeds, *parts, Path(folder)):
                barrier.wait()
    except BaseException:
        barrier.abort()
        raise


def timed(target, argument_lists, stages):
    """Run a process for each list of arguments. The seconds between their meetings at a barrier."""
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(len(argument_lists) + 1)
    processes = [context.Process(target=target, args=(*arguments, barrier)) for arguments in argument_lists]
    for process in processes:
        process.start()
    moments = []
    for _ in range(stages + 1):
        barrier.wait()
        moments.append(time.perf_counter())
    for process in processes:
        process.join()
    return np.diff(moments)


def race(side, model, settings, padding, seeds, processes, threads, warm_up, parts):
    """Seconds to fit all the seeds, and seconds for each to score the test rows."""
    shares = [seeds[first::processes] for first in range(processes)]
    return timed(work, [(side, model, settings, padding, s, threads, warm_up, parts) for s in shares], 2)


def multiply(size, repeats, barrier):
    os.environ["OMP_NUM_THREADS"] = "1"
    import torch

    left, right, out = torch.randn(3, size, size)
    torch.mm(left, right, out=out)
    barrier.wait()
    for _ in range(repeats):
        torch.mm(left, right, out=out)
    barrier.wait()


def matrix_product_rate(cores, size=2048, repeats=12):
    """Float32 operations a second on large square matrices, with every core busy."""
    return cores * repeats * 2 * size**3 / timed(multiply, [(size, repeats)] * cores, 1)[0]


def token_counts(model, examples):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder_of(model) / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(SETTINGS.max_tokens)
    return np.array([len(encoding) for encoding in tokenizer.encode_batch(examples.texts)])


def operations(model, tokens):
    """Matrix-product operations that offdomain's forward pass executes. Work it avoids earns no credit."""
    shape = shape_of(folder_of(model))
    linear = 2 * shape.width * (4 * shape.width + 2 * shape.feed_forward)
    whole_layers = (shape.layers - 1) * (linear * tokens + 4 * shape.width * tokens**2)
    last_layer = linear + 4 * shape.width * shape.heads * tokens
    return float((whole_layers + last_layer).sum())


def compare(kind, model, cores, baselines, scale):
    rows, count = read_rows(kind), round(TRAINING_ROWS[kind] * scale)
    warm_up, *parts = (take(rows, size) for size in (12, count, max(16, count // 5), 2 * count))
    train, validation, test = (token_counts(model, part) for part in parts)
    seeds = list(range(cores))
    print(f"\n{kind}: {count} training rows of {train.mean():.0f} tokens, {len(test)} scored, {cores} seeds")
    fit, scoring = race(ours, model, SETTINGS, None, seeds, cores, 1, warm_up, parts)
    peak = matrix_product_rate(cores)
    fit_rate = cores * SETTINGS.epochs * (3 * operations(model, train) + operations(model, validation)) / fit
    scoring_rate = cores * operations(model, test) / scoring
    print(
        f"{'offdomain':17} fit {fit:6.1f} s          score {scoring:5.1f} s          "
        f"{fit_rate / peak:.0%} and {scoring_rate / peak:.0%} of {peak / 1e9:.0f} GFLOP/s"
    )
    for name in baselines:
        padding, per_core = BASELINES[name]
        processes, threads = (cores, 1) if per_core else (1, cores)
        slow = race(theirs, model, SETTINGS, padding, seeds, processes, threads, warm_up, parts)
        print(
            f"{name:17} fit {slow[0]:6.1f} s ({slow[0] / fit:.2f}x)  "
            f"score {slow[1]:5.1f} s ({slow[1] / scoring:.2f}x)",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="+", choices=TRAINING_ROWS)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--also", nargs="+", choices=list(BASELINES)[1:], default=[])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of rows")
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    model = resolve_model(options.model, Path.cwd())
    for kind in options.kinds:
        compare(kind, model, options.cores, ["trainer", *options.also], options.scale)


if __name__ == "__main__":
    main()
