"""A source's champion, from stored weights to the registry's alias."""

import numpy as np

from offdomain.checkpoint import Checkpoint, Manifest
from offdomain.grid.keys import used_budget
from offdomain.grid.plan import Fit
from offdomain.grid.rowsets import RowSets
from offdomain.stages.project import Project
from offdomain.tracking.experiment import Experiment
from offdomain.tracking.fits import run_key
from offdomain.tracking.registry import ALIAS, Predict, register_champion

FILTER_CLASSES = ("fact", "opinion")
TRIAL_ROWS = 16
FLOAT32_TOLERANCE = 1e-3
MIXED_PRECISION_TOLERANCE = 0.25
"""In logits. Batches and devices differ between the fit and the trial, and so does their rounding."""


def crown(project: Project, experiment: Experiment, fit: Fit, rows: RowSets) -> dict[str, object]:
    store = project.store
    manifest = _manifest(project, fit, project.spec.classes.names)
    checkpoint = Checkpoint.write(
        store.champion(fit.source),
        manifest,
        store.weights(fit.key),
        store.weights(fit.opinion_filter.key) if fit.opinion_filter else None,
    )

    def trial(predict: Predict) -> None:
        """From raw text, the registered model must give the logits that the fit gave."""
        chosen = slice(None, None, max(len(fit.validation) // TRIAL_ROWS, 1))
        raw = rows.rows.set_index("id").loc[fit.validation.rows["id"][chosen], "raw_text"]
        gap = np.abs(
            predict(raw.tolist())["logit"].to_numpy() - store.validation_logits(fit.key)[chosen]
        ).max()
        exact = manifest.settings.get("precision", "float32") == "float32"
        if not gap <= (FLOAT32_TOLERANCE if exact else MIXED_PRECISION_TOLERANCE):
            raise ValueError(f"its logits differ from the fit's by up to {gap:.3g}")

    name = f"{project.name}-{fit.source}"
    version = register_champion(experiment, name, checkpoint, experiment.run_id(run_key(fit, store)), trial)
    return manifest.origin | {"uri": f"models:/{name}@{ALIAS}", "version": version}


def _manifest(project: Project, fit: Fit, classes: tuple[str, str]) -> Manifest:
    record = project.store.finished(fit.key)
    origin = {"study": project.name, "source": fit.source, "model": fit.model.name, "seed": fit.seed}
    return Manifest(
        family=fit.model.family,
        weights=record.weights,
        settings=used_budget(fit.model.family, fit.settings),
        cleaner=project.cleaner,
        classes=classes,
        threshold=0.0,
        origin=origin | {"outcome": record.outcome, "validation_macro_f1": record.validation_macro_f1},
        opinion_filter=_manifest(project, fit.opinion_filter, FILTER_CLASSES) if fit.opinion_filter else None,
    )
