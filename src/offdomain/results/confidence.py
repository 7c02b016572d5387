"""Tables of calibration and of class-weight compensation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from offdomain.analysis.calibration import ECE_ESTIMATORS, MEASURES, reliability
from offdomain.analysis.estimate import Estimate
from offdomain.analysis.metrics import macro_f1
from offdomain.analysis.rank_tests import spearman
from offdomain.analysis.thresholds import compensate
from offdomain.results.bootstrap import Direction
from offdomain.results.scenarios import Record, Scenario
from offdomain.results.transfer import bounds
from offdomain.spec.schema import BASE

STRATA = {
    "below -0.10": -0.1,
    "-0.10 to 0.10": 0.1,
    "0.10 to 0.30": 0.3,
    "above 0.30": np.inf,
}
"""Strata of over-prediction, by their upper ends."""


def calibration_table(summary: pd.DataFrame) -> pd.DataFrame:
    scored = summary[(summary["ablation"] == BASE) & summary["ece_mean"].notna()]
    measures = [f"{measure}_{part}" for measure in MEASURES for part in ("mean", "sd")]
    estimators = scored[[f"{estimator}_mean" for estimator in ECE_ESTIMATORS]]
    kept = scored[["source", "target", "model", "n", "seeds", *measures, "ece_if_calibrated_mean"]]
    return kept.assign(ece_least=estimators.min(axis=1), ece_most=estimators.max(axis=1))


def ratio_tables(directions: Sequence[Direction]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each measure on the target over the same in domain: per direction, and per model over all."""
    records = []
    pooled: dict[tuple[str, str], tuple[dict[str, Estimate], list[Estimate]]] = defaultdict(lambda: ({}, []))
    for direction in directions:
        home, target = direction.home, direction.target
        for model, seeds in direction.paired.items():
            if not (home and home.has(model, "ece") and target.has(model, "ece")):
                continue
            for measure in MEASURES:
                own, shifted = home.estimate(model, measure, seeds), target.estimate(model, measure, seeds)
                records.append(
                    target.scenario.record(model=model, measure=measure)
                    | _ratio(own, shifted)
                    | {"resampled": target.scenario.resampled({model: seeds})}
                )
                pooled[model, measure][0][home.scenario.source] = own
                pooled[model, measure][1].append(shifted)
    by_model = [
        {"model": model, "measure": measure, "directions": len(targets)}
        | _ratio(Estimate.mean(list(homes.values())), Estimate.mean(targets))
        for (model, measure), (homes, targets) in pooled.items()
    ]
    return pd.DataFrame(records), pd.DataFrame(by_model)


def _ratio(own: Estimate, shifted: Estimate) -> Record:
    interval = (shifted / own).interval(recentre=True).within(0, np.inf)
    return {"in_domain": own.value, "shifted": shifted.value} | bounds("ratio", interval)


def reliability_table(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    """The points of the reliability diagrams. `rows` is the mean over replicates."""
    records = []
    for scenario in scenarios:
        for model, fits in scenario.models.items():
            if scenario.ablation == BASE and scenario.two_classes and fits.has_scores:
                lines = list(fits.replicates.values())
                points = reliability(np.tile(scenario.labels, len(lines)), np.concatenate(lines))
                records += [
                    scenario.record(model=model, rows=n / len(lines), probability=said, positive_share=seen)
                    for n, said, seen in zip(*points, strict=True)
                ]
    return pd.DataFrame(records)


def training_priors(fits: pd.DataFrame | None) -> dict[tuple[str, str, int], tuple[float, bool]]:
    """By source, model and seed of the base fits: the training share of positives, and if it was weighted."""
    if fits is None:
        return {}
    return {
        (fit.source, fit.model, fit.seed): (fit.training_positive_share, bool(fit.class_weights))
        for fit in fits.itertuples()
        if fit.ablation == BASE and 0 < fit.training_positive_share < 1
    }


def compensation_tables(
    scenarios: Sequence[Scenario], fits: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The effect of compensation on Macro-F1: per model, and by stratum of over-prediction."""
    priors, records = training_priors(fits), []
    for scenario in scenarios:
        for model, own in scenario.models.items():
            for seed, logits in own.replicates.items():
                prior, weighted = priors.get((scenario.source, model, seed), (np.nan, False))
                if weighted and own.has_scores:
                    before = macro_f1(scenario.labels, logits > 0)
                    after = macro_f1(scenario.labels, compensate(logits, prior) > 0)
                    excess = (logits > 0).mean() - scenario.labels.mean()
                    records.append(scenario.record(model=model, before=before, after=after, excess=excess))
    if not records:
        return pd.DataFrame(), pd.DataFrame()
    runs = pd.DataFrame(records).eval("effect = after - before")
    by_model = runs.groupby(["source", "target", "model"], sort=False, as_index=False).agg(
        seeds=("effect", "size"),
        over_prediction=("excess", "mean"),
        macro_f1=("before", "mean"),
        compensated_macro_f1=("after", "mean"),
        effect_mean=("effect", "mean"),
        effect_sd=("effect", "std"),
    )
    strata = pd.cut(runs["excess"].round(12), [-np.inf, *STRATA.values()], labels=list(STRATA))
    by_stratum = [
        {"over_prediction": name, "fits": len(part), "effect_mean": part["effect"].mean()}
        | {"spearman": spearman(part["excess"], part["effect"])}
        for name, part in [*runs.groupby(strata, observed=True), ("all", runs)]
    ]
    return by_model, pd.DataFrame(by_stratum)
