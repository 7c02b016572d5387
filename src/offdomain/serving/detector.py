"""The public way to use a trained checkpoint."""

import os
import tempfile
import warnings
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import pandas as pd

from offdomain.checkpoint import Checkpoint
from offdomain.errors import OffdomainError
from offdomain.files import digest_of
from offdomain.manifest import Manifest
from offdomain.serving import adapt, batch, sample
from offdomain.serving.batch import File
from offdomain.serving.batch_input import CHUNK_ROWS
from offdomain.serving.drift import DriftWarning, ScoreWatch

if TYPE_CHECKING:
    from offdomain.tracking.registry import Version

Texts: TypeAlias = File | Iterable[str] | pd.DataFrame
"""A file or table of texts, or the texts themselves."""


@dataclass(frozen=True)
class Detector:
    checkpoint: Checkpoint
    _version: "Version | None" = None

    @classmethod
    def load(cls, model: File) -> Self:
        """Open a checkpoint folder, or a registered model such as `models:/demo-politics@champion`."""
        if not str(model).startswith("models:"):
            return cls(Checkpoint.open(Path(model).expanduser()))
        from offdomain.tracking.registry import download_checkpoint

        files = tempfile.TemporaryDirectory()
        checkpoint, version = download_checkpoint(str(model), Path(files.name))
        weakref.finalize(checkpoint, files.cleanup)
        return cls(checkpoint, version)

    @property
    def address(self) -> str:
        """What `load` takes to open this very model: its folder, or its version in the registry."""
        return self._version.uri if self._version else str(self.checkpoint.folder)

    @property
    def adaptation(self) -> str | None:
        """What `adapt` did to make this model, in words."""
        manifest = self.checkpoint.manifest
        return adapt.account(manifest) if manifest.adaptation else None

    def predict(self, texts: str | Iterable[str] | pd.DataFrame) -> pd.DataFrame:
        """One row per raw text: `prediction`, `probability` of the positive class, `threshold`, `logit`."""
        answer = self.checkpoint.predict(texts)
        watch = ScoreWatch(self.checkpoint.manifest.reference)
        watch.add(answer["logit"])
        if watch.warning:
            warnings.warn(watch.warning, DriftWarning, stacklevel=2)
        return answer

    def predict_file(
        self, file: File, out: File, *, text: Sequence[str] = (), encoding: str = "utf-8"
    ) -> batch.Summary:
        """Write the rows of `file` with their verdicts to the CSV file `out`, in constant memory."""
        summary = batch.predict_file(self.checkpoint, file, out, text, encoding)
        if summary.warning:
            warnings.warn(summary.warning, DriftWarning, stacklevel=2)
        return summary

    def sample(
        self, pool: Texts, size: int = sample.SIZE, *, text: Sequence[str] = (), encoding: str = "utf-8"
    ) -> pd.DataFrame:
        """Random texts of `pool` for `adapt`: `id`, an empty `label` to fill in, and `text`."""
        return sample.to_label(sample.draw(self._texts(pool, text, encoding), size))

    def adapt(
        self,
        pool: Texts,
        labels: File | pd.DataFrame | None = None,
        *,
        out: File | None = None,
        max_false_positive_rate: float | None = None,
        without_labels: bool = False,
        text: Sequence[str] = (),
        encoding: str = "utf-8",
        labels_encoding: str = "utf-8",
    ) -> Self:
        """A new model with its threshold and probabilities set for `pool`, from the labelled `sample`.

        It is saved in the folder `out` or, without one, registered as a new version of this model.
        """
        parent = self.checkpoint.manifest
        earlier = parent.adaptation
        if earlier and max_false_positive_rate is None:
            max_false_positive_rate = earlier.max_false_positive_rate
        _check_rule(labels is not None, without_labels, max_false_positive_rate)
        folder = self._destination(out)
        drawn = sample.draw(self._texts(pool, text, encoding), sample.POOL_ROWS)
        pool_digest = digest_of(drawn.index.tolist())
        if earlier and earlier.labels and earlier.pool_digest == pool_digest:
            raise OffdomainError(
                f"{self.address} was adapted on labels of this very pool, which cannot judge it fairly. "
                f"Adapt its parent, {earlier.parent}, with all the labels that you have."
            )
        # Read first, so that a slip in the labels costs no scoring.
        given = Path(labels).expanduser() if isinstance(labels, str | os.PathLike) else labels
        known = (
            None if given is None else sample.read_labels(given, drawn.index, parent.classes, labels_encoding)
        )
        answer = pd.concat(
            answer for _, answer in batch.scored_chunks(self.checkpoint, _chunks(drawn), len(drawn))
        )
        scored = adapt.Scored(
            model=self.address if self._version else self.checkpoint.folder.resolve().name,
            pool=Path(pool).name if isinstance(pool, str | os.PathLike) else "texts from Python",
            pool_digest=pool_digest,
            logits=answer["logit"].to_numpy(),
            judged=answer["prediction"].isin(parent.classes).to_numpy(),
        )
        readable = drawn[answer["logit"].notna()]
        if known is None:
            return self._saved(adapt.without_labels(parent, scored), folder, readable)
        return self._saved(
            adapt.with_labels(parent, scored, *known, max_false_positive_rate), folder, readable
        )

    def _texts(self, pool: Texts, text: Sequence[str], encoding: str) -> Iterable[str]:
        if not isinstance(pool, str | os.PathLike):
            return self.checkpoint.raw_texts(pool, batch.asked_columns(text))
        chunks = batch.read_texts(pool, self.checkpoint.manifest, text, encoding)
        return (one for chunk in chunks for one in chunk.texts)

    def _destination(self, out: File | None) -> Path | None:
        if out is None:
            if not self._version:
                raise OffdomainError(
                    f"{self.address} is a folder, not a registered model. Say where the adapted model goes "
                    "with --out FOLDER."
                )
            return None
        folder = Path(out).expanduser().resolve()
        if folder == Path.cwd() or self.checkpoint.folder.resolve() in folder.parents:
            raise OffdomainError(f"Give --out a new folder that is outside the model's own, not {out}.")
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise OffdomainError(f"{folder} exists and is not an empty folder. Give --out another name.")
        return folder

    def _saved(self, manifest: Manifest, folder: Path | None, pool: pd.Series) -> Self:
        if folder:
            return type(self)(self.checkpoint.copy(folder, manifest))
        from offdomain.tracking.registry import register_adapted

        assert self._version
        files = tempfile.TemporaryDirectory()
        checkpoint = self.checkpoint.copy(Path(files.name, "adapted"), manifest)
        weakref.finalize(checkpoint, files.cleanup)
        return type(self)(checkpoint, register_adapted(self._version, checkpoint, pool.tolist()))


def _chunks(texts: pd.Series) -> Iterator[batch.Chunk]:
    parts = (texts.iloc[start : start + CHUNK_ROWS] for start in range(0, len(texts), CHUNK_ROWS))
    return (batch.Chunk(part.to_frame(), part.tolist()) for part in parts)


def _check_rule(labelled: bool, without_labels: bool, ceiling: float | None) -> None:
    if labelled == without_labels:
        raise OffdomainError("Give either --labels or --without-labels.")
    if ceiling is not None and not labelled:
        raise OffdomainError(
            f"A ceiling of {ceiling:g} on the false-positive rate can only be kept with --labels."
        )
    if ceiling is not None and not 0 < ceiling < 1:
        raise OffdomainError(f"--max-false-positive-rate is {ceiling:g}. Give a share, such as 0.05 for 5%.")
