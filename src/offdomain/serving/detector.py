"""The public way to use a trained checkpoint."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from offdomain.checkpoint import Checkpoint


@dataclass(frozen=True)
class Detector:
    checkpoint: Checkpoint
    _download: tempfile.TemporaryDirectory[str] | None = field(default=None, repr=False)
    """Keeps a registered model's files for as long as the detector lives."""

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """Open a checkpoint folder, or a registered model such as `models:/demo-politics@champion`."""
        if not str(model).startswith("models:"):
            return cls(Checkpoint.open(Path(model).expanduser()))
        from offdomain.tracking.registry import download_checkpoint

        download = tempfile.TemporaryDirectory()
        return cls(Checkpoint.open(download_checkpoint(str(model), Path(download.name))), download)

    def predict(self, texts: str | Iterable[str]) -> pd.DataFrame:
        """One row per raw text: `prediction`, `probability` of the positive class, and `logit`."""
        return self.checkpoint.predict(texts)
