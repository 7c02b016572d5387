"""A checkpoint: weights with their cleaner, window, threshold and class names, in one folder."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from offdomain.errors import OffdomainError
from offdomain.files import digest_of, read_record, replacing, write_record
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Classifier, Settings
from offdomain.text.cleaner import Cleaner

MANIFEST = "offdomain.json"
FILTER_FOLDER = "opinion_filter"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Manifest:
    """All of a checkpoint but its weights."""

    family: str
    weights: str
    """The digest of the weight files."""
    settings: dict[str, Any]
    """The budget settings that the family uses, the window among them."""
    cleaner: Cleaner
    classes: tuple[str, str]
    """Indexed by label."""
    threshold: float
    """A text is called positive when its logit is above this."""
    origin: dict[str, Any]
    """Which study, source, model and seed it came from."""
    opinion_filter: "Manifest | None" = None
    """A first step, whose weights are in a subfolder. What it calls positive gets that answer."""

    @property
    def families(self) -> set[str]:
        return {self.family} | (self.opinion_filter.families if self.opinion_filter else set())

    def to_record(self) -> dict[str, Any]:
        first_step = self.opinion_filter.to_record() if self.opinion_filter else None
        return vars(self) | {"cleaner": self.cleaner.to_record(), "opinion_filter": first_step}

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise OffdomainError(
                f"{folder} is no offdomain checkpoint: it has no {MANIFEST}. "
                "`offdomain train` writes one per source under the study's out/champions/."
            )
        return cls._from_record(read_record(folder / MANIFEST, FORMAT_VERSION))

    @classmethod
    def _from_record(cls, record: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "cleaner": Cleaner.from_record(record["cleaner"]),
            "classes": tuple(record["classes"]),
            "opinion_filter": record["opinion_filter"] and cls._from_record(record["opinion_filter"]),
        }
        return cls(**record | typed)

    @property
    def digest(self) -> str:
        return digest_of(self.to_record())


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, Manifest.read(folder))

    @classmethod
    def write(
        cls, folder: Path, manifest: Manifest, weights: Path, filter_weights: Path | None = None
    ) -> Self:
        if not ((folder / MANIFEST).exists() and Manifest.read(folder).digest == manifest.digest):
            with replacing(folder) as partial:
                shutil.copytree(weights, partial)
                if filter_weights:
                    shutil.copytree(filter_weights, partial / FILTER_FOLDER)
                write_record(partial / MANIFEST, FORMAT_VERSION, manifest.to_record())
        return cls(folder, manifest)

    @cached_property
    def classifier(self) -> Classifier:
        # A setting that the family does not use may be anything.
        unused: dict[str, Any] = {field.name: None for field in fields(Settings)}
        return FAMILIES[self.manifest.family].load(self.folder, Settings(**unused | self.manifest.settings))

    @cached_property
    def _first_step(self) -> "Checkpoint | None":
        first = self.manifest.opinion_filter
        return Checkpoint(self.folder / FILTER_FOLDER, first) if first else None

    def predict(self, texts: object) -> pd.DataFrame:
        """`prediction`, `probability` and `logit` per raw text. An empty text gets no verdict."""
        cleaned = [self.manifest.cleaner(text) for text in _as_texts(texts)]
        logits = self._logits(cleaned)
        verdicts = pd.Series(None, index=range(len(cleaned)), dtype="str")
        verdicts[logits <= self.manifest.threshold], verdicts[logits > self.manifest.threshold] = (
            self.manifest.classes
        )
        if first := self._first_step:
            verdicts[first._logits(cleaned) > first.manifest.threshold] = first.manifest.classes[1]
        answer = pd.DataFrame({"prediction": verdicts, "probability": expit(logits), "logit": logits})
        # pandas assigns by index, so under another the verdicts would land on the wrong rows.
        return answer.set_axis(texts.index) if isinstance(texts, pd.DataFrame | pd.Series) else answer

    def _logits(self, cleaned: Sequence[str]) -> NDArray[np.float64]:
        """NaN where cleaning left nothing."""
        logits = np.full(len(cleaned), np.nan)
        if readable := [index for index, text in enumerate(cleaned) if text]:
            logits[readable] = self.classifier.logits([cleaned[index] for index in readable])
        return logits


def _as_texts(given: object) -> list[str]:
    """A text, a collection of texts or a table of them, as a list. A missing value is an empty text."""
    if isinstance(given, pd.DataFrame):
        if given.shape[1] != 1 and "text" not in given:
            raise OffdomainError(f'Of the columns {list(given)}, none is named "text". Pass just the texts.')
        given = given.iloc[:, 0] if given.shape[1] == 1 else given["text"]
    if isinstance(given, Mapping):
        given = given.get("text", [given])
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for position, text in enumerate(texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise OffdomainError(f"Text {position + 1} is a {type(text).__name__}, not a string.")
    return [text if isinstance(text, str) else "" for text in texts]
