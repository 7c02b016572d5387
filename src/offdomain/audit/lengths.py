"""How text length differs between classes and between corpora."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2_contingency, mannwhitneyu

from offdomain.analysis.metrics import auroc
from offdomain.audit.skill import FOLDS, SEED, SIGNIFICANCE, Mask, folds_of

TOKENIZED_ROWS = 1000
BINS_PER_DECADE = 8
MOST_BANDS = 20
ROWS_PER_BAND = 40
# Bands must beat the plain word count by more than the noise of cross-fitting.
BAND_MARGIN = 0.02


@dataclass(frozen=True)
class TokenWindow:
    """What a model reads of each text."""

    tokenizer: str
    max_tokens: int
    exceeds: Callable[[Sequence[str]], NDArray[np.bool_]]
    """Which of these texts would be cut."""


def length_summary(rows: pd.DataFrame, window: TokenWindow | None) -> dict[str, Any]:
    """The length columns of one corpus, whose rows have `words`. What cannot be measured is NaN."""
    summary = {
        "length_auroc": np.nan,
        "length_beats_chance": False,
        "longer_is_positive_auroc": np.nan,
        "mean_characters": rows["text"].str.len().mean(),
        "median_words": rows["words"].median(),
        "truncated_share": np.nan,
    }
    labels, words = rows["label"].to_numpy(dtype=bool), rows["words"].to_numpy()
    if 0 < labels.sum() < len(labels):
        summary |= _length_skill(labels, words)
    if window and len(rows):
        training = rows["split"] == "train"
        texts = rows["text"][training] if training.any() else rows["text"]
        sample = texts.sample(min(len(texts), TOKENIZED_ROWS), random_state=SEED)
        summary["truncated_share"] = np.mean(window.exceeds(sample.tolist()))
    return summary


def _length_skill(labels: Mask, words: NDArray[np.int64]) -> dict[str, Any]:
    """The AUROC of the word count in its better direction or, if clearly higher, of bands of length.

    Bands are needed where one class holds both the shortest and the longest texts. In Ax-to-Grind the word
    count ranks the classes no better than chance, though nearly every long text is fake.
    """
    directed = auroc(labels, words)
    area = max(directed, 1 - directed)
    p = mannwhitneyu(words[labels], words[~labels], method="asymptotic").pvalue
    count = min(len(words) // ROWS_PER_BAND, MOST_BANDS)
    bands = np.searchsorted(np.quantile(words, np.linspace(0, 1, count + 1)[1:-1]), words)
    table = pd.crosstab(bands, labels).to_numpy()
    if (band_p := chi2_contingency(table).pvalue) < SIGNIFICANCE:
        banded = auroc(labels, _held_out_shares(labels, bands))
        if banded > area + BAND_MARGIN:
            area, p = banded, band_p
    return {
        "length_auroc": area,
        "length_beats_chance": bool(p < SIGNIFICANCE),
        "longer_is_positive_auroc": directed,
    }


def _held_out_shares(labels: Mask, bands: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each row, the smoothed share of positives in its band among the rows of the other folds."""
    folds = folds_of(labels, np.arange(len(labels)))
    counts = np.zeros((FOLDS, bands.max() + 1, 2))
    np.add.at(counts, (folds, bands, labels.astype(int)), 1)
    others = (counts.sum(axis=0) - counts)[folds, bands]
    return np.asarray((others[:, 1] + labels.mean()) / (others.sum(axis=1) + 1))


def length_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Lengths by corpus and label."""
    in_study_order = pd.Categorical(rows["corpus"], rows["corpus"].unique())
    measured = rows.assign(corpus=in_study_order, characters=rows["text"].str.len())
    table = measured.groupby(["corpus", "label"]).agg(
        rows=("words", "size"),
        mean_words=("words", "mean"),
        p10_words=("words", lambda words: words.quantile(0.1)),
        median_words=("words", "median"),
        p90_words=("words", lambda words: words.quantile(0.9)),
        mean_characters=("characters", "mean"),
    )
    return table.reset_index().astype({"corpus": "str"})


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
