"""Rows, settings and short cuts that the tests of `offdomain.models` share."""

from dataclasses import replace

import numpy as np
from tiny_models import SENTENCE

from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Examples, Settings
from offdomain.models.resolve import resolve_model

SETTINGS = Settings(3e-3, 32, 8, 2, 2, 0.1, 0.01, class_weights=True, precision="float32")
NEUTRAL_WORDS = SENTENCE.split()[:9]


def examples(count, seed=0):
    """Texts of mixed length. A third are positive, and a word at the start gives the class away."""
    generator = np.random.default_rng(seed)
    labels = (np.arange(count) % 3 == 0).astype(np.int8)
    fillers = [generator.choice(NEUTRAL_WORDS, generator.integers(1, 12)) for _ in labels]
    texts = [
        " ".join([("council", "hoax")[label], *words]) for label, words in zip(labels, fillers, strict=True)
    ]
    return Examples(texts, labels)


TRAIN, VALIDATION = examples(36), examples(12, seed=1)


def fit(folder, seed=1, train=TRAIN, validation=VALIDATION, progress=None, **changes):
    model = resolve_model(str(folder), folder.parent)
    return FAMILIES["encoder"].fit(model, replace(SETTINGS, **changes), seed, train, validation, progress)


def load(folder, **changes):
    return FAMILIES["encoder"].load(folder, replace(SETTINGS, **changes))
