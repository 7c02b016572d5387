"""The statistics of every fit on every resample, and the estimates made from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offdomain.analysis.calibration import calibration
from offdomain.analysis.estimate import Estimate, effective_units
from offdomain.analysis.metrics import Array
from offdomain.analysis.resampling import Resamples, can_resample, generator, halves
from offdomain.analysis.thresholds import REPEATS, crossfit, decisions, ranking
from offdomain.results.scenarios import Scenario
from offdomain.spec.schema import BASE

Seeds = tuple[int, ...]
Chosen = dict[str, Seeds]
"""The models, each with its seeds, that a figure is averaged over."""


@dataclass(frozen=True)
class Measured:
    """A scenario of two classes with each statistic by model and seed: the actual value, then the draws."""

    scenario: Scenario
    statistics: dict[str, dict[int, dict[str, Array]]]
    units: float

    def has(self, model: str, statistic: str) -> bool:
        return all(statistic in found for found in self.statistics[model].values())

    def values(self, model: str, statistic: str, seeds: Seeds | None = None) -> Array:
        """A line for each of `seeds` (default all), or just one for a deterministic model."""
        by_seed = self.statistics[model]
        chosen = by_seed if seeds is None or len(by_seed) == 1 else seeds
        return np.array([by_seed[seed][statistic] for seed in chosen])

    def estimate(self, model: str, statistic: str, seeds: Seeds | None = None) -> Estimate:
        # The name leaves out target and ablation, so a seed drawn in one of them is drawn in all.
        name = (self.scenario.source, model, seeds or self.scenario.models[model].seeds)
        return Estimate.over_seeds(self.values(model, statistic, seeds), name, self.units)

    def mean(self, seeds: Chosen, statistic: str) -> Estimate:
        """The mean over models, each on the seeds given for it."""
        return Estimate.mean([self.estimate(model, statistic, chosen) for model, chosen in seeds.items()])


def shared_seeds(first: Scenario, second: Scenario) -> Chosen:
    """For each model in both scenarios, the seeds that it has in both, if any."""
    shared = {
        model: tuple(seed for seed in fits.seeds if seed in second.models[model].seeds)
        for model, fits in first.models.items()
        if model in second.models
    }
    return {model: seeds for model, seeds in shared.items() if seeds}


@dataclass(frozen=True)
class Direction:
    """A target outside the source, with the source's own test rows where there are any."""

    target: Measured
    home: Measured | None

    @property
    def paired(self) -> Chosen:
        return shared_seeds(self.target.scenario, self.home.scenario) if self.home else {}


def measure(scenario: Scenario) -> Measured:
    labels, units = scenario.labels, scenario.units
    rows, first_half = Resamples.actual(len(labels)), None
    if can_resample(labels, units):
        # Streams go by target alone, so all fits that meet these rows meet the same draws of them.
        rows = Resamples.draw(labels, units, generator("rows", scenario.target))
        if not scenario.in_domain:
            first_half = halves(labels, units, generator("halves", scenario.target), REPEATS)

    def statistics(logits: Array, has_scores: bool) -> dict[str, Array]:
        found = decisions(labels, logits, rows)
        if not has_scores:
            return found
        found |= ranking(labels, logits, rows)
        found["oracle_gain"] = found["oracle_macro_f1"] - found["macro_f1"]
        if scenario.ablation == BASE:
            found |= calibration(labels, logits, rows)
        if first_half is not None:
            fitted = crossfit(labels, logits, first_half, rows)
            found["gain"] = fitted["macro_f1"] - found["macro_f1"]
            found["balanced_gain"] = fitted["balanced_accuracy"] - found["balanced_accuracy"]
        return found

    by_model = {
        model: {seed: statistics(logits, fits.has_scores) for seed, logits in fits.replicates.items()}
        for model, fits in scenario.models.items()
    }
    return Measured(scenario, by_model, effective_units(labels, units))


def directions_of(measured: Sequence[Measured]) -> list[Direction]:
    homes = {
        (m.scenario.source, m.scenario.ablation): m
        for m in measured
        if m.scenario.target == m.scenario.source
    }
    return [
        Direction(m, homes.get((m.scenario.source, m.scenario.ablation)))
        for m in measured
        if not m.scenario.in_domain
    ]
