"""From evidence to every table of the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from offdomain.analysis.resampling import can_resample
from offdomain.results import comparisons, confidence, contrasts, domains, errors, performance, transfer
from offdomain.results.ablations import ablations_table
from offdomain.results.adaptation import LABEL_COUNTS, adaptation_table
from offdomain.results.bootstrap import Direction, Measured, directions_of, measure, shared_seeds
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import Scenario, listed, scenario_name, scenarios_of
from offdomain.spec.schema import BASE

ALWAYS = ("scores", "summary", "thresholds", "adaptation", "diagnoses")


@dataclass(frozen=True)
class Results:
    tables: dict[str, pd.DataFrame]
    """By file stem. Those in `ALWAYS` are there even when empty; the others only when they have rows."""
    left_out: list[str]
    """What could not be computed, and why."""


def analyse(evidence: Evidence) -> Results:
    """The same evidence, in any order of rows, gives the same tables."""
    scenarios = scenarios_of(evidence.predictions, evidence)
    base = [scenario for scenario in scenarios if scenario.ablation == BASE]
    measured = [measure(scenario) for scenario in scenarios if scenario.two_classes]
    one_class = [scenario for scenario in scenarios if not scenario.two_classes]
    rates = [errors.measure_errors(scenario) for scenario in one_class]
    base_measured = [m for m in measured if m.scenario.ablation == BASE]
    directions, base_directions = directions_of(measured), directions_of(base_measured)
    blocks = _without_repeated_rows(base_measured)
    main, *apart = comparisons.grids(base, evidence.fits) or [[]]
    unranked = sorted({scenario.source for grid in apart for scenario in grid})
    holes = [comparisons.missing_cells(grid, evidence.fits) for grid in (main, *apart)]
    missing = {cell: seeds for grid in holes for cell, seeds in grid.items()}

    scores = performance.scores_table(scenarios)
    summary = performance.summary_table(scenarios, scores, evidence.fits)
    compared = comparisons.comparisons_table(base_measured, missing)
    ranks, refused = comparisons.rank_tables(
        [m for m in blocks if m.scenario.source not in unranked], holes[0]
    )
    if unranked:
        refused.append(
            f"These sources share no model with the others, so rank tests leave them out: {listed(unranked)}."
        )
    tables = {
        "scores": scores,
        "summary": summary,
        "in_domain": performance.beside_no_skill(summary, [s for s in base if s.in_domain]),
        "transfer": performance.beside_no_skill(summary, [s for s in base if not s.in_domain]),
        "whole_target": performance.whole_target_table(evidence),
        "degradation": transfer.degradation_table(directions),
        "thresholds": transfer.thresholds_table(scenarios, directions),
        "decomposition": transfer.decomposition_table(directions),
        "threshold_tests": transfer.threshold_tests_table(directions),
        "adaptation": adaptation_table([d.target for d in base_directions], evidence, base),
        "calibration": confidence.calibration_table(summary),
        "reliability": confidence.reliability_table(scenarios),
        "score_shift": domains.score_shift_table(base_directions),
        "label_shift": domains.label_shift_table(base_directions, evidence),
        "comparisons": compared,
        "reversals": comparisons.reversals_table(compared),
        **ranks,
        "ablations": ablations_table(measured, scores),
        "one_class": errors.one_class_table(rates),
        "errors_by_category": errors.by_category_table(scenarios, evidence.rows),
        "confident_errors": errors.confident_errors_table(one_class, evidence.rows),
        "crossed_ablations": contrasts.crossed_table([*measured, *rates], evidence.changes),
        "two_step": contrasts.two_step_table([*measured, *rates], evidence.changes),
        "opinion_filter": pd.DataFrame(evidence.screening),
        "fits": _fits_table(evidence),
    }
    tables["diagnoses"], tables["model_diagnoses"] = transfer.diagnosis_tables(scenarios, directions)
    tables["calibration_ratios"], tables["model_calibration_ratios"] = confidence.ratio_tables(
        base_directions
    )
    tables["compensation"], tables["compensation_strata"] = confidence.compensation_tables(
        [m.scenario for m in blocks], evidence.fits
    )
    left_out = [*evidence.notes, *_gaps(scenarios, directions), *_absent_inputs(evidence, tables), *refused]
    most_labels = tables["adaptation"].groupby(["source", "target"])["labels"].max()
    if small := [scenario_name(*key) for key, most in most_labels.items() if most < LABEL_COUNTS[-1]]:
        left_out.append(
            "A rule is fitted on half of the test rows, so these targets are too small for some numbers of "
            f"labels: {listed(small)}."
        )
    if missing:
        left_out.append(
            f"Comparisons that need a missing cell are refused: {comparisons.cell_names(missing)}."
        )
    if evidence.rows is not None:
        lexical, reasons = domains.lexical_tables([s for s in base if not s.in_domain], evidence.rows)
        tables |= lexical
        left_out += reasons
    kept = {
        name: table.reset_index(drop=True) for name, table in tables.items() if name in ALWAYS or len(table)
    }
    return Results(kept, left_out)


def _without_repeated_rows(measured: Sequence[Measured]) -> list[Measured]:
    """Drop the members of a pooled source, whose rows also stand under the pool."""
    pools = {m.scenario.source for m in measured if m.scenario.source == m.scenario.target}
    return [
        m
        for m in measured
        if not (
            m.scenario.in_domain and m.scenario.target != m.scenario.source and m.scenario.source in pools
        )
    ]


def _fits_table(evidence: Evidence) -> pd.DataFrame:
    if evidence.fits is None:
        return pd.DataFrame()
    names = ["source", "model", "ablation"]
    return evidence.fits.astype(dict.fromkeys(names, str)).sort_values([*names, "seed"])


def _gaps(scenarios: Sequence[Scenario], directions: Sequence[Direction]) -> Iterator[str]:
    base = {(s.source, s.target): s for s in scenarios if s.ablation == BASE}
    gaps = {
        "These targets have one class, so only their error rate and shares are reported": [
            s.name for s in scenarios if not s.two_classes
        ],
        "Intervals and cross-fitting need each class in two rows, or two groups, or more": [
            s.name for s in scenarios if s.two_classes and not can_resample(s.labels, s.units)
        ],
        "Loss, retention, decomposition, calibration ratios and score shift need the same fits scored on "
        "in-domain rows of both classes (target equal to source), which these lack": [
            name for direction in directions for name in _unpaired(direction)
        ],
        "Ranking, calibration and thresholds need scores, and these models give only verdicts": sorted(
            {model for s in scenarios for model, fits in s.models.items() if not fits.has_scores}
        ),
        "These ablated models share no seed with a base fit, so there is nothing to pair them with": [
            f"{model}, {s.name}"
            for s in scenarios
            for model in s.models
            if (s.source, s.target) not in base or model not in shared_seeds(s, base[s.source, s.target])
        ],
    }
    yield from (f"{reason}: {listed(names)}." for reason, names in gaps.items() if names)
    if not scenarios:
        yield "No fit has predictions, so there is nothing to score."
    elif all(scenario.in_domain for scenario in scenarios):
        yield "No target lies outside its source, so there is no transfer to diagnose."
    if {len(scenario.models) for scenario in base.values()} == {1}:
        yield "Model comparisons need two models with the same source and target."


def _unpaired(direction: Direction) -> list[str]:
    scenario, paired = direction.target.scenario, direction.paired
    if not paired:
        return [scenario.name]
    return [
        f"{model}, {scenario.name}, seed {seed}"
        for model, fits in scenario.models.items()
        for seed in fits.seeds
        if seed not in paired.get(model, ())
    ]


def _absent_inputs(evidence: Evidence, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    if evidence.fits is None:
        yield (
            "Class-weight compensation, EM prior estimates and prior corrections need the training priors, "
            "which were not given."
        )
    else:
        if tables["compensation"].empty:
            yield "Class-weight compensation: no base fit with predictions was trained with class weights."
        diverged = tables["fits"][tables["fits"]["outcome"] == "diverged"]
        names = [
            f"{fit.model} on {fit.source} ({fit.ablation}), seed {fit.seed}" for fit in diverged.itertuples()
        ]
        if names:
            yield f"These fits diverged and have no predictions, so means leave them out: {listed(names)}."
    if evidence.rows is None:
        yield "Domain classifiers and term associations need the texts, which were not given."
    if evidence.other_target_rows is None:
        yield "Whole-target scores need predictions for the targets' other rows, which were not given."
