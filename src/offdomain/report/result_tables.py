"""How each table of results is shown to a reader: its columns, headings and caption."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from offdomain.analysis.resampling import DRAWS
from offdomain.analysis.thresholds import REPEATS
from offdomain.report import page
from offdomain.report.page import NO_VALUE, cell_text
from offdomain.results.evidence import BASE
from offdomain.results.scenarios import scenario_name

DRAWN = (
    f"Brackets hold 95% intervals from {DRAWS:,} bootstrap draws of seeds and test rows (or their groups)."
)
SPREAD = "Mean ± standard deviation over seeds; rows are not resampled, and one replicate has no deviation."
MEANS = "Means over seeds; nothing is resampled."
LEADING = "Averaged over the encoders, or over all models where there is none."
RULES = "Majority and biased coin read no text, and are told the true share of {positive} rows."

MEASURE_NAMES = {
    "ece": "ECE",
    "ece_10": "ECE, 10 bins",
    "ece_20": "ECE, 20 bins",
    "ece_30": "ECE, 30 bins",
    "ece_equal_mass": "ECE, equal mass",
    "ece_debiased": "ECE, debiased",
    "ece_kernel": "Kernel",
    "brier": "Brier",
    "nll": "NLL",
}


@dataclass(frozen=True)
class Table(page.Table):
    """A table whose `numbers` are already text, such as "0.71 ± 0.02", and still align as numbers."""

    numbers: tuple[str, ...] = ()

    def columns(self) -> list[dict[str, Any]]:
        pairs = zip(self.headings, super().columns(), strict=True)
        return [column | {"numeric": name in self.numbers} for name, column in pairs]


@dataclass(frozen=True)
class Layout:
    caption: str
    headings: Mapping[str, str]
    """By column. A column `x` may stand for `x_mean` with `x_sd`, or for `x` with its interval."""
    formats: Mapping[str, str] = field(default_factory=dict)
    intervals: Mapping[str, str] = field(default_factory=dict)
    """For a column whose bounds are not `x_low` and `x_high`, what comes before `low` and `high`."""


WHERE = {"scenario": "Source → target", "n": "n"}
WHO = {**WHERE, "model": "Model"}
PAIR = {"model_a": "Model A", "model_b": "Model B"}
SIDES = {"scenario": "Source → target", "source_n": "n, source", "n": "n, target"}
PERFORMANCE = {
    **WHO,
    "seeds": "Seeds",
    "macro_f1": "Macro-F1",
    "mcc": "MCC",
    "auroc": "AUROC",
    "auprc_mean": "AUPRC",
    "accuracy_mean": "Accuracy",
    "precision_positive_mean": "Precision",
    "recall_positive_mean": "Recall",
    "predicted_positive_share_mean": "Called {positive}",
}
SHARES = {"predicted_positive_share_mean": ".0%"}
RATIOS = {"measure": "Measure", "in_domain": "In domain", "shifted": "Shifted", "ratio": "Ratio"}
OF_POSITIVES = "Precision and recall are of the {positive} class."

LAYOUTS = {
    "diagnoses": Layout(
        f"The diagnosis of each direction. {LEADING} {DRAWN}",
        {**WHERE, "diagnosis": "Diagnosis", "sentence": "Evidence"},
    ),
    "model_diagnoses": Layout(
        f"The diagnosis of each model alone. {DRAWN}",
        {**WHO, "diagnosis": "Diagnosis", "sentence": "Evidence"},
    ),
    "in_domain": Layout(f"Performance in domain. {SPREAD} {OF_POSITIVES} {RULES}", PERFORMANCE, SHARES),
    "transfer": Layout(
        f"Zero-shot performance off domain. {SPREAD} {OF_POSITIVES} {RULES}", PERFORMANCE, SHARES
    ),
    "whole_target": Layout(
        f"Zero-shot performance on all rows of each target. Secondary: it enters no ranking. {SPREAD} "
        f"{RULES}",
        PERFORMANCE,
        SHARES,
    ),
    "degradation": Layout(
        "Macro-F1 lost and retained off domain, paired by seed. ± is the standard deviation over seeds. "
        f"{DRAWN}",
        {**WHO, "seeds": "Seeds", "source_macro_f1": "In domain", "macro_f1": "Off domain"}
        | {"drop": "Drop", "retention": "Retention"},
        {"retention": ".1%"},
    ),
    "thresholds": Layout(
        "Diagnostic, as it uses target labels: the Macro-F1 that a better threshold recovers. Gains are "
        f"cross-fitted on two folds, {REPEATS} times; the oracle is fitted and scored on the same rows, and "
        f"is optimistic. The share is gain over loss, empty when the loss may be zero. {LEADING} {DRAWN}",
        {
            **WHERE,
            "loss": "Loss",
            "crossfit_gain": "Gain",
            "share": "Share",
            "crossfit_macro_f1": "Macro-F1 reached",
        }
        | {"balanced_gain": "Gain in balanced accuracy", "oracle_gain": "Oracle gain"},
        {"share": "z.0%"},
        {"crossfit_gain": "gain_"},
    ),
    "decomposition": Layout(
        "Diagnostic: the loss in four parts that sum to it. S and T are Macro-F1 on source and target, * "
        f"is the oracle threshold, and p the source reweighted to the target's class balance. {LEADING} "
        f"{MEANS}",
        {**WHERE, "loss": "Loss, S − T", "source_threshold": "Source threshold, S − S*"}
        | {"prior": "Class balance, S* − S*p", "discrimination": "Ranking, S*p − T*"}
        | {"target_threshold": "Target threshold, T* − T"},
    ),
    "threshold_tests": Layout(
        "Exploratory one-sided Wilcoxon tests over fits, with Holm's correction over this table. Rows are "
        "not resampled, and the fits share them, so the p-values are too small; trust the intervals first.",
        {**WHERE, "quantity": "Quantity", "fits": "Fits", "mean": "Mean", "p": "p", "p_holm": "p, Holm"},
    ),
    "calibration": Layout(
        "Calibration. ECE is the top-label error over 15 equal-width bins; beside it stand what a perfectly "
        f"calibrated model would show on as many rows, and the range of seven estimators. {SPREAD}",
        {**WHO, "ece": "ECE", "ece_if_calibrated_mean": "If calibrated", "ece_least": "Least of 7"}
        | {"ece_most": "Most of 7", "brier": "Brier", "nll": "NLL"},
    ),
    "model_calibration_ratios": Layout(
        f"Mean calibration error off domain over the mean in domain; n as in the calibration table. {DRAWN}",
        {"model": "Model", "directions": "Directions", **RATIOS},
        {"ratio": ".2f"},
    ),
    "calibration_ratios": Layout(
        f"Calibration error off domain over that in domain, per direction. {DRAWN}",
        {**WHO, **RATIOS},
        {"ratio": ".2f"},
    ),
    "reliability": Layout(
        "The points of the reliability diagrams, with seeds pooled; nothing is resampled.",
        {
            **WHO,
            "rows": "Rows in bin",
            "probability": "Mean probability",
            "positive_share": "Truly {positive}",
        },
        {"rows": ",.1f"},
    ),
    "compensation": Layout(
        "Class-weight compensation: probabilities divided by the training class weights, with no target "
        f"labels. Over-prediction is the share called {{positive}} less the true share. {SPREAD}",
        {**WHO, "over_prediction": "Over-prediction", "macro_f1": "Macro-F1"}
        | {"compensated_macro_f1": "Compensated", "effect": "Effect"},
    ),
    "compensation_strata": Layout(
        "The effect of compensation by over-prediction, and Spearman's correlation between the two. Each fit "
        "counts once per target; nothing is resampled.",
        {
            "over_prediction": "Over-prediction",
            "fits": "n, fits",
            "effect_mean": "Mean effect",
            "spearman": "Spearman",
        },
    ),
    "score_shift": Layout(
        "Scores within each true class, source against target. If only the class balance had changed, the "
        f"distances would be near 0, as far as n allows. {MEANS}",
        {**SIDES, "model": "Model", "true_class": "Class", "source_logit": "Mean logit, source"}
        | {"target_logit": "Mean logit, target", "ks": "KS", "wasserstein": "Wasserstein"}
        | {"jensen_shannon": "Jensen-Shannon"},
    ),
    "label_shift": Layout(
        "A pure label shift against the real transfer. The control is the source's test rows reweighted to "
        "the target's class balance. Errors are of the {positive} share as two estimators judge it without "
        f"labels; a target error well above the control's speaks against label shift alone. {MEANS}",
        {**WHO, "positive_share": "Truly {positive}", "control_macro_f1": "Macro-F1, control"}
        | {"macro_f1": "Macro-F1, target", "control_bbse_error": "BBSE error, control"}
        | {
            "bbse_error": "BBSE error, target",
            "control_em_error": "EM error, control",
            "em_error": "EM error, target",
        },
    ),
    "domain_classifiers": Layout(
        "How well TF-IDF words tell two domains apart within one class; 0.5 is not at all. Mean over two "
        "held-out halves of a sample; nothing is resampled.",
        {**SIDES, "true_class": "Class", "auroc": "AUROC"},
    ),
    "association_counts": Layout(
        "Exploratory: terms whose odds ratio with the {positive} class differs between the domains, at a "
        "false discovery rate of 5%. Rows count as independent; nothing is resampled.",
        {**SIDES, "terms": "Terms tested", "changed": "Changed", "reversed": "Changed sign"},
    ),
    "associations": Layout(
        "Exploratory: the most changed terms. A log odds ratio above 0 points to {positive}. n as in the "
        "table of counts; nothing is resampled.",
        {"scenario": "Source → target", "term": "Term", "source_log_odds": "Log odds ratio, source"}
        | {"target_log_odds": "Log odds ratio, target", "z": "z", "q": "q"},
    ),
    "comparisons": Layout(
        f"Paired differences in Macro-F1, from {DRAWS:,} bootstrap draws. The intervals of one scenario hold "
        "together at 95%, and widen steeply below five seeds. With one seed, a verdict is about that fit and "
        "not about the model.",
        {**WHERE, **PAIR, "difference": "A − B", "verdict": "Verdict", "resampled": "Resampled"},
        intervals={"difference": ""},
    ),
    "reversals": Layout(
        "Pairs of models whose order reverses with the direction. A reversal is certain when both paired "
        "intervals, over seeds and rows, exclude zero; otherwise it may be noise.",
        {**WHERE, **PAIR, "difference": "A − B", "difference_back": "A − B, other way", "certain": "Certain"},
    ),
    "friedman": Layout(
        "Friedman's test on Macro-F1. It takes blocks as independent though they share test rows, so p is "
        "too small; nothing is resampled.",
        {"blocked_by": "Block", "blocks": "n, blocks", "models": "Models", "chi_squared": "χ²", "p": "p"},
    ),
    "mean_ranks": Layout(
        "Mean ranks by Macro-F1; 1 is best. Nothing is resampled.",
        {"blocked_by": "Block", "blocks": "n, blocks", "model": "Model", "mean_rank": "Mean rank"},
        {"mean_rank": ".2f"},
    ),
    "wilcoxon": Layout(
        "Two-sided Wilcoxon signed-rank tests with Holm's correction; nothing is resampled. A "
        "rank-biserial correlation below 0 favours B. Among three models or more, a pair is significant "
        "only if Friedman's test is.",
        {"blocked_by": "Block", "blocks": "n, blocks", **PAIR, "difference": "A − B"}
        | {"rank_biserial": "Rank-biserial", "p": "p", "p_holm": "p, Holm", "significant": "Significant"},
    ),
    "ablations": Layout(
        f"Each ablation against the base, paired by seed. ± is the standard deviation over seeds. {DRAWN} "
        "p is Wilcoxon's, over the pairs of fits alone.",
        {**WHO, "pairs": "Pairs", "base_macro_f1": "Macro-F1, base", "macro_f1": "Macro-F1, ablated"}
        | {"difference": "Change", "verdict": "Verdict", "p": "p"},
        intervals={"difference": ""},
    ),
    "summary": Layout(
        f"Further metrics of every model, ablations included. FPR is the false-positive rate. {MEANS}",
        {
            **WHO,
            "seeds": "Seeds",
            "error_rate_mean": "Error rate",
            "balanced_accuracy_mean": "Balanced accuracy",
        }
        | {
            "weighted_f1_mean": "Weighted F1",
            "f1_positive_mean": "F1, {positive}",
            "f1_negative_mean": "F1, {negative}",
        }
        | {"recall_at_1pct_fpr_mean": "Recall at 1% FPR", "recall_at_5pct_fpr_mean": "Recall at 5% FPR"},
    ),
    "scores": Layout(
        "Every fit on every target; nothing is resampled.",
        {**WHO, "seed": "Seed", "macro_f1": "Macro-F1", "auroc": "AUROC", "ece": "ECE"}
        | {"tp": "TP", "fp": "FP", "tn": "TN", "fn": "FN"},
        {"seed": "d"},
    ),
    "fits": Layout(
        "Every planned fit. A collapsed fit gives all validation rows one class; a diverged one has no "
        "predictions.",
        {"source": "Source", "model": "Model", "ablation": "Ablation", "seed": "Seed", "outcome": "Outcome"}
        | {"training_rows": "n, training", "best_epoch": "Epoch", "skipped_steps": "Skipped steps"}
        | {"validation_macro_f1": "Validation Macro-F1"},
        {"seed": "d"},
    ),
}
P_VALUES = ("p", "p_holm", "q")
ROW_NAMES = ("scenario", "n", "source_n")


def shown(name: str, tables: Mapping[str, pd.DataFrame], classes: tuple[str, str]) -> Table:
    """The table `name` as the page and LaTeX show it."""
    layout, words = LAYOUTS[name], dict(zip(("negative", "positive"), classes, strict=True))
    frame = _with_names(tables[name], tables["summary"], words)
    cells = pd.DataFrame({column: _cells(frame, column, layout) for column in layout.headings})
    if "scenario" in cells:
        again = cells["scenario"] == cells["scenario"].shift()
        for column in cells.columns.intersection(ROW_NAMES):
            cells[column] = cells[column].mask(again & (cells[column] == cells[column].shift()), "")
    headings = {column: heading.format(**words) for column, heading in layout.headings.items()}
    numbers = tuple(c for c in cells if c not in frame or frame[c].dtype.kind in "iuf")
    return Table(layout.caption.format(**words), cells, headings, numbers=numbers)


def _with_names(frame: pd.DataFrame, summary: pd.DataFrame, classes: Mapping[str, str]) -> pd.DataFrame:
    frame = frame.copy()
    if "target" in frame:
        keys = list(
            zip(frame["source"], frame["target"], frame.get("ablation", [BASE] * len(frame)), strict=True)
        )
        frame["scenario"] = [scenario_name(*key) for key in keys]
        if "n" not in frame:
            sizes = {(row.source, row.target, row.ablation): row.n for row in summary.itertuples()}
            frame["n"] = [sizes[key] for key in keys]
    for outcome in frame.columns.intersection(["collapsed", "diverged"]):
        frame["model"] = [
            f"{model} ({count} {outcome})" if count else model
            for model, count in zip(frame["model"], frame[outcome].fillna(0), strict=True)
        ]
    for column, names in (("measure", MEASURE_NAMES), ("true_class", classes)):
        if column in frame:
            frame[column] = frame[column].map(names)
    return frame


def _cells(frame: pd.DataFrame, column: str, layout: Layout) -> list[str]:
    def texts(name: str) -> list[str]:
        values = frame[name] if name in frame else [None] * len(frame)
        return [cell_text(value, layout.formats.get(column)) for value in values]

    if column in P_VALUES:
        return ["< 0.001" if p < 0.001 else cell_text(p) for p in frame[column]]
    bound = layout.intervals.get(column, f"{column}_")
    parts = (
        texts(column if column in frame else f"{column}_mean"),
        texts(f"{column}_sd"),
        texts(f"{bound}low"),
        texts(f"{bound}high"),
    )
    return [
        value + f" ± {sd}" * (sd != NO_VALUE) + f" [{low}, {high}]" * (low != NO_VALUE)
        for value, sd, low, high in zip(*parts, strict=True)
    ]
