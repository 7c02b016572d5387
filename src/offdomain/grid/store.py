"""A study's `out/` folder: finished fits and scorings, under their content keys."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from offdomain.errors import OffdomainError
from offdomain.files import PARTIAL_PREFIX, folder_digest, read_record, remove, replacing, write_record
from offdomain.models.protocol import Epoch, Outcome, Trained

FORMAT_VERSION = 1


@dataclass(frozen=True)
class FitRecord:
    outcome: Outcome
    weights: str
    """The digest of the weights; empty for a diverged fit, which has none."""
    validation_macro_f1: float | None
    best_epoch: int
    epochs: tuple[Epoch, ...]
    seconds: float
    device: str
    threads: int
    libraries: dict[str, str]

    @property
    def skipped_steps(self) -> int:
        return sum(epoch.skipped_steps for epoch in self.epochs)


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def audit(self) -> Path:
        return self.folder / "audit"

    @property
    def scratch(self) -> Path:
        """For one command's working files."""
        return self.folder / f"{PARTIAL_PREFIX}scratch"

    @property
    def failures(self) -> Path:
        return self.folder / "failures"

    def new_scratch(self) -> Path:
        self.scratch.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def champion(self, source: str) -> Path:
        return self.folder / "champions" / source

    def weights(self, key: str) -> Path:
        return self._fit(key) / "weights"

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Hold the study for one command. The system frees the lock when a process dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.folder / ".lock").acquire(blocking=False)
        except Timeout:
            raise OffdomainError(
                f"Another offdomain command is working on {self.folder.parent}. Wait for it, or stop it."
            ) from None
        with held:
            marker = self.folder / "format.json"
            if marker.exists():
                read_record(marker, FORMAT_VERSION)
            else:
                write_record(marker, FORMAT_VERSION, {})
            self._clear_partials()
            try:
                yield
            finally:
                self._clear_partials()

    def fit_keys(self) -> list[str]:
        folders = (record.parent.name for record in self.folder.glob("fits/*/fit.json"))
        return [name for name in folders if not name.startswith(PARTIAL_PREFIX)]

    def record(self, key: str) -> FitRecord | None:
        file = self._fit(key) / "fit.json"
        if not file.exists():
            return None
        fields = read_record(file, FORMAT_VERSION)
        fields["epochs"] = tuple(Epoch(**epoch) for epoch in fields["epochs"])
        return FitRecord(**fields)

    def finished(self, key: str) -> FitRecord:
        record = self.record(key)
        if record is None:
            raise LookupError(f"the fit {key} is not in the store")
        return record

    def save_fit(self, key: str, trained: Trained, **measured: Any) -> FitRecord:
        with replacing(self._fit(key)) as folder:
            weights = ""
            if trained.classifier is not None and trained.validation_logits is not None:
                (folder / "weights").mkdir(parents=True)
                trained.classifier.save(folder / "weights")
                weights = folder_digest(folder / "weights")
                np.save(folder / "validation.npy", trained.validation_logits)
            record = FitRecord(
                outcome=trained.outcome,
                weights=weights,
                best_epoch=trained.best_epoch,
                epochs=trained.epochs,
                device=trained.device,
                **measured,
            )
            write_record(folder / "fit.json", FORMAT_VERSION, asdict(record))
        return record

    def drop_weights(self, key: str) -> int:
        """Delete a fit's weights, keep its record and scorings, and return the bytes freed."""
        weights = self.weights(key)
        if not weights.exists():
            return 0
        size = sum(file.stat().st_size for file in weights.iterdir())
        # Renamed first: an interrupted delete must not leave half a model under the real name.
        remove(weights.rename(self.folder / f"{PARTIAL_PREFIX}{key}"))
        return size

    def validation_logits(self, key: str) -> NDArray[np.float64]:
        return _load_logits(self._fit(key) / "validation.npy", self._fit(key))

    def has_scoring(self, key: str) -> bool:
        return self._scoring(key).exists()

    def scoring(self, key: str) -> NDArray[np.float64]:
        return _load_logits(self._scoring(key), self._scoring(key))

    def save_scoring(self, key: str, logits: NDArray[np.float64]) -> None:
        with replacing(self._scoring(key)) as partial:
            np.save(partial, logits)

    def _fit(self, key: str) -> Path:
        return self.folder / "fits" / key

    def _scoring(self, key: str) -> Path:
        return self.folder / "scorings" / f"{key}.npy"

    def _clear_partials(self) -> None:
        for pattern in (f"{PARTIAL_PREFIX}*", f"*{os.sep}{PARTIAL_PREFIX}*"):
            for path in list(self.folder.glob(pattern)):
                remove(path)


def _load_logits(file: Path, owner: Path) -> NDArray[np.float64]:
    try:
        return np.asarray(np.load(file), dtype=np.float64)
    except (OSError, ValueError, EOFError) as error:
        raise OffdomainError(f"{file} is damaged ({error}). Delete {owner} and train again.") from error
