"""Checkpoints made on the spot, without Ray or MLflow."""

import tempfile
from pathlib import Path

from model_fixtures import SETTINGS, TRAIN, examples

from offdomain.checkpoint import Checkpoint, TargetScore
from offdomain.files import folder_digest
from offdomain.grid.keys import used_budget
from offdomain.manifest import Calibration, Manifest, Reference
from offdomain.models.families import FAMILIES
from offdomain.models.resolve import resolve_model
from offdomain.text.cleaner import Cleaner

VALIDATION = examples(90, seed=1)
SCORES = [
    TargetScore("north", True, 120, 0.91, 0.97, 0.08, 0.35),
    TargetScore("south", False, 400, 0.42, 0.63, 0.55, 0.88),
    TargetScore("wire", False, 200, None, None, 0.31, 0.31),
]


def make_checkpoint(folder, encoder=None, model="tfidf-logistic", settings=SETTINGS):
    """`model`, or the encoder in a folder, fitted on a few texts where "hoax" is fake and "council" real."""
    resolved = resolve_model(str(encoder or model), Path(folder).parent)
    trained = FAMILIES[resolved.family].fit(resolved, settings, 1, TRAIN, VALIDATION)
    with tempfile.TemporaryDirectory() as weights:
        trained.classifier.save(Path(weights))
        manifest = Manifest(
            family=resolved.family,
            weights=folder_digest(Path(weights)),
            settings=used_budget(resolved.family, settings),
            cleaner=Cleaner.edited((), ()),
            classes=("real", "fake"),
            threshold=0.0,
            calibration=Calibration.fitted(trained.validation_logits, VALIDATION.labels),
            reference=Reference.of(trained.validation_logits),
            source_positive_share=float(VALIDATION.labels.mean()),
            text_columns=("text",),
            origin={"study": "made", "source": "north", "model": resolved.name, "seed": 1},
        )
        checkpoint = Checkpoint.write(Path(folder), manifest, Path(weights))
    checkpoint.write_scores(SCORES)
    return checkpoint
