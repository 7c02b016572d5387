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
from scipy.special import expit

from offdomain.errors import OffdomainError
from offdomain.files import digest_of, read_record, replacing, write_record
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Classifier, Settings
from offdomain.text.cleaner import Cleaner

MANIFEST = "offdomain.json"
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

    def to_record(self) -> dict[str, Any]:
        return asdict(self) | {"cleaner": self.cleaner.to_record()}

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise OffdomainError(
                f"{folder} is no offdomain checkpoint: it has no {MANIFEST}. "
                "`offdomain train` writes one per source under the study's out/champions/."
            )
        record = read_record(folder / MANIFEST, FORMAT_VERSION)
        typed: dict[str, Any] = {
            "cleaner": Cleaner.from_record(record["cleaner"]),
            "classes": tuple(record["classes"]),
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
    def write(cls, folder: Path, manifest: Manifest, weights: Path) -> Self:
        if not ((folder / MANIFEST).exists() and Manifest.read(folder).digest == manifest.digest):
            with replacing(folder) as partial:
                shutil.copytree(weights, partial)
                write_record(partial / MANIFEST, FORMAT_VERSION, manifest.to_record())
        return cls(folder, manifest)

    @cached_property
    def classifier(self) -> Classifier:
        # A setting that the family does not use may be anything.
        unused: dict[str, Any] = {field.name: None for field in fields(Settings)}
        return FAMILIES[self.manifest.family].load(self.folder, Settings(**unused | self.manifest.settings))

    def logits(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """Log-odds of the positive class for raw texts; NaN where cleaning leaves nothing."""
        cleaned = [self.manifest.cleaner(text) for text in texts]
        logits = np.full(len(cleaned), np.nan)
        if readable := [index for index, text in enumerate(cleaned) if text]:
            logits[readable] = self.classifier.logits([cleaned[index] for index in readable])
        return logits

    def predict(self, texts: object) -> pd.DataFrame:
        """`prediction`, `probability` and `logit` per raw text. An empty text gets no verdict."""
        logits = self.logits(_as_texts(texts))
        names = pd.Series(self.manifest.classes, dtype="str")
        verdicts = names[(logits > self.manifest.threshold).astype(int)].reset_index(drop=True)
        return pd.DataFrame(
            {"prediction": verdicts.where(~np.isnan(logits)), "probability": expit(logits), "logit": logits}
        )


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
