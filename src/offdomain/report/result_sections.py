"""What the results page says, and in what order."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from offdomain.analysis import diagnosis
from offdomain.report.adaptation_section import verdicts
from offdomain.report.page import Block, Callout, Details, Section, Table
from offdomain.report.result_layouts import DRAWN, intervals
from offdomain.report.result_tables import shown
from offdomain.results.analyse import Results
from offdomain.results.comparisons import CANNOT_TELL
from offdomain.results.scenarios import is_in_domain, scenario_name
from offdomain.spec.schema import BASE

ADVICE = {
    diagnosis.REVERSED: "Read a few rows of each class in both corpora, and check which label is positive.",
    diagnosis.COLLAPSED: (
        "Check whether the fits learned anything in domain. If they did, train on rows like the target's."
    ),
    diagnosis.CHANCE: "No threshold will help. Train on rows like the target's.",
    diagnosis.MISPLACED: "Move the threshold with `offdomain adapt`; that needs a few labels, no training.",
    diagnosis.RANKING_LOST: (
        "A threshold alone will not repair this. Add rows like the target's to the source."
    ),
    diagnosis.PRIOR: "Macro-F1 depends on the class balance; compare AUROC or balanced accuracy instead.",
    diagnosis.MIXED: "No one mend will do; the decomposition under Thresholds shows what each could recover.",
    diagnosis.UNCLEAR: "Add test rows or seeds.",
}
CALM = (diagnosis.HOLDS, diagnosis.SKILLED, diagnosis.ONE_CLASS, diagnosis.UNCLEAR)
GRAVE = (diagnosis.REVERSED, diagnosis.COLLAPSED, diagnosis.CHANCE, diagnosis.RANKING_LOST)


def _diagnoses(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for row in results.tables["diagnoses"].itertuples():
        tone: Literal["alarm", "caution", "plain"]
        tone = "alarm" if row.diagnosis in GRAVE else "plain" if row.diagnosis in CALM else "caution"
        subject = scenario_name(row.source, row.target)
        blocks.append(Callout(row.sentence, row.diagnosis, subject, ADVICE.get(row.diagnosis, ""), tone))
    if not blocks:
        return ["There is no direction to diagnose; the last sections say why."]
    models = sorted(set(results.tables["diagnoses"]["models"]))
    whose = models[0] if len(models) == 1 else "the encoders, or of all models where there is none"
    drawn = DRAWN.format(intervals=intervals(results.tables["diagnoses"]["resampled"]))
    return [f"Each diagnosis averages the fits of {whose}. {drawn}", *_failed_fits(results), *blocks]


def _failed_fits(results: Results) -> list[Block]:
    summary = results.tables["summary"]
    models = summary[summary["ablation"] == BASE].drop_duplicates(["source", "model"])
    meanings = {
        "collapsed": "These fits give one class to every row in domain, and count in all means",
        "diverged": "These fits have no predictions, and count in no mean",
    }
    blocks: list[Block] = []
    for outcome, meaning in meanings.items():
        failed = models[models[outcome] > 0]
        names = [
            f"{n} of {model} on {source}"
            for source, model, n in failed[["source", "model", outcome]].to_numpy()
        ]
        if names:
            blocks.append(Callout(f"{meaning}: {'; '.join(names)}.", f"{outcome} fits", tone="caution"))
    return blocks


def _comparisons(results: Results, classes: tuple[str, str]) -> list[Block]:
    """Directions in the open, and the in-domain pairs folded behind them."""
    if "comparisons" not in results.tables:
        return []
    pairs = results.tables["comparisons"]
    note = f"The data name a winner in {(pairs['verdict'] != CANNOT_TELL).sum()} of {len(pairs)} comparisons."
    if "reversals" in results.tables:
        certain = results.tables["reversals"]["certain"]
        note += (
            f" The order of two models reverses with the direction in {len(certain)} "
            f"case{'s' * (len(certain) > 1)}, of which {certain.sum() or 'none'} can be told from noise."
        )
    at_home = list(map(is_in_domain, pairs["source"], pairs["target"]))
    first, *rest = (
        shown("comparisons", results.tables | {"comparisons": part}, classes)
        for _, part in pairs.groupby(np.array(at_home))
    )
    return [note, first, *(Details("In domain", [table]) for table in rest)]


def sections_of(
    results: Results,
    made: Mapping[str, Block],
    probes: Mapping[str, Mapping[str, Block]],
    methods: str,
    classes: tuple[str, str],
) -> list[Section]:
    def have(*names: str) -> list[Block]:
        blocks = (made.get(name) for name in names)
        return [block for block in blocks if block and not (isinstance(block, Table) and block.frame.empty)]

    def folded(summary: str, *names: str) -> list[Block]:
        return [Details(summary, have(*names))] if have(*names) else []

    sections: dict[str, list[Block]] = {
        "Diagnoses": [*_diagnoses(results), *folded("Each model alone", "model_diagnoses")],
        "Transfer map": have("figure_heat_map"),
        "Which model is better": [*_comparisons(results, classes), *have("reversals")],
        "Performance": [
            *have("in_domain", "transfer"),
            *have(
                "degradation", "figure_performance", "figure_auroc_against_macro_f1", "figure_predicted_share"
            ),
            *folded("Scores on whole targets", "whole_target"),
            *folded("Further metrics", "summary"),
        ],
        "Error rates": [
            *have("one_class", "errors_by_category"),
            *folded("The most confident errors", "confident_errors"),
        ],
        "Calibration": [
            *have("calibration", "figure_reliability"),
            *folded("How many times worse off domain", "model_calibration_ratios", "calibration_ratios"),
        ],
        "Class weights": have("compensation", "figure_compensation", "compensation_strata"),
        "Thresholds": [*have("thresholds", "decomposition"), *folded("Exploratory tests", "threshold_tests")],
        "Repair": [
            *verdicts(results.tables["adaptation"]),
            *have("figure_adaptation"),
            *folded("Every decision rule", "adaptation"),
        ],
        "What shifted": [
            *have("score_shift", "domain_classifiers", "label_shift", "association_counts"),
            *folded("The most changed terms", "associations"),
        ],
        "Rank tests": have("friedman", "wilcoxon", "figure_mean_ranks"),
        "Ablations": have("ablations", "crossed_ablations"),
        "Opinion filter": have("opinion_filter", "two_step"),
        **{title: list(blocks.values()) for title, blocks in probes.items()},
        "Left out": [Callout(reason) for reason in results.left_out],
        "Methods": [methods, *folded("Every fit", "fits")],
    }
    return [Section(title, blocks) for title, blocks in sections.items()]
