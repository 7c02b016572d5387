"""The MLflow runs of the audit and of the evaluation."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from offdomain.files import digest_of, file_digest
from offdomain.tracking.experiment import Experiment, RunContent


def log_audit(experiment: Experiment, key: str, folder: Path, lock_file: Path) -> None:
    """The corpora's texts (rows.parquet) stay on this machine."""
    files = [path for path in sorted(folder.iterdir()) if path.name != "rows.parquet"]
    table = pd.read_csv(folder / "corpora.csv", converters={"corpus": str}).set_index("corpus")
    numbers = table.select_dtypes("number").stack().dropna()
    metrics = {f"{corpus}/{column}": float(value) for (corpus, column), value in numbers.items()}
    _log_stage(experiment, "audit", key, files, metrics, lock_file)


def log_evaluation(
    experiment: Experiment, key: str, folder: Path, matrix: pd.DataFrame, lock_file: Path
) -> None:
    """`matrix` has the mean Macro-F1 of each model and source (rows) on each target (columns)."""
    metrics = {
        "/".join(["macro_f1", *map(_key_part, names)]): float(value)
        for names, value in matrix.stack().dropna().items()
    }
    _log_stage(
        experiment, "evaluation", key, [folder / "report.html", folder / "results"], metrics, lock_file
    )


def _log_stage(
    experiment: Experiment,
    kind: str,
    key: str,
    artifacts: list[Path],
    metrics: Mapping[str, float],
    lock_file: Path,
) -> None:
    # Other content makes another run: MLflow would keep the files and metrics that no longer apply.
    key = state = digest_of([key, [file_digest(path) for path in artifacts if path.is_file()]])
    if not experiment.holds(key, state):
        experiment.write(
            kind, key, state, RunContent(kind, metrics=metrics, artifacts=[*artifacts, lock_file])
        )
    experiment.flag(kind, "current", {key})


def _key_part(name: str) -> str:
    """MLflow keys hold no `+` or `@`, and must be plain relative paths."""
    return re.sub(r"[^\w. -]|\.\.+|^\.", "_", name.replace("+", " and "))
