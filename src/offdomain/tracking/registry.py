"""Champions into the MLflow registry, and checkpoints out of it."""

import tempfile
import warnings
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from offdomain.checkpoint import SCORES, Checkpoint
from offdomain.errors import OffdomainError, UnfinishedError
from offdomain.files import remove
from offdomain.host import PACKAGE
from offdomain.manifest import MANIFEST
from offdomain.models.families import FAMILIES
from offdomain.tracking.connection import FAILURES, recording, tracking_uri, without_password
from offdomain.tracking.experiment import Experiment

ALIAS = "champion"
DIGEST_TAG = "checkpoint_digest"
REQUIREMENTS = ("mlflow", "numpy", "pandas", "regex", "scikit-learn", "scipy")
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


def register_champion(
    experiment: Experiment, name: str, checkpoint: Checkpoint, run_id: str, trial: Callable[[Predict], None]
) -> str:
    """Give the alias to the version that holds `checkpoint`, making one if none does, and return its number.

    MLflow registers a model that cannot load without complaint, so the version is loaded back and has to
    pass `trial` first.
    """
    client = experiment.client
    with recording(experiment.uri):
        same = client.search_model_versions(f"tags.{DIGEST_TAG} = '{checkpoint.manifest.digest}'")
        # A version's files are its run's artifacts, and go when a deleted run is collected.
        version = next((found for found in same if (found.name, found.run_id) == (name, run_id)), None)
        if version:
            stored_in = f"{_artifact(checkpoint)}/artifacts/{checkpoint.folder.name}"
            client.log_artifact(run_id, str(checkpoint.folder / SCORES), stored_in)
        version = version or _add_version(experiment, name, checkpoint, run_id)
        number = str(version.version)
        if str(client.get_registered_model(name).aliases.get(ALIAS)) != number:
            with tempfile.TemporaryDirectory() as folder:
                stored = _download(f"models:/{name}/{number}", experiment.uri, Path(folder))
                try:
                    trial(mlflow.pyfunc.load_model(str(stored)).predict)
                except Exception as error:
                    raise UnfinishedError(
                        f"Version {number} of {name} failed its trial and did not become the {ALIAS}: "
                        f"{error}\nDelete that version in MLflow, and train again."
                    ) from error
            client.set_registered_model_alias(name, ALIAS, number)
    return number


def download_checkpoint(model_uri: str, folder: Path) -> Path:
    uri = tracking_uri()
    try:
        stored = _download(model_uri, uri, folder)
    except FAILURES as error:
        raise OffdomainError(
            without_password(f"{model_uri} cannot be read from MLflow at {uri}: {error}\n")
            + "Run this in the folder that holds mlflow.db, or set MLFLOW_TRACKING_URI."
        ) from error
    for manifest in stored.glob(f"artifacts/*/{MANIFEST}"):
        return manifest.parent
    raise OffdomainError(f"{model_uri} was not registered by offdomain.")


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
    return client.create_model_version(name, source, run_id, tags=tags)
