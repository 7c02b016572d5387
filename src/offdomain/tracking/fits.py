"""One MLflow run per fit, filled from the store."""

import json
import math
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from statistics import fmean

import pandas as pd
from mlflow.entities import Dataset, DatasetInput, InputTag

from offdomain.analysis.scores import score
from offdomain.files import digest_of
from offdomain.grid.collect import target_logits, validation_logits
from offdomain.grid.keys import used_budget
from offdomain.grid.plan import Fit
from offdomain.grid.rowsets import RowSet
from offdomain.grid.store import FitRecord, Store
from offdomain.models.protocol import Epoch
from offdomain.spec.schema import members
from offdomain.tracking.connection import recording
from offdomain.tracking.experiment import Experiment, RunContent

METRICS = (
    *("macro_f1", "mcc", "auroc", "auprc", "ece", "brier", "error_rate"),
    *("precision_positive", "recall_positive", "predicted_positive_share", "n"),
)
MLFLOW_DIGEST_LENGTH = 36


def run_key(fit: Fit, store: Store) -> str:
    return digest_of([fit.identity, fit.key, store.finished(fit.key).weights])


def log_fit(experiment: Experiment, fit: Fit, store: Store) -> None:
    key = run_key(fit, store)
    row_sets = [fit.validation, *fit.scored_rows]
    state = digest_of([list(fit.targets), [(rows.name, rows.digest, rows.ids_digest) for rows in row_sets]])
    if experiment.holds(key, state):
        return
    record = store.finished(fit.key)
    tests, validation = target_logits(fit, fit.targets, store), validation_logits(fit, store)
    others = target_logits(fit, fit.other_target_rows, store)
    # Always the same two files, so that a rewritten run keeps no outdated one.
    tables = {
        "predictions": tests,
        "other_predictions": [*others, *(v.assign(target=fit.source) for v in validation)],
    }
    with recording(experiment.uri), tempfile.TemporaryDirectory() as folder:
        for name, frames in tables.items():
            if frames:
                pd.concat(frames).to_parquet(Path(folder, f"{name}.parquet"), index=False)
        test_rows = dict.fromkeys(rows for sets in fit.targets.values() for rows in sets)
        content = RunContent(
            name=fit.name,
            params=_parameters(fit, record),
            tags={"outcome": record.outcome, "device": record.device, "fit_key": fit.key}
            | {f"digest/{rows.name}": rows.digest for rows in test_rows},
            metrics=_metrics(fit, record, tests, validation),
            curves={
                f"epoch/{field.name}": [asdict(epoch)[field.name] for epoch in record.epochs]
                for field in fields(Epoch)
            },
            inputs=[_input(fit.training, "training"), _input(fit.validation, "validation")],
            artifacts=list(Path(folder).iterdir()),
        )
        experiment.write("fit", key, state, content)


def _parameters(fit: Fit, record: FitRecord) -> dict[str, object]:
    return {
        **fit.identity,
        "family": fit.model.family,
        **({"model_revision": fit.model.revision} if fit.model.revision else {}),
        **{name: value for name, value in asdict(fit.treatment).items() if value},
        **used_budget(fit.model.family, fit.settings),
        "training_rows": len(fit.training),
        "training_digest": fit.training.digest,
        "validation_rows": len(fit.validation),
        "validation_digest": fit.validation.digest,
        **{f"version/{library}": version for library, version in record.libraries.items()},
    }


def _metrics(
    fit: Fit, record: FitRecord, tests: list[pd.DataFrame], validation: list[pd.DataFrame]
) -> dict[str, float]:
    """Keys name no source, so that the fits of all sources line up in the compare view."""
    scores = {frame["target"].iloc[0]: score(frame["label"], frame["logit"]) for frame in tests}
    groups = {f"target/{target}": found for target, found in scores.items() if len(members(target)) == 1}
    if validation:
        groups["validation"] = score(validation[0]["label"], validation[0]["logit"])
        groups["in_domain"] = scores[fit.source]
    metrics = {f"{group}/{name}": found[name] for group, found in groups.items() for name in METRICS}
    inside = {fit.source, *members(fit.source)}
    outside = [found["macro_f1"] for target, found in scores.items() if target not in inside]
    if defined := [value for value in outside if not math.isnan(value)]:
        metrics["off_domain/mean_macro_f1"] = fmean(defined)
    if record.epochs:
        metrics |= {"fit/best_epoch": record.best_epoch, "fit/skipped_steps": record.skipped_steps}
    return metrics | {"fit/seconds": record.seconds}


def _input(rows: RowSet, context: str) -> DatasetInput:
    # MLflow's own digest reads only the first 10,000 rows.
    source = json.dumps({"uri": "out/audit/rows.parquet"})
    dataset = Dataset(rows.name, rows.digest[:MLFLOW_DIGEST_LENGTH], "local", source)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", context)])


def mark_current(experiment: Experiment, fits: Iterable[Fit], store: Store) -> bool:
    """Tag the runs of the plan's trained fits as current, and no others. True if any changed."""
    return experiment.flag("fit", "current", {run_key(fit, store) for fit in fits if store.record(fit.key)})
