"""Tables of plain scores: per fit, per model, beside no-skill rules, and on whole targets."""

from collections.abc import Sequence

import pandas as pd

from offdomain.analysis.scores import COLUMNS, no_skill, score
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import CELL, SCENARIO, Record, Scenario, is_in_domain, scenarios_of
from offdomain.spec.schema import BASE

COUNTS = ("n", "tp", "fp", "tn", "fn")
AVERAGED = tuple(column for column in COLUMNS if column not in (*COUNTS, "positive_share"))
SUMMARY = [
    *CELL,
    *("in_domain", "n", "positive_share", "seeds", "deterministic", "collapsed", "diverged"),
    *("majority_macro_f1", "coin_macro_f1"),
    *(f"{column}_{part}" for column in AVERAGED for part in ("mean", "sd")),
]


def scores_table(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    records = [
        scenario.record(model=model, ablation=scenario.ablation, seed=seed)
        | score(scenario.labels, logits, fits.has_scores)
        for scenario in scenarios
        for model, fits in scenario.models.items()
        for seed, logits in zip(fits.seeds, fits.logits, strict=True)
    ]
    frame = pd.DataFrame(records, columns=[*CELL, "seed", *COLUMNS])
    return frame.astype({"seed": int, "n": int} | dict.fromkeys(COUNTS[1:], "Int64"))


def replicate_scores(scores: pd.DataFrame, scenarios: Sequence[Scenario]) -> pd.DataFrame:
    """`scores` without the further seeds of deterministic models."""
    kept = {
        (*scenario.key, model, seed)
        for scenario in scenarios
        for model, fits in scenario.models.items()
        for seed in fits.replicates
    }
    return scores[pd.MultiIndex.from_frame(scores[[*SCENARIO, "model", "seed"]]).isin(kept)]


def summary_table(
    scenarios: Sequence[Scenario], scores: pd.DataFrame, fits: pd.DataFrame | None
) -> pd.DataFrame:
    """Means and sample deviations over replicates. A mean is empty if the metric is undefined for any."""
    cells = replicate_scores(scores, scenarios).groupby(CELL)[list(AVERAGED)]
    parts = [cells.mean(skipna=False).add_suffix("_mean"), cells.std(skipna=False).add_suffix("_sd")]
    averages = pd.concat(parts, axis=1).to_dict("index")
    outcomes = _outcomes(scenarios, fits)
    records = []
    for scenario in scenarios:
        rules = no_skill(len(scenario.labels), float(scenario.labels.mean()))
        planned = outcomes.get((scenario.source, scenario.ablation), {})
        lost = {model for model, ends in planned.items() if set(ends) == {"diverged"}}
        for model in sorted({*scenario.models, *lost}):
            found = scenario.models.get(model)
            records.append(
                _facts(scenario, model)
                | {
                    "seeds": len(found.replicates) if found else 0,
                    "deterministic": bool(found and found.deterministic),
                    "collapsed": planned.get(model, []).count("collapsed"),
                    "diverged": planned.get(model, []).count("diverged"),
                    "majority_macro_f1": rules["majority"].get("macro_f1"),
                    "coin_macro_f1": rules["biased coin"].get("macro_f1"),
                }
                | averages.get((scenario.source, scenario.target, model, scenario.ablation), {})
            )
    frame = pd.DataFrame(records, columns=SUMMARY)
    return frame.astype({"in_domain": bool, "majority_macro_f1": float, "coin_macro_f1": float})


def _facts(scenario: Scenario, model: str) -> Record:
    return scenario.record(
        model=model,
        ablation=scenario.ablation,
        in_domain=scenario.in_domain,
        n=len(scenario.labels),
        positive_share=float(scenario.labels.mean()),
    )


def _outcomes(
    scenarios: Sequence[Scenario], fits: pd.DataFrame | None
) -> dict[tuple[str, str], dict[str, list[str]]]:
    """By source and ablation, then by model. Without a record of training, test rows show what collapsed."""
    found: dict[tuple[str, str], dict[str, list[str]]] = {}
    if fits is not None:
        for fit in fits.itertuples():
            found.setdefault((fit.source, fit.ablation), {}).setdefault(fit.model, []).append(fit.outcome)
        return found
    for home in scenarios:
        if home.source == home.target and home.two_classes:
            found[home.source, home.ablation] = {
                model: ["collapsed" for line in own.replicates.values() if len(set(line > 0)) == 1]
                for model, own in home.models.items()
            }
    return found


def beside_no_skill(summary: pd.DataFrame, scenarios: Sequence[Scenario]) -> pd.DataFrame:
    """The rows of `summary` for these scenarios, each scenario followed by its two no-skill rules."""
    records: list[Record] = []
    by_scenario = dict(list(summary.groupby(SCENARIO)))
    for scenario in scenarios:
        records += by_scenario[scenario.key].assign(no_skill=False).to_dict("records")
        if scenario.two_classes:
            for rule, found in no_skill(len(scenario.labels), float(scenario.labels.mean())).items():
                means = {f"{column}_mean": value for column, value in found.items()}
                records.append(_facts(scenario, rule) | {"no_skill": True} | means)
    dropped = ("ablation", "in_domain", "majority_macro_f1", "coin_macro_f1")
    frame = pd.DataFrame(
        records, columns=[*(column for column in SUMMARY if column not in dropped), "no_skill"]
    )
    return frame.astype(dict.fromkeys(("seeds", "collapsed", "diverged"), "Int64"))


def whole_target_table(evidence: Evidence) -> pd.DataFrame:
    """Scores on all rows of each target that lies outside the source and has more than test rows."""
    other = evidence.other_target_rows
    if other is None or other.empty:
        return pd.DataFrame()
    other = other[other["ablation"] == BASE]
    tests = evidence.predictions.groupby(SCENARIO, observed=True).indices
    scenarios = []
    for (source, target), rows in sorted(
        other.groupby(["source", "target"], observed=True), key=lambda pair: pair[0]
    ):
        if not any(is_in_domain(source, corpus) for corpus in target.split("+")):
            test_rows = evidence.predictions.iloc[tests.get((source, target, BASE), [])]
            scenarios += scenarios_of(pd.concat([test_rows, rows]), evidence)
    return beside_no_skill(summary_table(scenarios, scores_table(scenarios), evidence.fits), scenarios)
