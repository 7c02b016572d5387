"""Champions into the MLflow registry, and checkpoints out of it."""

import re
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.store.artifact.utils.models import get_model_name_and_version
from mlflow.types import ColSpec, Schema
from pandas.testing import assert_frame_equal

from offdomain.checkpoint import SCORES, Checkpoint
from offdomain.errors import OffdomainError, UnfinishedError
from offdomain.files import remove
from offdomain.host import PACKAGE
from offdomain.manifest import MANIFEST
from offdomain.models.families import FAMILIES
from offdomain.tracking.connection import FAILURES, connect, recording, tracking_uri, without_password
from offdomain.tracking.experiment import Experiment, RunContent

ALIAS = "champion"
TRIAL_ROWS = 16
DIGEST_TAG = "checkpoint_digest"
REQUIREMENTS = ("mlflow", "numpy", "pandas", "pyarrow", "regex", "scikit-learn", "scipy")
# No input schema: a named one refuses a list of texts, and an unnamed one would silently classify the first
# column of a table, which may be its ids. The checkpoint checks its input itself.
SIGNATURE = ModelSignature(
    outputs=Schema(
        [
            ColSpec("string", "prediction"),
            *(ColSpec("double", name) for name in ("probability", "threshold", "logit")),
        ]
    ),
)

Predict = Callable[[list[str]], pd.DataFrame]
Trial = Callable[[Predict], None]


@dataclass(frozen=True)
class Version:
    name: str
    number: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


def register_champion(
    experiment: Experiment, name: str, checkpoint: Checkpoint, run_id: str, trial: Trial
) -> str:
    """Give the alias to the version that holds `checkpoint`, and return its number."""
    client = experiment.client
    with recording(experiment.uri):
        version = _version_holding(experiment, name, checkpoint, run_id)
        if str(client.get_registered_model(name).aliases.get(ALIAS)) != version.number:
            _try(version, experiment.uri, trial, f" and did not become the {ALIAS}")
            client.set_registered_model_alias(name, ALIAS, version.number)
    return version.number


def register_adapted(parent: Version, checkpoint: Checkpoint, texts: list[str]) -> Version:
    """A new version beside `parent`, with a run of its own and no alias. It is tried on some `texts`."""
    manifest, tried = checkpoint.manifest, texts[:TRIAL_ROWS]
    assert manifest.adaptation
    lineage = {name: value for name, value in asdict(manifest.adaptation).items() if value is not None}
    estimates = {
        name + end: value
        for name in ("gain", "auroc")
        for end, value in zip(("", "_low", "_high"), lineage.pop(name, ()), strict=False)
    }
    content = RunContent(
        name=f"{manifest.origin['source']} / adapted to {lineage['pool']}",
        params=lineage,
        metrics={"threshold": manifest.threshold, **estimates},
    )
    experiment = Experiment(manifest.origin["study"])
    experiment.write("adaptation", manifest.digest, manifest.digest, content)
    with recording(experiment.uri):
        version = _version_holding(experiment, parent.name, checkpoint, experiment.run_id(manifest.digest))
        expected = checkpoint.predict(tried)
        _try(version, experiment.uri, lambda predict: assert_frame_equal(predict(tried), expected, atol=1e-3))
    return version


def download_checkpoint(model_uri: str, folder: Path) -> tuple[Checkpoint, Version]:
    if not re.fullmatch(r"models:/[^/@]+[@/][^/]+/?", model_uri):
        raise OffdomainError(
            f"{model_uri} names no version. Use models:/<study>-<source>@{ALIAS} or models:/<name>/<number>."
        )
    uri = tracking_uri()
    try:
        name, number = get_model_name_and_version(connect(uri), model_uri)  # type: ignore[no-untyped-call]
        version = Version(name, str(number))
        stored = _download(version.uri, uri, folder)
    except FAILURES as error:
        raise OffdomainError(
            without_password(f"{model_uri} cannot be read from MLflow at {uri}: {error}\n")
            + "Run this in the folder that holds mlflow.db, or set MLFLOW_TRACKING_URI."
        ) from error
    for manifest in stored.glob(f"artifacts/*/{MANIFEST}"):
        return Checkpoint.open(manifest.parent), version
    raise OffdomainError(f"{model_uri} was not registered by offdomain.")


def _version_holding(experiment: Experiment, name: str, checkpoint: Checkpoint, run_id: str) -> Version:
    """Made if there is none."""
    client = experiment.client
    for found in client.search_model_versions(f"tags.{DIGEST_TAG} = '{checkpoint.manifest.digest}'"):
        # A version's files are its run's artifacts, and go when a deleted run is collected.
        if (found.name, found.run_id) == (name, run_id):
            if checkpoint.scores:
                stored_in = f"{_artifact(checkpoint)}/artifacts/{checkpoint.folder.name}"
                client.log_artifact(run_id, str(checkpoint.folder / SCORES), stored_in)
            return Version(name, str(found.version))
    return Version(name, str(_add_version(experiment, name, checkpoint, run_id).version))


def _try(version: Version, uri: str, trial: Trial, consequence: str = "") -> None:
    """MLflow registers a model that cannot load without complaint, so it is loaded back."""
    with tempfile.TemporaryDirectory() as folder:
        stored = _download(version.uri, uri, Path(folder))
        try:
            trial(mlflow.pyfunc.load_model(str(stored)).predict)
        except Exception as error:
            raise UnfinishedError(
                f"Version {version.number} of {version.name} failed its trial{consequence}: {error}\n"
                "Delete that version in MLflow, and run the same command again."
            ) from error


def _download(model_uri: str, uri: str, folder: Path) -> Path:
    return Path(mlflow.artifacts.download_artifacts(model_uri, dst_path=str(folder), tracking_uri=uri))


def _artifact(checkpoint: Checkpoint) -> str:
    return f"model-{checkpoint.manifest.digest[:8]}"


def _add_version(experiment: Experiment, name: str, checkpoint: Checkpoint, run_id: str) -> ModelVersion:
    client, manifest = experiment.client, checkpoint.manifest
    needed = sorted({*REQUIREMENTS}.union(*(FAMILIES[family].requirements for family in manifest.families)))
    artifact = _artifact(checkpoint)
    # MLflow asks for an input example, and would load the model once more to try it.
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(record=True),
    ):
        mlflow.pyfunc.save_model(
            folder,
            python_model=str(PACKAGE / "tracking" / "pyfunc_model.py"),
            artifacts={"checkpoint": str(checkpoint.folder)},
            code_paths=[str(PACKAGE)],
            signature=SIGNATURE,
            # A local label such as torch's "+cpu" is on no package index.
            pip_requirements=[f"{library}=={metadata.version(library).split('+')[0]}" for library in needed],
        )
        remove(Path(folder, "__pycache__"))
        client.log_artifacts(run_id, folder, artifact)
    try:
        client.create_registered_model(name, description=f"Champions of the study {experiment.study}.")
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    source = f"{client.get_run(run_id).info.artifact_uri}/{artifact}"
    tags = {DIGEST_TAG: manifest.digest} | {key: str(value) for key, value in manifest.origin.items()}
    if done := manifest.adaptation:
        tags |= {"adapted_from": done.parent, "adapted_to": done.pool, "labels": str(done.labels)}
    return client.create_model_version(name, source, run_id, tags=tags)
