"""Whether a batch of scores looks like those that the threshold was set for."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kolmogi

from offdomain.analysis.adaptation import ROUNDING
from offdomain.manifest import Reference

FEWEST_ROWS = 30
FALSE_ALARMS = 0.001
SMALLEST_DISTANCE = 0.1
"""A large batch would otherwise be flagged for a difference too small to matter."""


class DriftWarning(UserWarning):
    """The texts' scores look unlike those of the model's own domain."""


class ScoreWatch:
    """A two-sample Kolmogorov-Smirnov test against the reference, in constant memory."""

    def __init__(self, reference: Reference) -> None:
        self._reference_rows, self._points = reference.rows, np.array(reference.logits)
        self._rows = 0
        self._below, self._up_to = np.zeros((2, len(self._points)), dtype=int)

    def add(self, logits: ArrayLike) -> None:
        """NaN, the score of an empty text, is left out."""
        scores = np.asarray(logits, dtype=float)
        scores = np.sort(scores[~np.isnan(scores)])
        self._rows += len(scores)
        # A score that the reference holds many times must not fall beside it by rounding.
        self._below += np.searchsorted(scores, self._points - ROUNDING)
        self._up_to += np.searchsorted(scores, self._points + ROUNDING)

    @property
    def distance(self) -> float:
        steps = np.linspace(0, 1, len(self._points) + 1)
        gaps = np.r_[self._below / self._rows - steps[:-1], steps[1:] - self._up_to / self._rows]
        return float(gaps.max())

    @property
    def warning(self) -> str | None:
        if self._rows < FEWEST_ROWS:
            return None
        chance = kolmogi(FALSE_ALARMS) * np.sqrt(1 / self._rows + 1 / self._reference_rows)
        if self.distance <= max(chance, SMALLEST_DISTANCE):
            return None
        return (
            f"The scores of these {self._rows:,} texts look unlike those that the model's threshold was set "
            f"for (Kolmogorov-Smirnov distance {self.distance:.2f}). Their domain or their mix of classes "
            "differs, so the verdicts may be far off. Label a sample with `offdomain adapt` to find out."
        )
