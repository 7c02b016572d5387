"""A checkpoint: weights with their cleaner, window, threshold and class names, in one folder."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offdomain.corpora.text_choice import texts_of_table
from offdomain.errors import OffdomainError
from offdomain.files import read_record, replacing, write_record
from offdomain.manifest import FORMAT_VERSION, MANIFEST, Manifest
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Classifier, Settings

FILTER_FOLDER = "opinion_filter"
SCORES = "scores.json"


@dataclass(frozen=True)
class TargetScore:
    """What was measured on one corpus's test rows. One class gives no Macro-F1 and no AUROC."""

    target: str
    in_domain: bool
    n: int
    macro_f1: float | None
    auroc: float | None
    error_rate: float
    predicted_positive_share: float


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest
    within: "Checkpoint | None" = None
    """For an opinion filter, the checkpoint whose folder holds it."""

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, Manifest.read(folder))

    @classmethod
    def write(
        cls, folder: Path, manifest: Manifest, weights: Path, filter_weights: Path | None = None
    ) -> Self:
        """`weights` may be another checkpoint's folder, whose manifest and scores are left behind."""
        if not _holds(folder, manifest):
            with replacing(folder) as partial:
                shutil.copytree(weights, partial, ignore=shutil.ignore_patterns(MANIFEST, SCORES))
                if filter_weights:
                    shutil.copytree(filter_weights, partial / FILTER_FOLDER)
                write_record(partial / MANIFEST, FORMAT_VERSION, manifest.to_record())
        return cls(folder, manifest)

    def copy(self, folder: Path, manifest: Manifest) -> Self:
        """The same weights under another manifest. Measured scores hold only for the same threshold."""
        with replacing(folder) as partial:
            copied = self.write(partial, manifest, self.folder)
            if manifest.threshold == self.manifest.threshold:
                copied.write_scores(self.scores)
            self._refuse_if_replaced()
        return type(self)(folder, manifest)

    @property
    def scores(self) -> list[TargetScore]:
        """Kept outside the manifest, so that scoring one more target makes no new model."""
        file = self.folder / SCORES
        found = read_record(file, FORMAT_VERSION)["targets"] if file.exists() else []
        return [TargetScore(**entry) for entry in found]

    def write_scores(self, scores: Iterable[TargetScore]) -> None:
        write_record(self.folder / SCORES, FORMAT_VERSION, {"targets": [asdict(entry) for entry in scores]})

    @cached_property
    def classifier(self) -> Classifier:
        # A setting that the family does not use may be anything.
        unused: dict[str, Any] = {field.name: None for field in fields(Settings)}
        settings = Settings(**unused | self.manifest.settings)
        try:
            return FAMILIES[self.manifest.family].load(self.folder, settings)
        finally:
            (self.within or self)._refuse_if_replaced()

    def _refuse_if_replaced(self) -> None:
        """Weights are read on first use, and training may have put another model's there by then."""
        if not _holds(self.folder, self.manifest):
            raise OffdomainError(f"{self.folder} has changed since it was opened. Load the model again.")

    @cached_property
    def first_step(self) -> "Checkpoint | None":
        first = self.manifest.opinion_filter
        return Checkpoint(self.folder / FILTER_FOLDER, first, self) if first else None

    def predict(self, texts: object) -> pd.DataFrame:
        """A row per raw text: `prediction`, calibrated `probability`, `threshold` on that scale, and `logit`.

        An empty text gets no verdict.
        """
        cleaned = [self.manifest.cleaner(text) for text in self.raw_texts(texts)]
        logits = self._logits(cleaned)
        verdicts = pd.Series(None, index=range(len(cleaned)), dtype="str")
        verdicts[logits <= self.manifest.threshold], verdicts[logits > self.manifest.threshold] = (
            self.manifest.classes
        )
        if first := self.first_step:
            verdicts[first._logits(cleaned) > first.manifest.threshold] = first.manifest.classes[1]
        probability = self.manifest.calibration.probability
        answer = pd.DataFrame(
            {
                "prediction": verdicts,
                "probability": probability(logits),
                "threshold": float(probability(self.manifest.threshold)),
                "logit": logits,
            }
        )
        # pandas assigns by index, so under another the verdicts would land on the wrong rows.
        return answer.set_axis(texts.index) if isinstance(texts, pd.DataFrame | pd.Series) else answer

    def raw_texts(self, given: object, columns: Sequence[str] = ()) -> list[str]:
        """A text, a collection of texts or a table of them, as a list. A missing value is an empty text."""
        if isinstance(given, Mapping):
            cells = {name: np.atleast_1d(np.asarray(values, dtype=object)) for name, values in given.items()}
            if len({values.shape for values in cells.values()}) > 1:
                raise OffdomainError(f"The columns {list(cells)} differ in length. Pass just the texts.")
            given = pd.DataFrame(cells)
        if isinstance(given, pd.DataFrame):
            # Of a plain list, pandas and MLflow make a table whose one column is 0.
            if list(given) != [0]:
                return texts_of_table(given, self.manifest.trained_on, columns)
            given = given[0]
        texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        for position, text in enumerate(texts):
            if not isinstance(text, str) and pd.isna(text) is not True:
                raise OffdomainError(f"Text {position + 1} is a {type(text).__name__}, not a string.")
        return [text if isinstance(text, str) else "" for text in texts]

    def _logits(self, cleaned: Sequence[str]) -> NDArray[np.float64]:
        """NaN where cleaning left nothing."""
        logits = np.full(len(cleaned), np.nan)
        if readable := [index for index, text in enumerate(cleaned) if text]:
            logits[readable] = self.classifier.logits([cleaned[index] for index in readable])
        return logits


def _holds(folder: Path, manifest: Manifest) -> bool:
    try:
        return Manifest.read(folder).digest == manifest.digest
    except OffdomainError:
        return False
