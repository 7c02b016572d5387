"""Bootstrap resamples of rows, held as counts, so that a statistic on all of them is one sparse product."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from offdomain.analysis.metrics import Array

DRAWS = 1000
BLOCK_VALUES = 100_000
"""Resamples are worked on in blocks of about this many numbers, which bounds memory and suits the cache."""
PRODUCT_LINES = 16
"""A sparse product is only fast on at least this many resamples at once."""


def generator(*names: object) -> np.random.Generator:
    """A stream fixed by its names, so that a result does not depend on what else is evaluated."""
    return np.random.default_rng([zlib.crc32(str(name).encode()) for name in names])


def can_resample(labels: Array, units: Array) -> bool:
    """Whether each class lies in two units or more, as resampling and cross-fitting need."""
    return all(len(np.unique(units[labels == label])) >= 2 for label in (0, 1))


@dataclass(frozen=True)
class Resamples:
    """The actual rows, followed by any number of bootstrap draws of their units."""

    units: Array
    """For each row, the number from 0 of what is drawn as a whole: its group, or the row itself."""
    counts: Array
    """How often each unit (column) is in each resample (line). The first line is all ones."""

    @classmethod
    def actual(cls, n: int) -> "Resamples":
        return cls(np.arange(n), np.ones((1, n), dtype=np.uint8))

    @classmethod
    def draw(
        cls, labels: Array, units: Array, random: np.random.Generator, draws: int = DRAWS
    ) -> "Resamples":
        """Draw units with replacement. A draw that loses a class has no Macro-F1, and is made again."""
        size = int(units.max()) + 1
        holders = [np.bincount(units[labels == label], minlength=size) > 0 for label in np.unique(labels)]
        counts = np.ones((draws + 1, size), dtype=np.uint8)
        done = 1
        while done <= draws:
            lines = min(draws + 1 - done, max(1, BLOCK_VALUES // size))
            picks = random.integers(size, size=(lines, size)) + np.arange(lines)[:, None] * size
            block = np.bincount(picks.ravel(), minlength=lines * size).reshape(lines, size).astype(np.uint8)
            block = block[np.all([(block * holds).any(axis=1) for holds in holders], axis=0)]
            counts[done : done + len(block)] = block
            done += len(block)
        return cls(units, counts)

    def binning(self, bins: Array, count: int, values: Array | None = None) -> sparse.csc_array:
        """The matrix that turns counts of units into the sum of `values` (default 1) in each bin.

        `bins` has one entry per row, or several lines of them; a negative entry is in no bin.
        """
        inside = bins >= 0
        units = np.broadcast_to(self.units, bins.shape)[inside]
        # Single precision is faster, and exact for counts below 16 million.
        exact = np.float32 if len(self.units) < 2**23 else np.float64
        data = np.ones(len(units), exact) if values is None else np.broadcast_to(values, bins.shape)[inside]
        return sparse.csc_array((data, (bins[inside], units)), shape=(count, self.counts.shape[1]))

    def reduce(self, binning: sparse.csc_array, statistic: Callable[[Array], Array]) -> Array:
        """Apply `statistic` to blocks of bin sums, one line per resample, and join its answers."""
        step = max(1, BLOCK_VALUES // binning.shape[0])
        lines = max(PRODUCT_LINES, BLOCK_VALUES // max(binning.shape))
        answers = []
        for start in range(0, len(self.counts), lines):
            sums = (binning @ self.counts[start : start + lines].T.astype(binning.dtype, order="C")).T
            answers += [statistic(sums[at : at + step].copy()) for at in range(0, len(sums), step)]
        return np.concatenate(answers)

    def totals(self, bins: Array, count: int, values: Array | None = None) -> Array:
        return self.reduce(self.binning(bins, count, values), lambda sums: sums.astype(float))


def halves(labels: Array, units: Array, random: np.random.Generator, repeats: int) -> Array:
    """For each repeat and row, whether the row is in the first half of a stratified split of whole units."""
    sizes, positives = np.bincount(units), np.bincount(units, labels)
    strata = (positives > 0).astype(int) + (positives == sizes)
    first = np.empty((repeats, len(sizes)), dtype=bool)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        for line in first:
            # Units of like size are paired, and a coin sends one of each pair to each half.
            shuffled = random.permutation(members)
            ordered = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
            coins = random.random((len(members) + 1) // 2) < 0.5
            line[ordered] = np.column_stack([coins, ~coins]).ravel()[: len(members)]
    return first[:, units]
