"""Stored logits, joined again with the ids and labels of their rows."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offdomain.grid.plan import Fit
from offdomain.grid.rowsets import RowSet
from offdomain.grid.store import Store


def target_logits(fit: Fit, targets: Mapping[str, Sequence[RowSet]], store: Store) -> list[pd.DataFrame]:
    """One frame per target: source, target, model, ablation, seed, id, label, logit."""
    weights = store.finished(fit.key).weights
    return [
        pd.concat(
            (
                _frame(fit, rows, store.scoring(fit.scoring_key(weights, rows)), target=target)
                for rows in sets
            ),
            ignore_index=True,
        )
        for target, sets in targets.items()
        if weights
    ]


def validation_logits(fit: Fit, store: Store) -> list[pd.DataFrame]:
    usable = store.finished(fit.key).weights
    return [_frame(fit, fit.validation, store.validation_logits(fit.key))] if usable else []


def describe_fits(fits: Iterable[Fit], store: Store) -> pd.DataFrame:
    records = ((fit, store.finished(fit.key)) for fit in fits)
    return pd.DataFrame(
        {
            **fit.identity,
            "family": fit.model.family,
            "outcome": record.outcome,
            "best_epoch": record.best_epoch,
            "skipped_steps": record.skipped_steps,
            "validation_macro_f1": record.validation_macro_f1,
            "training_rows": len(fit.training),
            "training_positive_share": fit.training.positive_share,
            "class_weights": fit.settings.class_weights,
            "seconds": record.seconds,
        }
        for fit, record in records
    )


def _frame(fit: Fit, rows: RowSet, logits: NDArray[np.float64], **target: str) -> pd.DataFrame:
    names = {"source": fit.source, **target, **fit.identity}
    return pd.DataFrame({**names, "id": rows.rows["id"], "label": rows.rows["label"], "logit": logits})
