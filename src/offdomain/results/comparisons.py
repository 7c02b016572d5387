"""Tables that compare models with each other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from offdomain.analysis.estimate import ALPHA, Interval
from offdomain.analysis.metrics import Array
from offdomain.analysis.rank_tests import DIGITS, block_ranks, friedman, holm, rank_biserial, wilcoxon
from offdomain.results.bootstrap import Measured
from offdomain.results.scenarios import Record, Scenario, listed
from offdomain.spec.schema import BASE

CANNOT_TELL = "cannot tell"
Missing = dict[tuple[str, str, str], list[int]]
"""The absent seeds, by source, target and model."""


def grids(scenarios: Sequence[Scenario], fits: pd.DataFrame | None) -> list[list[Scenario]]:
    """The scenarios in sets that share no model, such as a prompted LLM's and the rest; largest first."""
    trained = {(scenario.source, model) for scenario in scenarios for model in scenario.models}
    if fits is not None:
        trained |= {(fit.source, fit.model) for fit in fits.itertuples() if fit.ablation == BASE}
    linked: list[set[str]] = []
    for model in sorted({model for _, model in trained}):
        own = {source for source, other in trained if other == model}
        linked = [s for s in linked if not s & own] + [own.union(*(s for s in linked if s & own))]
    found = [[scenario for scenario in scenarios if scenario.source in sources] for sources in linked]
    return sorted(found, key=lambda grid: -sum(len(scenario.models) - 1 for scenario in grid))


def missing_cells(scenarios: Sequence[Scenario], fits: pd.DataFrame | None) -> Missing:
    """The base cells that a full grid would have and this one lacks, through divergence or otherwise.

    A model should have every seed that it has anywhere. If those are several, and part of another model's,
    it should have the other's too.
    """
    seeds: dict[str, set[int]] = {}
    for scenario in scenarios:
        for model, own in scenario.models.items():
            seeds.setdefault(model, set()).update(own.seeds)
    if fits is not None:
        for fit in fits[
            (fits["ablation"] == BASE) & fits["source"].isin([s.source for s in scenarios])
        ].itertuples():
            seeds.setdefault(fit.model, set()).add(int(fit.seed))
    missing = {}
    for scenario in scenarios:
        for model, known in sorted(seeds.items()):
            wanted = known.union(*(other for other in seeds.values() if len(known) > 1 and known < other))
            found = scenario.models.get(model)
            absent = sorted(wanted.difference(found.seeds if found else ()))
            if absent and not (found and found.deterministic):
                missing[scenario.source, scenario.target, model] = absent
    return missing


def cell_names(missing: Missing) -> str:
    names = [
        f"{model}, {source} → {target}, seed {', '.join(map(str, seeds))}"
        for (source, target, model), seeds in missing.items()
    ]
    return listed(names, most=20)


def judged(interval: Interval, above: str, below: str) -> Record:
    verdict = above if interval.low > 0 else below if interval.high < 0 else CANNOT_TELL
    return dict(zip(("difference", "low", "high"), interval.within(-1, 1), strict=True)) | {
        "verdict": verdict
    }


def comparisons_table(base: Sequence[Measured], missing: Missing) -> pd.DataFrame:
    """Paired differences in Macro-F1. The intervals of one scenario hold together at 95%."""
    records = []
    for measured in base:
        scenario = measured.scenario
        complete = [m for m in scenario.models if (scenario.source, scenario.target, m) not in missing]
        estimates = {model: measured.estimate(model, "macro_f1") for model in complete}
        pairs = list(combinations(complete, 2))
        for a, b in pairs:
            interval = (estimates[a] - estimates[b]).cautious_interval(len(pairs))
            seeds = [len(measured.statistics[model]) for model in (a, b)]
            records.append(
                scenario.record(model_a=a, model_b=b)
                | judged(interval, f"{a} is better", f"{b} is better")
                | {"n": len(scenario.labels), "seeds_a": seeds[0], "seeds_b": seeds[1]}
                | {"resampled": scenario.resampled({m: scenario.models[m].seeds for m in (a, b)})}
            )
    return pd.DataFrame(records)


