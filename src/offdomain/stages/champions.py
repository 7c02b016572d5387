"""A source's champion, from stored weights to the registry's alias."""

import numpy as np
import pandas as pd

from offdomain.analysis.scores import score
from offdomain.checkpoint import Checkpoint, TargetScore
from offdomain.grid.collect import target_logits
from offdomain.grid.keys import used_budget
from offdomain.grid.plan import Fit
from offdomain.manifest import Calibration, Manifest, Reference
from offdomain.spec.schema import members
from offdomain.stages.planning import Grid
from offdomain.stages.project import Project
from offdomain.tracking.experiment import Experiment
from offdomain.tracking.fits import run_key
from offdomain.tracking.registry import ALIAS, TRIAL_ROWS, Predict, register_champion

FILTER_CLASSES = ("fact", "opinion")
FLOAT32_TOLERANCE = 1e-3
MIXED_PRECISION_TOLERANCE = 0.25
"""In logits. Batches and devices differ between the fit and the trial, and so does their rounding."""


def crown(project: Project, experiment: Experiment, fit: Fit, grid: Grid) -> dict[str, object]:
    store = project.store
    manifest = _manifest(project, grid, fit, project.spec.classes.names)
    checkpoint = Checkpoint.write(
        store.champion(fit.source),
        manifest,
        store.weights(fit.key),
        store.weights(fit.opinion_filter.key) if fit.opinion_filter else None,
    )
    checkpoint.write_scores(_score(fit, frame) for frame in target_logits(fit, fit.targets, store))

    def trial(predict: Predict) -> None:
        """From raw text, the registered model must give the logits that the fit gave."""
        chosen = slice(None, None, max(len(fit.validation) // TRIAL_ROWS, 1))
        raw = grid.rows.rows.set_index("id").loc[fit.validation.rows["id"][chosen], "raw_text"]
        gap = np.abs(
            predict(raw.tolist())["logit"].to_numpy() - store.validation_logits(fit.key)[chosen]
        ).max()
        exact = manifest.settings.get("precision", "float32") == "float32"
        if not gap <= (FLOAT32_TOLERANCE if exact else MIXED_PRECISION_TOLERANCE):
            raise ValueError(f"its logits differ from the fit's by up to {gap:.3g}")

    name = f"{project.name}-{fit.source}"
    version = register_champion(experiment, name, checkpoint, experiment.run_id(run_key(fit, store)), trial)
    return manifest.origin | {"uri": f"models:/{name}@{ALIAS}", "version": version}


def _score(fit: Fit, predictions: pd.DataFrame) -> TargetScore:
    target, found = predictions["target"].iloc[0], score(predictions["label"], predictions["logit"])
    macro_f1, auroc = (None if np.isnan(found[name]) else found[name] for name in ("macro_f1", "auroc"))
    return TargetScore(
        target=target,
        in_domain=target in (fit.source, *members(fit.source)),
        n=len(predictions),
        macro_f1=macro_f1,
        auroc=auroc,
        error_rate=found["error_rate"],
        predicted_positive_share=found["predicted_positive_share"],
    )


def _manifest(project: Project, grid: Grid, fit: Fit, classes: tuple[str, str]) -> Manifest:
    record = project.store.finished(fit.key)
    origin = {"study": project.name, "source": fit.source, "model": fit.model.name, "seed": fit.seed}
    logits = project.store.validation_logits(fit.key)
    columns, *other_columns = dict.fromkeys(
        tuple(grid.audit.corpora[name]["settings"]["text"]) for name in members(fit.source)
    )
    first_step = fit.opinion_filter
    return Manifest(
        family=fit.model.family,
        weights=record.weights,
        settings=used_budget(fit.model.family, fit.settings),
        cleaner=project.cleaner,
        classes=classes,
        threshold=0.0,
        calibration=Calibration.fitted(logits, fit.validation.rows["label"].to_numpy()),
        reference=Reference.of(logits),
        source_positive_share=fit.training.positive_share,
        text_columns=columns,
        other_text_columns=tuple(other_columns),
        origin=origin | {"outcome": record.outcome, "validation_macro_f1": record.validation_macro_f1},
        opinion_filter=_manifest(project, grid, first_step, FILTER_CLASSES) if first_step else None,
    )
