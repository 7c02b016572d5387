"""`offdomain predict` beside `transformers.pipeline` with batching: the same weights, texts and cores.

    python benchmarks/predict_speed.py mixed --rows 1200

offdomain's time is from CSV file to CSV file, cleaning included. The pipeline is handed the texts cleaned and
in memory. It runs at each `--batch-sizes`, and once more on texts sorted by length, which it does not do
itself. Loading and a first small batch are outside the clock. The rows are those of encoder_speed.py.
"""

import argparse
import os
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from encoder_speed import SETTINGS, TRAINING_ROWS, read_rows, take
from scipy.special import logit
from transformers import pipeline

from offdomain.checkpoint import Checkpoint
from offdomain.files import folder_digest
from offdomain.manifest import Calibration, Manifest, Reference
from offdomain.models.families import ENCODER, FAMILIES
from offdomain.models.pretrained import quietly
from offdomain.models.resolve import resolve_model
from offdomain.serving.batch import predict_file
from offdomain.text.cleaner import Cleaner


def trained_checkpoint(model, settings, rows, folder):
    """A short fit. Its threshold is the median score, so that the verdicts are as easy to flip as can be."""
    trained = FAMILIES[ENCODER].fit(model, replace(settings, epochs=1), 1, take(rows, 32), take(rows, 32))
    trained.classifier.save(folder / "weights")
    manifest = Manifest(
        family=ENCODER,
        weights=folder_digest(folder / "weights"),
        settings=asdict(settings),
        cleaner=Cleaner(),
        classes=("real", "fake"),
        threshold=float(np.median(trained.validation_logits)),
        calibration=Calibration(1.0, 0.0),
        reference=Reference.of(trained.validation_logits),
        source_positive_share=0.5,
        text_columns=("text",),
        origin={},
    )
    return Checkpoint.write(folder / "checkpoint", manifest, folder / "weights")


def ours(checkpoint, texts, folder):
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv(folder / "in.csv", index=False)
    started = time.perf_counter()
    predict_file(checkpoint, folder / "in.csv", folder / "out.csv")
    return time.perf_counter() - started, pd.read_csv(folder / "out.csv")


def peer(classify, cleaned, batch_size, by_length=False):
    order = np.argsort([len(text) for text in cleaned]) if by_length else np.arange(len(cleaned))
    started = time.perf_counter()
    answers = classify([cleaned[row] for row in order], batch_size=batch_size, truncation=True)
    seconds = time.perf_counter() - started
    logits = [logit(answer["score"]) * (1 if answer["label"] == "positive" else -1) for answer in answers]
    return seconds, np.array(logits)[np.argsort(order)]


def compare(kind, model, options, folder):
    rows = read_rows(kind)
    checkpoint = trained_checkpoint(model, replace(SETTINGS, max_tokens=options.max_tokens), rows, folder)
    with quietly():
        classify = pipeline("text-classification", str(checkpoint.folder), device="cpu")
    warm_up, test = take(rows, 16), take(rows, options.rows)
    ours(checkpoint, warm_up.texts, folder)
    peer(classify, warm_up.texts, 8)

    seconds, table = ours(checkpoint, test.texts, folder)
    judged = table.dropna(subset="prediction")
    cleaned = [checkpoint.manifest.cleaner(test.texts[row]) for row in judged["id"]]
    is_fake = (judged["prediction"] == "fake").to_numpy()
    print(
        f"\n{kind}: {len(table)} texts, {np.mean([len(text) for text in test.texts]):.0f} characters on "
        f"average, {is_fake.mean():.0%} called fake, {torch.get_num_threads()} threads"
    )
    print(f"{'offdomain':28} {seconds:6.2f} s  {len(table) / seconds:5.0f} texts/s")
    runs = [(size, False) for size in options.batch_sizes] + [(options.batch_sizes[0], True)]
    for size, by_length in runs:
        its_seconds, logits = peer(classify, cleaned, size, by_length)
        equal = ((logits > checkpoint.manifest.threshold) == is_fake).sum()
        print(
            f"{f'pipeline, batch {size}' + ', sorted' * by_length:28} {its_seconds:6.2f} s  "
            f"{its_seconds / seconds:5.2f}x  {equal} of {len(logits)} verdicts equal, "
            f"logits within {np.abs(logits - logit(judged['probability'])).max():.0e}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="+", choices=TRAINING_ROWS)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--rows", type=int, default=1200)
    parser.add_argument("--max-tokens", type=int, default=SETTINGS.max_tokens)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 32])
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    model = resolve_model(options.model, Path.cwd())
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as folder:
            compare(kind, model, options, Path(folder))


if __name__ == "__main__":
    main()