def reversals_table(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Pairs of models whose order in one direction is the opposite of their order in the other."""
    if comparisons.empty:
        return comparisons
    both = comparisons[comparisons["source"] < comparisons["target"]].merge(
        comparisons,
        left_on=["source", "target", "model_a", "model_b"],
        right_on=["target", "source", "model_a", "model_b"],
        suffixes=("", "_back"),
    )
    flipped = both[both["difference"].round(DIGITS) * both["difference_back"].round(DIGITS) < 0]
    certain = (flipped["verdict"] != CANNOT_TELL) & (flipped["verdict_back"] != CANNOT_TELL)
    return flipped[["source", "target", "model_a", "model_b", "difference", "difference_back"]].assign(
        certain=certain
    )


def rank_tables(blocks: Sequence[Measured], missing: Missing) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Friedman's test, mean ranks and pairwise Wilcoxon tests, and what was refused.

    Models with several replicates are ranked per scenario and seed. A model with one would be counted once
    for each seed there, so where there is such a model, all are also ranked per scenario on their means.
    """
    models = sorted({model for m in blocks for model in m.statistics} | {model for *_, model in missing})
    seeded = [model for model in models if any(len(m.statistics.get(model, ())) > 1 for m in blocks)]
    families = {"scenario × seed": seeded} | ({"scenario": models} if seeded != models else {})
    places = {(m.scenario.source, m.scenario.target) for m in blocks}
    records: dict[str, list[Record]] = {"friedman": [], "mean_ranks": [], "wilcoxon": []}
    refused = []
    for unit, members in families.items():
        if len(members) < 2:
            continue
        gaps = {key: seeds for key, seeds in missing.items() if key[:2] in places and key[2] in members}
        gaps = gaps or (_unmatched_seeds(blocks, members) if members == seeded else {})
        if gaps:
            refused.append(
                f"Friedman and Wilcoxon tests by {unit} are refused for missing cells: {cell_names(gaps)}."
            )
            continue
        scores = _blocks(blocks, members, by_seed=members == seeded)
        if len(scores) < 2:
            refused.append(f"Friedman and Wilcoxon tests by {unit} need two blocks or more.")
            continue
        if len(members) == 2:
            refused.append(f"Friedman's test by {unit} needs three models; Wilcoxon's test compares the two.")
        for name, found in _rank_tests(scores, members).items():
            records[name] += [{"blocked_by": unit, "blocks": len(scores)} | record for record in found]
    return {name: pd.DataFrame(found) for name, found in records.items()}, refused


def _unmatched_seeds(blocks: Sequence[Measured], models: Sequence[str]) -> Missing:
    gaps = {}
    for scenario in (m.scenario for m in blocks):
        wanted = {seed for model in models for seed in scenario.models[model].seeds}
        for model in models:
            if absent := sorted(wanted.difference(scenario.models[model].seeds)):
                gaps[scenario.source, scenario.target, model] = absent
    return gaps


def _blocks(blocks: Sequence[Measured], models: Sequence[str], *, by_seed: bool) -> Array:
    values = [[m.values(model, "macro_f1")[:, 0] for model in models] for m in blocks]
    if by_seed:
        return np.vstack([np.column_stack(np.broadcast_arrays(*columns)) for columns in values])
    return np.array([[column.mean() for column in columns] for columns in values])


def _rank_tests(scores: Array, models: Sequence[str]) -> dict[str, list[Record]]:
    chi_squared, overall = friedman(scores) if len(models) > 2 else (np.nan, np.nan)
    pairs = {
        (models[a], models[b]): scores[:, a] - scores[:, b] for a, b in combinations(range(len(models)), 2)
    }
    raw = [wilcoxon(differences) for differences in pairs.values()]
    return {
        "friedman": [{"models": len(models), "chi_squared": chi_squared, "p": overall}] * (len(models) > 2),
        "mean_ranks": [
            {"model": model, "mean_rank": rank}
            for rank, model in sorted(zip(block_ranks(scores).mean(axis=0), models, strict=True))
        ],
        "wilcoxon": [
            {
                "model_a": a,
                "model_b": b,
                "difference": differences.mean(),
                "rank_biserial": rank_biserial(differences),
            }
            | {"p": p, "p_holm": adjusted, "significant": bool(adjusted < ALPHA and not overall >= ALPHA)}
            for ((a, b), differences), p, adjusted in zip(pairs.items(), raw, holm(raw), strict=True)
        ],
    }
