"""How text length differs between classes and between corpora."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from offdomain.analysis.metrics import auroc
from offdomain.audit.skill import SEED, SIGNIFICANCE

TOKENIZED_ROWS = 1000
BINS_PER_DECADE = 8


@dataclass(frozen=True)
class TokenWindow:
    """What a model reads of each text."""

    tokenizer: str
    max_tokens: int
    exceeds: Callable[[Sequence[str]], NDArray[np.bool_]]
    """Which of these texts would be cut."""


def length_summary(rows: pd.DataFrame, window: TokenWindow | None) -> dict[str, Any]:
    """The length columns of one corpus, whose rows have `words`. What cannot be measured is NaN.

    `length_auroc` is that of the word count in whichever direction parts the classes, so 0.5 or more.
    """
    summary = {
        "length_auroc": np.nan,
        "length_beats_chance": False,
        "mean_characters": rows["text"].str.len().mean(),
        "median_words": rows["words"].median(),
        "truncated_share": np.nan,
    }
    labels, words = rows["label"].to_numpy(dtype=bool), rows["words"].to_numpy()
    if 0 < labels.sum() < len(labels):
        area = auroc(labels, words)
        p = mannwhitneyu(words[labels], words[~labels], method="asymptotic").pvalue
        summary |= {"length_auroc": max(area, 1 - area), "length_beats_chance": bool(p < SIGNIFICANCE)}
    if window and len(rows):
        training = rows["split"] == "train"
        texts = rows["text"][training] if training.any() else rows["text"]
        sample = texts.sample(min(len(texts), TOKENIZED_ROWS), random_state=SEED)
        summary["truncated_share"] = np.mean(window.exceeds(sample.tolist()))
    return summary


def length_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Lengths by corpus and label."""
    measured = rows.assign(characters=rows["text"].str.len())
    table = measured.groupby(["corpus", "label"]).agg(
        rows=("words", "size"),
        mean_words=("words", "mean"),
        p10_words=("words", lambda words: words.quantile(0.1)),
        median_words=("words", "median"),
        p90_words=("words", lambda words: words.quantile(0.9)),
        mean_characters=("characters", "mean"),
    )
    return table.reindex(rows["corpus"].unique(), level="corpus").reset_index()


def length_bins(rows: pd.DataFrame) -> pd.DataFrame:
    """The share of each class with at least `words_from` and under `words_to` words, on shared log bins."""
    steps = int(np.log10(rows["words"].to_numpy().max(initial=1)) * BINS_PER_DECADE) + 3
    edges = np.unique(np.round(10 ** (np.arange(steps) / BINS_PER_DECADE)).astype(int))
    records = [
        (corpus, label, low, high, count / len(words))
        for (corpus, label), words in rows.groupby(["corpus", "label"], sort=False)["words"]
        for low, high, count in zip(edges[:-1], edges[1:], np.histogram(words, edges)[0], strict=True)
    ]
    return pd.DataFrame(records, columns=["corpus", "label", "words_from", "words_to", "share"])


def length_gaps(corpora: pd.DataFrame) -> pd.DataFrame:
    """For each pair of corpora, how many times longer the median text of one is; widest gap first."""
    medians = corpora.set_index("corpus")["median_words"].dropna().sort_values(kind="stable")
    records = [
        (long, short, medians[long] / medians[short]) for short, long in combinations(medians.index, 2)
    ]
    gaps = pd.DataFrame(records, columns=["longer", "shorter", "ratio"])
    return gaps.sort_values("ratio", ascending=False, kind="stable", ignore_index=True)
