"""Fits an hour on one GPU against Hugging Face's Trainer, at batch 16 by 128 tokens, with random weights.

    PYTHONPATH=src python benchmarks/gpu_speed.py
    PYTHONPATH=src python benchmarks/gpu_speed.py --tiny    # any machine; shows only that the script runs

It needs torch, transformers, accelerate, numpy, scipy and scikit-learn, and no network. On a GPU it first
checks that a fit replayed from a CUDA graph ends where an ordinary one does.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from fit_race import Runner, Work, race
from transformers import BertConfig, BertModel, BertTokenizer

from offdomain.models.families import FAMILIES
from offdomain.models.graphs import SWITCH
from offdomain.models.pretrained import quietly
from offdomain.models.protocol import Examples, Settings
from offdomain.models.resolve import memory_needed, resolve_model

WORDS = [f"w{number}" for number in range(30_000)]
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}


def random_bert(folder, **config):
    """BERT-base, unless `config` says otherwise."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(0)
    with quietly():
        BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
        BertModel(BertConfig(vocab_size=len(tokens), **config)).save_pretrained(folder)
    return resolve_model(str(folder), folder)


def random_rows(count, seed, shortest=130):
    """Texts whose first word is their label."""
    generator = np.random.default_rng(seed)
    labels = (np.arange(count) % 2).astype(np.int8)
    bodies = (generator.integers(2, len(WORDS), generator.integers(shortest, 200)) for _ in labels)
    texts = [
        " ".join(WORDS[word] for word in (label, *body)) for label, body in zip(labels, bodies, strict=True)
    ]
    return Examples(texts, labels)


def check_graphs(folder, settings):
    model = random_bert(folder, **TINY, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    settings = replace(settings, precision="float32", learning_rate=3e-3, epochs=2)
    train, validation = random_rows(200, 0, shortest=5), random_rows(40, 1, shortest=5)
    fits = []
    for switch in ("0", "1"):
        os.environ[SWITCH] = switch
        fits.append(FAMILIES["encoder"].fit(model, settings, 0, train, validation))
    losses = ([(epoch.train_loss, epoch.validation_loss) for epoch in fit.epochs] for fit in fits)
    np.testing.assert_allclose(*losses, atol=1e-3)
    np.testing.assert_allclose(*(fit.validation_logits for fit in fits), atol=1e-2)
    print("A replayed fit equals an ordinary one.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--rows", type=int, help="training rows (default: 1600, or 48 with --tiny)")
    parser.add_argument("--per-card", type=int, default=4, help="fits that share the card")
    options = parser.parse_args()
    gpu = torch.cuda.is_available()
    if not gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    half = gpu and ("bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16")
    settings = Settings(2e-5, 128, 16, 3, 3, 0.1, 0.01, class_weights=True, precision=half or "float32")
    rows, shared = options.rows or (48 if options.tiny else 1600), options.per_card
    runners = {
        "Trainer": Runner("dynamic", 1, torch.get_num_threads()),
        f"Trainer, {shared} at once": Runner("dynamic", shared, 1),
        "offdomain": Runner(None, 1, 1),
        f"offdomain, {shared} at once": Runner(None, shared, 1),
    }
    with tempfile.TemporaryDirectory() as folder:
        if gpu:
            check_graphs(Path(folder, "check"), settings)
            runners["offdomain, graphs"] = Runner(None, 1, 1, graphs=True)
            runners[f"offdomain, graphs, {shared} at once"] = Runner(None, shared, 1, graphs=True)
        model = random_bert(Path(folder, "model"), **(TINY if options.tiny else {}))
        parts = [random_rows(count, seed) for seed, count in enumerate((80, rows, rows // 5, rows))]
        print(
            f"{torch.cuda.get_device_name() if gpu else 'No GPU'}, {settings.precision}, {rows} rows, "
            f"{model.parameters:,} parameters, {memory_needed(model, settings) / 2**30:.1f} GiB a fit"
        )
        rates = {}
        for name, runner in runners.items():
            seeds = range(max(runner.processes, 2))
            rates[name] = 3600 * len(seeds) / race(runner, Work(model, settings, seeds, *parts)).sum()
            print(
                f"{name:32}{rates[name]:8.0f} fits an hour{rates[name] / rates['Trainer']:7.2f}x", flush=True
            )


if __name__ == "__main__":
    main()
