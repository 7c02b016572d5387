"""How much of the label the source terms alone give away, before and after cleaning."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from offdomain.audit.skill import Mask, cross_fitted_skill, predict_held_out
from offdomain.text.cleaner import Cleaner

POOLED = "(pooled)"
# Beyond this, the automaton of one pattern for all terms outgrows its memory and turns slow.
MOST_TERMS_SCREENED = 300
STAGES = {"before": "raw_text", "after": "text"}
SHORTCUT_COLUMNS = ["corpus", "stage", "rows", "coverage", "macro_f1", "beats_chance"]
SHORTCUT_COLUMNS += ["top_term", "top_term_in_negative", "top_term_in_positive"]


def shortcut_table(read: pd.DataFrame, names: Sequence[str], cleaner: Cleaner) -> pd.DataFrame:
    """One row per corpus and stage of cleaning, and for all corpora pooled if there are several.

    A logistic regression sees only which terms a row holds, under 3-fold cross-validation on the rows as
    read. `coverage` is the share of rows with a term; `top_term` is the term that best parts the classes.
    """
    labels = read["label"].to_numpy(dtype=bool)
    members = {name: (read["corpus"] == name).to_numpy(dtype=bool) for name in names}
    if len(names) > 1:
        members[POOLED] = np.ones(len(read), dtype=bool)
    found = {stage: _term_matrix(read[column], cleaner) for stage, column in STAGES.items()}
    records = [
        {"corpus": name, "stage": stage, **_measure(features[rows], labels[rows], terms)}
        for name, rows in members.items()
        for stage, (features, terms) in found.items()
    ]
    return pd.DataFrame(records, columns=SHORTCUT_COLUMNS)


def _term_matrix(texts: pd.Series, cleaner: Cleaner) -> tuple[csr_array, list[str]]:
    suspects = texts.reset_index(drop=True)[may_hold_terms(texts, cleaner.terms)]
    found = pd.Series([list(set(cleaner.terms_in(text))) for text in suspects], suspects.index, dtype=object)
    found = found.explode().dropna()
    columns, terms = pd.factorize(found, sort=True)
    places = (found.index.to_numpy(dtype=np.int32), columns.astype(np.int32))
    return csr_array((np.ones(len(found), dtype=bool), places), shape=(len(texts), len(terms))), list(terms)


def may_hold_terms(texts: pd.Series, terms: Sequence[str]) -> Mask:
    """A fast, generous search for the ASCII words of each term, which spares most rows the exact one."""
    patterns = [r"\W+".join(re.findall(r"\w+", term, re.ASCII)) for term in terms]
    if not all(patterns) or len(patterns) > MOST_TERMS_SCREENED:
        return np.ones(len(texts), dtype=bool)
    pattern = rf"(?i)\b(?:{'|'.join(patterns)})\b"
    return np.asarray(pc.match_substring_regex(pa.array(texts, pa.large_string()), pattern), dtype=bool)


def _measure(features: csr_array, labels: Mask, terms: Sequence[str]) -> dict[str, Any]:
    predict = partial(predict_held_out, features, labels, balanced=False)
    record = {
        "rows": len(labels),
        "coverage": (np.diff(features.indptr) > 0).mean() if len(labels) else np.nan,
        **asdict(cross_fitted_skill(labels, np.arange(len(labels)), predict)),
    }
    if features.nnz and 0 < labels.sum() < len(labels):
        negative, positive = (features[rows].sum(axis=0) / rows.sum() for rows in (~labels, labels))
        top = np.lexsort((negative + positive, np.abs(positive - negative)))[-1]
        record |= {
            "top_term": terms[top],
            "top_term_in_negative": negative[top],
            "top_term_in_positive": positive[top],
        }
    return record
