"""Subsets of a source's training rows. Draws go by the cleaned text's hash, so file order plays no part."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pandas as pd

from offdomain.audit.tokens import count_words

LENGTH_BAND_RATIO = 1.25


def stratified(rows: pd.DataFrame, size: int | None) -> pd.DataFrame:
    """The same rows for every seed, model and ablation."""
    if size is None or size >= len(rows):
        return rows
    positives = min(max(round(size * rows["label"].mean()), 1), size - 1)
    return by_class(rows, {1: positives, 0: size - positives}, "sample")


def by_class(rows: pd.DataFrame, quotas: Mapping[int, int], draw: str) -> pd.DataFrame:
    """So many rows of each label. Each name for `draw` gives another random choice."""
    hashes = [hashlib.sha256(f"{draw}{text}".encode()).hexdigest() for text in rows["text"]]
    shuffled = rows.iloc[np.argsort(hashes)]
    return pd.concat(shuffled[shuffled["label"] == label].head(quota) for label, quota in quotas.items())


def length_matched(rows: pd.DataFrame) -> pd.DataFrame:
    """The most rows that give each narrow band of word counts the class shares of the whole."""
    shares = rows["label"].value_counts(normalize=True)
    words = count_words(rows["text"].tolist())
    kept = [rows.head(0)]
    for _, band in rows.groupby(np.log(words) // np.log(LENGTH_BAND_RATIO)):
        size = (band["label"].value_counts().reindex(shares.index, fill_value=0) / shares).min()
        kept.append(by_class(band, (size * shares).round().astype(int).to_dict(), "length"))
    return pd.concat(kept)
