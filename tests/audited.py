"""Generated corpora for tests of the audit's measurements."""

import numpy as np
import pandas as pd

from offdomain.audit.pipeline import run_audit
from offdomain.corpora.corpus import Corpus
from offdomain.text.cleaner import Cleaner

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnps" for vowel in "aeiou"]
WORDS = np.array([first + second + "n" for first in SYLLABLES for second in SYLLABLES[:12]])
ZIPF = 1 / np.arange(10, len(WORDS) + 10)


def prose(lengths, seed=0):
    """Texts of these many words, all drawn from one vocabulary."""
    words = np.random.default_rng(seed).choice(WORDS, sum(lengths), p=ZIPF / ZIPF.sum())
    return [" ".join(part) for part in np.split(words, np.cumsum(lengths)[:-1])]


def corpus_of(name, texts, labels, split=""):
    rows = pd.DataFrame(
        {"id": [f"{name}:{n + 1}" for n in range(len(texts))], "raw_text": texts}, dtype="str"
    )
    rows = rows.assign(label=np.array(labels, dtype="int8"), split=split, group="", by="")
    return Corpus(name, rows, pd.DataFrame({"id": [], "reason": []}, dtype="str"), {})


def marked(name, positive="{}", negative="{}", size=200, seed=0):
    """A balanced corpus whose classes differ only by the templates that their texts are put in."""
    labels = np.arange(size) % 2
    texts = prose([20] * size, seed)
    templates = [(negative, positive)[label] for label in labels]
    return corpus_of(name, list(map(str.format, templates, texts)), labels)


def audit_of(*corpora, external=(), **options):
    sources = [corpus.name for corpus in corpora if corpus.name not in external]
    return run_audit(corpora, cleaner=Cleaner(), fractions=(0.7, 0.15, 0.15), sources=sources, **options)
