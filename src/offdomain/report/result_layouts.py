"""How each table of results is shown to a reader: its columns, headings and caption."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from offdomain.analysis.resampling import DRAWS
from offdomain.analysis.thresholds import REPEATS
from offdomain.results.scenarios import ONE_SEED, SEEDS

DRAWN = "Brackets hold {intervals}."
"""Filled in by `intervals`."""
SPREAD = (
    "Means over seeds, ± their standard deviation; rows are not resampled. A deterministic model counts as "
    "one seed, and has no deviation."
)
RATES = f"{DRAWN} They are never narrower than Wilson's interval."
MEANS = "Means over seeds; nothing is resampled."
LEADING = "Averaged over the encoders, or over all models where there is none."
RULES = "Majority and biased coin read no text, and are told the true share of {positive} rows."

MEASURE_NAMES = {
    "macro_f1": "Macro-F1",
    "error_rate": "Error rate",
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
RULE_NAMES = {
    "untouched": "Untouched",
    "compensation": "Compensation",
    "em": "EM prior",
    "bbse": "BBSE prior",
    "source_prior_quantile": "Source-prior quantile",
    "labels": "Labelled sample",
}


def intervals(resampled: Iterable[object]) -> str:
    """What the intervals cover, given the `resampled` column of their table."""
    kinds = set(map(str, resampled))
    seeds = "seeds and " * any(kind.startswith(SEEDS) for kind in kinds)
    words = f"95% intervals from {DRAWS:,} bootstrap draws of {seeds}test rows (or their groups)"
    if any(ONE_SEED in kind for kind in kinds):
        which = "where a model has one seed" if seeds else "with one seed"
        words += f"; {which}, they speak of that fit and not of the model"
    return words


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
    "mcc_mean": "MCC",
    "auroc_mean": "AUROC",
    "auprc_mean": "AUPRC",
    "precision_positive_mean": "Precision",
    "recall_positive_mean": "Recall",
}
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
    "in_domain": Layout(f"Performance in domain. {SPREAD} {OF_POSITIVES} {RULES}", PERFORMANCE),
    "transfer": Layout(f"Zero-shot performance off domain. {SPREAD} {OF_POSITIVES} {RULES}", PERFORMANCE),
    "whole_target": Layout(
        f"Zero-shot performance on all rows of each target. Secondary: it enters no ranking. {SPREAD} "
        f"{RULES}",
        PERFORMANCE,
    ),
    "degradation": Layout(
        "Macro-F1 lost and retained off domain, paired by seed. ± is the standard deviation over seeds. "
        f"{DRAWN}",
        {**WHO, "seeds": "Seeds", "source_macro_f1": "In domain", "macro_f1": "Off domain"}
        | {"drop": "Drop", "retention": "Retention"},
        {"retention": ".1%"},
    ),
    "thresholds": Layout(
        "Diagnostic, as it uses target labels: the Macro-F1 that a better threshold recovers, cross-fitted "
        f"on two folds, {REPEATS} times. The share is gain over loss, empty when the loss may be zero. A "
        f"biased coin reaches 0.500. {LEADING} {DRAWN}",
        {
            **WHERE,
            "loss": "Loss",
            "crossfit_gain": "Gain",
            "share": "Share",
            "crossfit_macro_f1": "Reached",
        }
        | {"balanced_gain": "Gain in balanced accuracy"},
        {"share": "z.0%"},
        {"crossfit_gain": "gain_"},
    ),
    "decomposition": Layout(
        "Diagnostic: the loss in four parts that sum to it, (S − S*) + (S* − S*p) + (S*p − T*) + (T* − T). "
        "S and T are Macro-F1 on source and target, and p is the source reweighted to the target's class "
        "balance. * is the oracle threshold, fitted and scored on the same rows, so T* − T is optimistic. "
        f"{LEADING} {DRAWN}",
        {**WHERE, "loss": "Loss", "source_threshold": "Source threshold", "prior": "Class balance"}
        | {"discrimination": "Ranking", "target_threshold": "Target threshold (oracle gain)"},
    ),
    "adaptation": Layout(
        "Decision rules. Each is fitted on one half of the target's test rows and scored on the other, "
        f"{2 * REPEATS} times. Untouched and compensation are zero-shot; the others are adapted, on "
        "unlabelled target text and the number of random labels shown. Moved is how often the threshold did. "
        f"{DRAWN} They are of the mean gain: one sample of labels may do better or worse.",
        {**WHO, "rule": "Rule", "labels": "Labels", "macro_f1": "Macro-F1", "gain": "Gain", "moved": "Moved"},
        {"moved": ".0%"},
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
        | {"ece_most": "Most of 7", "brier": "Brier", "nll_mean": "NLL"},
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
        "intervals exclude zero; otherwise it may be noise.",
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
        | {"difference": "Change", "verdict": "Verdict", "p": "p", "resampled": "Resampled"},
        intervals={"difference": ""},
    ),
    "crossed_ablations": Layout(
        "Where one ablation makes the changes of two others, each change's effect: the mean of making it "
        "first and second, so that the two sum to the whole. The share is empty where the whole may be "
        f"zero. {DRAWN}",
        {**WHO, "metric": "Metric", "change": "Ablation", "difference": "Effect", "verdict": "Verdict"}
        | {"whole": "Both together", "share": "Share", "resampled": "Resampled"},
        {"share": ".0%"},
        {"difference": ""},
    ),
    "opinion_filter": Layout(
        "The training rows that the filter calls opinion, and its own score on held-out rows of its corpus. "
        "Nothing is resampled.",
        {"source": "Source", "training_rows": "n, training", "dropped": "Dropped"}
        | {"dropped_of_positive": "Of {positive} rows", "dropped_of_negative": "Of {negative} rows"}
        | {"filter": "Filter", "filter_macro_f1": "Its Macro-F1", "filter_test_rows": "n, its test"},
        {"dropped_of_positive": ".1%", "dropped_of_negative": ".1%"},
    ),
    "two_step": Layout(
        "Training without opinion (two steps) against training on all rows, and against dropping as many "
        f"rows of each class at random. Paired by seed, on the same test rows. {DRAWN}",
        {**WHO, "metric": "Metric", "two_step": "Two steps", "against": "Against", "other": "Its score"}
        | {"difference": "Difference", "verdict": "Two steps are", "resampled": "Resampled"},
        intervals={"difference": ""},
    ),
    "one_class": Layout(
        f"Targets of one class have an error rate and nothing else. {RATES} The change is an ablation's from "
        "the base, paired by seed.",
        {**WHO, "true_class": "All rows are", "seeds": "Seeds", "error_rate": "Error rate"}
        | {"difference": "Change", "resampled": "Resampled"},
        {"error_rate": ".1%", "difference": "+.1%"},
        {"difference": ""},
    ),
    "errors_by_category": Layout(
        f"Error rates within each value of a corpus's metadata column. {RATES}",
        {"scenario": "Source → target", "model": "Model", "category": "Value", "n": "n"}
        | {"error_rate": "Error rate"},
        {"error_rate": ".1%"},
    ),
    "confident_errors": Layout(
        "Each model's surest errors on the targets of one class, by its mean logit over seeds, with the "
        "start of the cleaned text. Nothing is resampled.",
        {**WHO, "id": "Row", "probability": "P({positive})", "text": "Text"},
    ),
    "summary": Layout(
        f"Further metrics of every model, ablations included. FPR is the false-positive rate. {MEANS}",
        {
            **WHO,
            "seeds": "Seeds",
            "accuracy_mean": "Accuracy",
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
