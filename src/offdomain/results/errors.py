"""Error rates, which are all that a real-only or fake-only target has, and the most confident errors."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from offdomain.analysis.estimate import effective_units
from offdomain.analysis.metrics import Array, ratio
from offdomain.analysis.proportions import at_least_wilson
from offdomain.analysis.resampling import DRAWS, Resamples, generator
from offdomain.results.bootstrap import Measured, shared_seeds
from offdomain.results.comparisons import judged
from offdomain.results.scenarios import Record, Scenario
from offdomain.spec.schema import BASE

ERROR_RATE = "error_rate"
MOST_CATEGORIES = 30
OTHER, BLANK = "(other)", "(blank)"
ERRORS_SHOWN = 5
EXCERPT = 200


def measure_errors(scenario: Scenario) -> Measured:
    (whole,) = _measure_parts(scenario, np.zeros(len(scenario.labels), dtype=int))
    return whole


def one_class_table(measured: Sequence[Measured]) -> pd.DataFrame:
    """Each model's error rate, and for an ablation its change from the base on the seeds that both have."""
    by_key = {m.scenario.key: m for m in measured}
    records = []
    for own in measured:
        scenario = own.scenario
        base = by_key.get((scenario.source, scenario.target, BASE)) if scenario.ablation != BASE else None
        paired = shared_seeds(scenario, base.scenario) if base else {}
        for model in scenario.models:
            record = _rate(own, model, len(scenario.labels))
            record["true_class"] = "positive" if scenario.labels[0] else "negative"
            if base and model in paired:
                after, before = (side.estimate(model, ERROR_RATE, paired[model]) for side in (own, base))
                record |= judged((after - before).cautious_interval(), "higher", "lower")
                record["resampled"] = scenario.resampled({model: paired[model]})
            records.append(record)
    return pd.DataFrame(records)


def by_category_table(scenarios: Sequence[Scenario], rows: pd.DataFrame | None) -> pd.DataFrame:
    """Error rates within each value of a corpus's `by` column, the largest first."""
    if rows is None or "by" not in rows or (rows["by"] == "").all():
        return pd.DataFrame()
    categories = rows.set_index("id")["by"]
    records = []
    for scenario in scenarios:
        values = categories.loc[scenario.ids]
        if (values == "").all():
            continue
        values = values.replace("", BLANK)
        largest = values.value_counts().sort_index().nlargest(MOST_CATEGORIES).index
        names = list(dict.fromkeys([*largest, *([OTHER] if len(largest) < values.nunique() else [])]))
        parts = pd.Index(names).get_indexer(values.where(values.isin(largest), OTHER))
        measured = _measure_parts(scenario, parts)
        records += [
            _rate(part, model, int(size), category=name)
            for model in scenario.models
            for name, size, part in zip(names, np.bincount(parts), measured, strict=True)
        ]
    return pd.DataFrame(records)


def confident_errors_table(scenarios: Sequence[Scenario], rows: pd.DataFrame | None) -> pd.DataFrame:
    """The rows on which a model's mean logit over its seeds lies furthest on the wrong side."""
    table = pd.DataFrame([record for scenario in scenarios for record in _confident_errors(scenario)])
    if len(table):
        texts = rows.set_index("id")["text"].loc[table["id"]].str[:EXCERPT].array if rows is not None else ""
        table["text"] = texts
    return table


def _confident_errors(scenario: Scenario) -> Iterator[Record]:
    for model, fits in scenario.models.items():
        logits = fits.logits.mean(axis=0)
        wrong = np.flatnonzero((logits > 0) != scenario.labels) if fits.has_scores else np.empty(0, dtype=int)
        for row in wrong[np.argsort(-np.abs(logits[wrong]), kind="stable")][:ERRORS_SHOWN]:
            yield scenario.record(
                model=model, ablation=scenario.ablation, id=scenario.ids[row], probability=expit(logits[row])
            )


def _measure_parts(scenario: Scenario, parts: Array) -> list[Measured]:
    """The error rate within each numbered part of the rows. All parts and fits meet the same draws."""
    labels, units, count = scenario.labels, scenario.units, int(parts.max()) + 1
    pooled = np.zeros_like(labels)
    rows = Resamples.draw(pooled, units, generator("rows", scenario.target), DRAWS if units.any() else 0)
    sizes = rows.totals(parts, count)
    rates = {
        model: {
            seed: ratio(rows.totals(np.where((logits > 0) != labels, parts, -1), count), sizes)
            for seed, logits in fits.replicates.items()
        }
        for model, fits in scenario.models.items()
    }
    return [
        Measured(
            scenario,
            {
                m: {s: {ERROR_RATE: lines[:, part]} for s, lines in seeds.items()}
                for m, seeds in rates.items()
            },
            effective_units(pooled[parts == part], units[parts == part]),
        )
        for part in range(count)
    ]


def _rate(measured: Measured, model: str, n: int, **more: object) -> Record:
    scenario = measured.scenario
    interval = at_least_wilson(measured.estimate(model, ERROR_RATE).interval(), measured.units)
    return scenario.record(
        model=model,
        ablation=scenario.ablation,
        **more,
        n=n,
        seeds=len(scenario.models[model].replicates),
        error_rate=interval.value,
        error_rate_low=interval.low,
        error_rate_high=interval.high,
        resampled=scenario.resampled({model: scenario.models[model].seeds}),
    )
