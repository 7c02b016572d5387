"""The methods paragraph: what the lock file records of training, and what the evaluation did."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from offdomain import __version__
from offdomain.analysis.adaptation import EVIDENCE
from offdomain.analysis.thresholds import REPEATS
from offdomain.report.result_layouts import intervals
from offdomain.results.analyse import Results
from offdomain.results.scenarios import SEEDS


def methods_paragraph(results: Results, lock: Mapping[str, Any] | None, positive: str) -> str:
    training = (
        _training(lock) if lock else ["Predictions were supplied as a file; training is not described here."]
    )
    return " ".join([*training, *_evaluation(results, positive)])


def _joined(names: Iterable[object]) -> str:
    *most, last = [str(name) for name in names] or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def _corpus(name: str, corpus: Mapping[str, Any]) -> str:
    splits = corpus.get("splits", {})
    sizes = [f"{splits[part]['rows']:,} {part}" for part in ("train", "validation", "test") if part in splits]
    details = [corpus.get("citation", "").rstrip("."), f"{_joined(sizes)} rows" if sizes else ""]
    return f"{name} ({'; '.join(filter(None, details))})" if any(details) else name


def _patch(patch: Mapping[str, Any]) -> str:
    return ", ".join(
        _patch(value)
        if isinstance(value, Mapping)
        else f"{key}: {_joined(value) if isinstance(value, list) else value}"
        for key, value in patch.items()
        if value not in (None, {}, [])
    )


def _training(lock: Mapping[str, Any]) -> Iterator[str]:
    study, models = lock.get("study", {}), lock.get("models", {})
    if corpora := lock.get("corpora"):
        yield f"The corpora were {_joined(_corpus(name, corpus) for name, corpus in corpora.items())}."
    if terms := lock.get("cleaner", {}).get("terms"):
        yield (
            f"Texts were cleaned without sight of their labels, and {len(terms):,} source terms were removed."
        )
    if splits := study.get("splits"):
        shares = "/".join(f"{100 * share:.4g}" for share in splits)
        yield (
            "Duplicates were removed before splitting, and corpora without official splits were split "
            f"{shares}, once for all seeds."
        )
    if sample := study.get("sample"):
        yield f"Each source's training rows were capped at {sample:,} by a stratified sample."
    if screen := study.get("opinion_filter"):
        where = "in the main fits" if screen["base"] else "in an ablation"
        yield (
            f"An opinion filter, {screen['model'] or study['models'][0]} trained on {screen['corpus']}, "
            f"dropped the training rows that it called opinion, {where}."
        )
    if models:
        names = [
            f"{name} (revision {model['revision'][:12]})" if model.get("revision") else name
            for name, model in models.items()
            if name in study.get("models", models)
        ]
        seeds = study.get("seeds", ())
        yield (
            f"We trained {_joined(names)} on {_joined(study.get('train', ()))}, with "
            f"seed{'s' * (len(seeds) != 1)} {_joined(seeds)}."
        )
    if (budget := study.get("budget")) and any(model["family"] == "encoder" for model in models.values()):
        yield (
            "All encoders shared one budget, with no tuning per model: learning rate "
            f"{budget['learning_rate']:g}, batch size {budget['batch_size']}, at most "
            f"{budget['max_tokens']} tokens, an epoch limit of {budget['epochs']} with patience "
            f"{budget['patience']}, warm-up {budget['warmup']:g}, weight decay {budget['weight_decay']:g}, "
            f"{'class weights from the training rows' if budget['class_weights'] else 'no class weights'}, "
            f"and {lock.get('precision', budget['precision'])} precision. The epoch was chosen on the "
            "source's validation rows alone."
        )
    if ablations := study.get("ablations"):
        yield (
            f"The ablations were {_joined(f'{name} ({_patch(patch)})' for name, patch in ablations.items())}."
        )
    if libraries := lock.get("libraries"):
        yield f"The software was {_joined(f'{name} {version}' for name, version in libraries.items())}."


def _evaluation(results: Results, positive: str) -> Iterator[str]:
    tables = results.tables
    if "fits" in tables:
        outcomes = tables["fits"]["outcome"]
        yield (
            f"Of {len(outcomes):,} fits, {(outcomes == 'collapsed').sum()} collapsed and "
            f"{(outcomes == 'diverged').sum()} diverged."
        )
    yield (
        f"Results were computed with offdomain {__version__}. The positive class is {positive}, and a row "
        "is called positive when its probability exceeds 0.5. The main metric is Macro-F1."
    )
    if drawn := {
        kind for table in tables.values() if "resampled" in table for kind in table["resampled"].dropna()
    }:
        counted = "seeds and of rows" if any(kind.startswith(SEEDS) for kind in drawn) else "rows"
        yield f"We give {intervals(drawn)}. They are widened by Student's t for the number of {counted}."
    yield "A deterministic model counts as one replicate."
    if "calibration" in tables:
        yield "ECE is the top-label error over 15 equal-width bins."
    if tables["thresholds"]["crossfit_gain"].notna().any():
        yield (
            f"Threshold gains come from stratified two-fold cross-fitting with {REPEATS} repeats; they use "
            "target labels, so they are diagnostic and not zero-shot results."
        )
    if tables["adaptation"]["labels"].any():
        yield (
            "Adapted results fit a rule on one half of the target's test rows and score the other. With "
            "labels, the threshold moves to the quantile of the estimated prevalence if a sign test finds "
            f"false positives and false negatives out of balance at the level {EVIDENCE:g}."
        )
    if "comparisons" in tables:
        yield "Models were compared by paired bootstrap intervals, Bonferroni-corrected within each scenario."
    if "wilcoxon" in tables:
        tests = "Friedman's test and " * ("friedman" in tables)
        yield f"We also report {tests}Wilcoxon signed-rank tests with Holm's correction."
