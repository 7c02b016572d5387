"""Ablations set against each other: two changes parted, and the opinion filter against its controls."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from offdomain.analysis.estimate import Estimate
from offdomain.results.bootstrap import Measured
from offdomain.results.comparisons import judged
from offdomain.results.errors import ERROR_RATE
from offdomain.results.scenarios import Record, Scenario
from offdomain.spec.schema import BASE, ONE_STEP, RANDOM_DROP, TWO_STEP

Changes = Mapping[str, Mapping[str, Any]]
"""What each ablation sets."""


def crossed_table(measured: Sequence[Measured], changes: Changes) -> pd.DataFrame:
    """Where one ablation makes the changes of two others, each change's part in the whole effect.

    A change's effect is the mean of making it first and making it second (its Shapley value), so the two
    effects sum to the whole.
    """
    records = []
    for first, second, both in _crossings(changes):
        for scenario, about, found in _paired(measured, (BASE, first, second, both)):
            whole = found[both] - found[BASE]
            certain = whole.cautious_interval().excludes_zero
            for own, other in ((first, second), (second, first)):
                effect = Estimate.mean([found[own] - found[BASE], found[both] - found[other]])
                records.append(
                    scenario.record(**about, both=both, change=own, whole=whole.value)
                    | judged(effect.cautious_interval(), "higher", "lower")
                    | {"share": effect.value / whole.value if certain else np.nan}
                )
    return pd.DataFrame(records)


def two_step_table(measured: Sequence[Measured], changes: Changes) -> pd.DataFrame:
    """Training without opinion, against all the rows and against a random drop of as many."""
    if changes.get(RANDOM_DROP) != {"opinions": "random"}:
        return pd.DataFrame()
    filtered, plain = (TWO_STEP, BASE) if TWO_STEP in changes else (BASE, ONE_STEP)
    return pd.DataFrame(
        scenario.record(**about, against=against, two_step=found[filtered].value)
        | {"other": found[other].value}
        | judged((found[filtered] - found[other]).cautious_interval(), "higher", "lower")
        for scenario, about, found in _paired(measured, (filtered, plain, RANDOM_DROP))
        for against, other in (("one step", plain), ("random drop", RANDOM_DROP))
    )


def _crossings(changes: Changes) -> Iterator[tuple[str, str, str]]:
    for first, second in combinations(changes, 2):
        if not changes[first].keys() & changes[second].keys():
            together = {**changes[first], **changes[second]}
            yield from ((first, second, name) for name in changes if changes[name] == together)


def _paired(
    measured: Sequence[Measured], ablations: Sequence[str]
) -> Iterator[tuple[Scenario, Record, dict[str, Estimate]]]:
    """For each direction and model that all these ablations have, their estimates on the shared seeds."""
    by_key = {m.scenario.key: m for m in measured}
    for scenario in (m.scenario for m in measured if m.scenario.ablation == BASE):
        sides = [side for name in ablations if (side := by_key.get((scenario.source, scenario.target, name)))]
        metric = "macro_f1" if scenario.two_classes else ERROR_RATE
        for model, fits in scenario.models.items():
            if len(sides) == len(ablations) and all(model in side.scenario.models for side in sides):
                seeds = tuple(
                    s for s in fits.seeds if all(s in m.scenario.models[model].seeds for m in sides)
                )
                if seeds:
                    found = {m.scenario.ablation: m.estimate(model, metric, seeds) for m in sides}
                    drawn = scenario.resampled({model: seeds})
                    yield scenario, {"model": model, "metric": metric, "resampled": drawn}, found
