"""Figures of one fit on probed rows, with 95% intervals over those rows or their groups."""

import numpy as np
import pandas as pd

from offdomain.analysis.estimate import UNKNOWN, Estimate, Interval, effective_units
from offdomain.analysis.metrics import Array, auroc, macro_f1
from offdomain.analysis.proportions import wilson
from offdomain.analysis.resampling import Resamples, can_resample, generator
from offdomain.analysis.thresholds import decisions
from offdomain.results.scenarios import units_of


def columns(name: str, interval: Interval) -> dict[str, float]:
    low, high = np.round(interval[1:], 12)
    return {name: interval.value, f"{name}_low": low, f"{name}_high": high}


class Sample:
    """Rows with a label and a group."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._labels, self._units = rows["label"].to_numpy(), units_of(rows["group"])
        self._one_bin = np.zeros(len(rows), dtype=int)
        self._size = effective_units(self._one_bin, self._units)
        self._draws = Resamples.draw(self._one_bin, self._units, generator("probed rows"))

    def share(self, hits: Array) -> Interval:
        """Wilson's interval, which unlike a bootstrap has width at 0 and 1. A group counts as one row."""
        return wilson(float(np.mean(hits)), self._size)

    def mean(self, values: Array) -> Interval:
        if self._units.max() == 0:
            return UNKNOWN._replace(value=float(np.mean(values)))
        means = self._draws.totals(self._one_bin, 1, values) / self._draws.totals(self._one_bin, 1)
        return Estimate.over_seeds(means.T, "one fit", self._size).interval()

    def compared(self, logits: Array, reference: Array) -> dict[str, float]:
        """The scores of `logits`, and their change from `reference` on the same rows."""
        labels, called, called_before = self._labels, logits > 0, reference > 0
        wrong = (called != labels).astype(float)
        return {
            "n": len(labels),
            "macro_f1": macro_f1(labels, called),
            **columns("macro_f1_change", self._macro_f1_change(logits, reference)),
            "auroc": auroc(labels, logits),
            "error_rate": float(wrong.mean()),
            **columns("error_rate_change", self.mean(wrong - (called_before != labels)).within(-1, 1)),
            "predicted_positive_share": float(called.mean()),
            "flip_rate": float((called != called_before).mean()),
        }

    def _macro_f1_change(self, logits: Array, reference: Array) -> Interval:
        labels, units = self._labels, self._units
        if not can_resample(labels, units):
            return UNKNOWN._replace(value=macro_f1(labels, logits > 0) - macro_f1(labels, reference > 0))
        draws = Resamples.draw(labels, units, generator("probed rows"))
        after, before = (decisions(labels, side, draws)["macro_f1"] for side in (logits, reference))
        change = Estimate.over_seeds((after - before)[None], "one fit", effective_units(labels, units))
        return change.interval().within(-1, 1)
