"""Fits and scoring on CPU against Hugging Face's Trainer, on the same rows, batch size and cores.

    python benchmarks/encoder_speed.py short mixed full

Trainer runs the seeds in turn on all the cores. offdomain runs one single-threaded process per core, each
with its own seed, as its grid does. `--also` adds baselines, among them Trainer run the way offdomain is.
Trainer groups by length within a quarter of the training rows, so `trainer-grouped` needs several hundred.

The rows come from OFFDOMAIN_DATA: LIAR's claims (short), GossipCop's articles (full), and its headlines with
an article for every third row (mixed). No text repeats, so no side gains from a cache.
"""

import argparse
import gzip
import json
import os
from itertools import islice
from pathlib import Path

import numpy as np
from fit_race import Runner, Work, race, timed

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


def multiply(size, repeats):
    import torch

    torch.set_num_threads(1)
    left, right, out = torch.randn(3, size, size)
    yield torch.mm(left, right, out=out)
    yield [torch.mm(left, right, out=out) for _ in range(repeats)]


def matrix_product_rate(cores, size=2048, repeats=8):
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
    warm_up, *parts = (take(rows, size) for size in (16, count, max(16, count // 5), 2 * count))
    train, validation, test = (token_counts(model, part) for part in parts)
    work = Work(model, SETTINGS, range(cores), warm_up, *parts)
    print(f"\n{kind}: {count} training rows of {train.mean():.0f} tokens, {len(test)} scored, {cores} seeds")
    peak = matrix_product_rate(cores)
    fit, scoring = race(Runner(None, cores, 1), work)
    peak = max(peak, matrix_product_rate(cores))
    fit_rate = cores * SETTINGS.epochs * (3 * operations(model, train) + operations(model, validation)) / fit
    scoring_rate = cores * operations(model, test) / scoring
    print(
        f"{'offdomain':17} fit {fit:6.1f} s          score {scoring:5.1f} s          "
        f"{fit_rate / peak:.0%} and {scoring_rate / peak:.0%} of {peak / 1e9:.0f} GFLOP/s"
    )
    for name in baselines:
        padding, per_core = BASELINES[name]
        slow = race(Runner(padding, cores, 1) if per_core else Runner(padding, 1, cores), work)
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
