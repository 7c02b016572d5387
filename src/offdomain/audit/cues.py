"""The class-skewed characters, words, phrases, openings and endings that cleaning leaves."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import hypergeom

from offdomain.audit.candidates import MIN_ROWS, Candidates, find_candidates
from offdomain.audit.skill import (
    SEED,
    Mask,
    Skill,
    cross_fitted_skill,
    predict_held_out,
    skill_of,
)

# A few thousand articles show any cue that is common enough to matter. Short texts get more rows.
SAMPLE_CHARACTERS = 4_000_000
SAMPLE_ROWS = (500, 15_000)
SHORTLIST_PER_KIND = 60
LISTED_PER_KIND = 5
TOP_CUES = 10
FALSE_CUE_RATE = 0.01
MIN_RATE_RATIO = 2
SAME_ROWS_JACCARD = 0.7
EXAMPLE_MARGIN = 36
CUE_COLUMNS = ["corpus", "rank", "cue", "kind", "label", "share_in_negative", "share_in_positive"]
CUE_COLUMNS += ["effect", "example_id", "example"]


@dataclass(frozen=True)
class Cue:
    column: int
    share_in_negative: float
    share_in_positive: float
    effect: float
    """Cohen's h: 2 asin(sqrt(share)) in the positive class, less that in the negative one."""


@dataclass(frozen=True)
class MinedCues:
    cues: list[dict[str, Any]]
    """Strongest first, under `CUE_COLUMNS`."""
    skill: Skill
    """Of a logistic regression on the top cues, on rows that had no part in choosing them."""
    rows_mined: int = 0
    rows_scored: int = 0


def mine_cues(rows: pd.DataFrame) -> MinedCues:
    """Mine the training rows of one corpus and score on its other rows; cross-fit if it has none."""
    if rows["label"].nunique() < 2:
        return MinedCues([], Skill())
    sample = _sample(rows)
    labels = sample["label"].to_numpy(dtype=bool)
    candidates = find_candidates(sample["text"].tolist())

    def predict(training: Mask, cues: list[Cue]) -> Mask:
        features = candidates.counts[:, [cue.column for cue in cues[:TOP_CUES]]].tocsr() > 0
        return predict_held_out(features, labels, training, balanced=True)

    mined = (sample["split"] == "train").to_numpy(dtype=bool)
    if mined.any():
        cues = _rank(candidates, labels, mined)
        skill = Skill() if mined.all() else skill_of(labels[~mined], predict(mined, cues))
    else:
        mined = ~mined
        cues = _rank(candidates, labels, mined)
        groups = sample["group"].where(sample["group"] != "", sample["id"]).to_numpy()
        skill = cross_fitted_skill(
            labels, groups, lambda fold: predict(fold, _rank(candidates, labels, fold))
        )
    records = [_describe(cue, candidates, sample, mined) | {"rank": rank} for rank, cue in enumerate(cues, 1)]
    return MinedCues(records, skill, int(mined.sum()), int((sample["split"] != "train").sum()))


def _sample(rows: pd.DataFrame) -> pd.DataFrame:
    """Training rows of each class, so that a rare one is seen, and other rows in their true proportion."""
    training = rows[rows["split"] == "train"].sample(frac=1, random_state=SEED)
    others = rows[rows["split"] != "train"].sample(frac=1, random_state=SEED)
    typical = others if training.empty else training
    size = int(np.clip(SAMPLE_CHARACTERS / typical["text"].str.len().mean(), *SAMPLE_ROWS))
    if training.empty:
        return others.head(2 * size)
    return pd.concat([training.groupby("label").head(size), others.head(2 * size)])


