"""Everything that an evaluation may look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Evidence:
    """Only `predictions` is needed; analyses that lack their input are left out by name.

    A source `a+b` pools the corpora a and b. Its own test rows stand under the target `a+b` and again
    under `a` and `b`.
    """

    predictions: pd.DataFrame
    """Test rows: source, target, model, ablation, seed, id, label, logit, and optionally group.
    Names may be categorical."""
    other_target_rows: pd.DataFrame | None = None
    """The same columns for the training and validation rows of targets outside the source."""
    fits: pd.DataFrame | None = None
    """One row per planned fit, diverged ones (which have no predictions) included: source, model, ablation,
    seed, family, outcome, best_epoch, skipped_steps, validation_macro_f1, training_rows,
    training_positive_share, class_weights (whether they were used), seconds."""
    validation: pd.DataFrame | None = None
    """The source's validation rows: source, model, ablation, seed, id, label, logit."""
    rows: pd.DataFrame | None = None
    """The audited rows: id, corpus, split, label, text, group and by ("" for none)."""
    changes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What each ablation sets."""
    screening: pd.DataFrame | None = None
    """What the opinion filter dropped, as `grid.screening` describes it."""
    origin: Path | None = None
    """The user's file that the predictions came from, which the report must not overwrite."""
    notes: tuple[str, ...] = ()
    """What reading the predictions had to decide, to be said in the report."""
