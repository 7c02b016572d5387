"""Generated predictions with known properties, for tests of the results and their report."""

import zlib

import numpy as np
import pandas as pd

from offdomain.results.evidence import Evidence


def stream(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def cell(
    source,
    target,
    model="m",
    *,
    seeds=(1,),
    n=300,
    prior=0.5,
    gap=3.0,
    shift=0.0,
    wobble=0.3,
    ablation="base",
):
    """Unit-variance scores whose class means lie `gap` apart around `shift`. `wobble` is what seeds add."""
    labels = (np.arange(n) < round(n * prior)).astype(int)
    logits = gap * (labels - 0.5) + shift + stream(source, target, model).normal(size=n)
    names = {"source": source, "target": target, "model": model, "ablation": ablation}
    ids = [f"{target}-{row:05}" for row in range(n)]
    frames = []
    for seed in seeds:
        own = wobble * stream(source, target, model, seed).normal(size=n)
        frames.append(
            pd.DataFrame({**names, "seed": seed, "id": ids, "label": labels, "logit": logits + own})
        )
    return pd.concat(frames, ignore_index=True)


def joined(*frames):
    return pd.concat(frames, ignore_index=True)


def fits_of(predictions, **changes):
    fits = predictions[["source", "model", "ablation", "seed"]].drop_duplicates()
    columns = {
        "family": np.where(fits["model"].str.startswith("tfidf"), "tfidf", "encoder"),
        "outcome": "trained",
        "best_epoch": 2,
        "skipped_steps": 0,
        "validation_macro_f1": 0.9,
        "training_rows": 400,
        "training_positive_share": 0.3,
        "class_weights": True,
        "seconds": 1.0,
    }
    return fits.assign(**columns | changes).reset_index(drop=True)


def texts_of(corpus, fake_word, real_word, n=200):
    """Rows in which one word marks each class, and the corpus's name marks the corpus."""
    random, labels = stream(corpus), np.arange(n) % 2
    marks = np.where((labels == 1) ^ (random.random(n) < 0.1), fake_word, real_word)
    fillers = random.integers(8, size=(n, 4))
    texts = [
        f"{corpus} {mark} " + " ".join(f"w{w}" for w in words)
        for mark, words in zip(marks, fillers, strict=True)
    ]
    ids = [f"{corpus}-{row:05}" for row in range(n)]
    return pd.DataFrame(
        {"id": ids, "corpus": corpus, "split": "test", "label": labels, "text": texts, "group": ""}
    )


def small_study(a="politics", b="gossip", encoders=("bert", "roberta"), word="shocking"):
    """Everything that a study can give: a misplaced threshold one way and lost ranking the other."""
    frames = []
    for model in (*encoders, "tfidf-logistic"):
        common = {"seeds": (1, 2, 3), "wobble": 0 if model.startswith("tfidf") else 0.3}
        frames += [
            cell(a, a, model, n=100, **common),
            cell(a, b, model, n=150, prior=0.2, shift=3, **common),
            cell(b, b, model, n=150, prior=0.2, **common),
            cell(b, a, model, n=100, gap=1, **common),
        ]
    ablated = {"seeds": (1, 2), "ablation": "unweighted"}
    frames += [
        cell(a, a, encoders[0], n=100, **ablated),
        cell(a, b, encoders[0], n=150, prior=0.2, shift=1, **ablated),
    ]
    predictions = joined(*frames)
    off = predictions[predictions["source"] != predictions["target"]]
    home = predictions[predictions["source"] == predictions["target"]]
    return Evidence(
        predictions,
        other_target_rows=off.assign(id="train-" + off["id"]),
        fits=fits_of(predictions),
        validation=home.drop(columns="target"),
        rows=joined(texts_of(a, word, "said"), texts_of(b, "said", word)),
    )