def _rank(candidates: Candidates, labels: Mask, mined: Mask) -> list[Cue]:
    """The cues of the `mined` rows that pass Fisher's exact test under Bonferroni's correction."""
    classes = np.array([mined & ~labels, mined & labels], dtype=np.int32)
    sizes = classes.sum(axis=1)
    if not sizes.all():
        return []
    holders = classes @ (candidates.counts > 0)
    shares = holders / sizes[:, None]
    effects = np.diff(2 * np.arcsin(np.sqrt(shares)), axis=0)[0]
    sides = (effects > 0).astype(int)
    common = holders.sum(axis=0) >= MIN_ROWS
    eligible = common & _outweighs_length(candidates, classes, sides)
    # Of equally strong cues, the longest says the most.
    order = np.lexsort((-candidates.places[:, 1], -np.abs(effects)))
    order = order[eligible[order]]
    shortlist = order[_first_of_each(candidates.kinds[order], SHORTLIST_PER_KIND)]
    side = sides[shortlist]
    p = hypergeom.sf(
        holders[side, shortlist] - 1, sizes.sum(), sizes[side], holders[:, shortlist].sum(axis=0)
    )
    columns = _without_echoes(shortlist[2 * p * common.sum() < FALSE_CUE_RATE], candidates, mined)
    columns = columns[_first_of_each(candidates.kinds[columns], LISTED_PER_KIND)]
    return [Cue(column, shares[0, column], shares[1, column], effects[column]) for column in columns]


def _outweighs_length(candidates: Candidates, classes: NDArray[np.int32], sides: NDArray[np.int64]) -> Mask:
    """Longer texts hold more of every word, so a cue must also be more frequent per token in its class."""
    tokens = classes @ np.bincount(candidates.tokens.rows, minlength=classes.shape[1])
    negative, positive = (classes @ candidates.counts) / tokens[:, None]
    denser = np.where(sides, positive >= MIN_RATE_RATIO * negative, negative >= MIN_RATE_RATIO * positive)
    return np.asarray(denser | np.isin(candidates.kinds, ("opening", "ending")))


def _first_of_each(kinds: NDArray[np.str_], count: int) -> Mask:
    return np.asarray(pd.Series(kinds).groupby(kinds).cumcount() < count)


def _without_echoes(columns: NDArray[np.int64], candidates: Candidates, mined: Mask) -> NDArray[np.int64]:
    """Drop each cue that shares a part, and most of its rows, with a stronger one."""
    present = (candidates.counts[:, columns].toarray()[mined] > 0).astype(np.float32)
    both = present.T @ present
    either = both.diagonal()[:, None] + both.diagonal() - both
    parts = [set(candidates.spell(column)) for column in columns]
    letters = [set("".join(part)) for part in parts]
    kept = np.ones(len(columns), dtype=bool)
    for weaker, stronger in np.argwhere(np.tril(both >= SAME_ROWS_JACCARD * either, k=-1)):
        pieces = letters if "character" in candidates.kinds[columns[[weaker, stronger]]] else parts
        kept[weaker] &= pieces[weaker].isdisjoint(pieces[stronger])
    return columns[kept]


def _describe(cue: Cue, candidates: Candidates, sample: pd.DataFrame, mined: Mask) -> dict[str, Any]:
    label = int(cue.effect > 0)
    holds = candidates.counts[:, [cue.column]].toarray()[:, 0] > 0
    row = int(np.argmax(holds & mined & (sample["label"].to_numpy() == label)))
    text = sample["text"].iloc[row]
    start, end = candidates.quote(cue.column, row, text)
    kind = str(candidates.kinds[cue.column])
    if kind in ("character", "phrase") and all(unicodedata.category(c)[0] in "PZ" for c in text[start:end]):
        kind = "punctuation"
    return {
        "corpus": sample["corpus"].iloc[row],
        "cue": _visible(text[start:end]),
        "kind": kind,
        "label": label,
        "share_in_negative": cue.share_in_negative,
        "share_in_positive": cue.share_in_positive,
        "effect": abs(cue.effect),
        "example_id": sample["id"].iloc[row],
        "example": _excerpt(text, start, end),
    }


def _excerpt(text: str, start: int, end: int) -> str:
    """A cue with its surroundings, cut between words where the script has spaces."""
    left, right = max(start - EXAMPLE_MARGIN, 0), end + EXAMPLE_MARGIN
    if left > 0:
        left = max(text.find(" ", left, start), left)
    if right < len(text) and (space := text.rfind(" ", end, right)) >= 0:
        right = space
    return "…" * (left > 0) + _visible(text[left:right]) + "…" * (right < len(text))


def _visible(text: str) -> str:
    """The text on one line, with unprintable characters spelt out: some cues are nothing else."""
    stray_accent = len(text) == 1 and unicodedata.combining(text)
    return "".join(
        c if c.isprintable() and not stray_accent else f"<U+{ord(c):04X}>" for c in " ".join(text.split())
    )
