"""All that a checkpoint holds besides its weights."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from offdomain.analysis.metrics import Array
from offdomain.analysis.platt import platt
from offdomain.errors import OffdomainError
from offdomain.files import digest_of, read_record
from offdomain.text.cleaner import Cleaner

MANIFEST = "offdomain.json"
FORMAT_VERSION = 1
REFERENCE_POINTS = 512
LEAST_SPREAD = 0.01


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercept: float

    @classmethod
    def fitted(cls, logits: Array, labels: Array) -> Self:
        # Standardised, since a saturated model's logits may rank well and differ only in the second decimal.
        centre, spread = float(logits.mean()), max(float(logits.std()), LEAST_SPREAD)
        slope, offset = platt((logits - centre) / spread, labels)
        return cls(slope / spread, offset - slope * centre / spread)

    def probability(self, logits: ArrayLike) -> Array:
        return np.asarray(expit(self.slope * np.asarray(logits) + self.intercept))

    def log_loss(self, logits: Array, labels: Array) -> float:
        """Summed over the rows."""
        return float(np.logaddexp(0, (1 - 2 * labels) * (self.slope * logits + self.intercept)).sum())


@dataclass(frozen=True)
class Reference:
    """The scores of the texts that the threshold is meant for."""

    logits: list[float]
    """Ascending: all of them, or evenly spaced quantiles."""
    rows: int

    @classmethod
    def of(cls, logits: Array) -> Self:
        points = min(len(logits), REFERENCE_POINTS)
        levels = (np.arange(points) + 0.5) / points
        return cls(np.quantile(logits, levels, method="inverted_cdf").tolist(), len(logits))


@dataclass(frozen=True)
class Adaptation:
    """Where an adapted model came from, and what it is expected to gain."""

    parent: str
    parent_digest: str
    previous_threshold: float
    rule: str
    """`labels` or `source_prior_quantile`."""
    pool: str
    pool_digest: str
    pool_rows: int
    previous_positive_share: float
    positive_share: float
    """How much of the pool is called positive."""
    labels: int = 0
    max_false_positive_rate: float | None = None
    recalibrated: bool = False
    auroc: list[float] | None = None
    """On the labelled texts, if they are of both classes: the estimate, then the ends of its 95% interval."""
    gain: list[float] | None = None
    """In Macro-F1, likewise."""


@dataclass(frozen=True)
class Manifest:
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
    calibration: Calibration
    reference: Reference
    source_positive_share: float
    """Among the training rows."""
    text_columns: tuple[str, ...]
    """The columns that were joined into a training text: the first member's, if the source is pooled."""
    origin: dict[str, Any]
    """Which study, source, model and seed it came from."""
    adaptation: Adaptation | None = None
    opinion_filter: "Manifest | None" = None
    """A first step, whose weights are in a subfolder. What it calls positive gets that answer."""
    other_text_columns: tuple[tuple[str, ...], ...] = ()
    """Those of a pooled source's other members, where they differ."""

    @property
    def trained_on(self) -> tuple[tuple[str, ...], ...]:
        return (self.text_columns, *self.other_text_columns)

    @property
    def families(self) -> set[str]:
        return {self.family} | (self.opinion_filter.families if self.opinion_filter else set())

    def to_record(self) -> dict[str, Any]:
        return vars(self) | {
            "cleaner": self.cleaner.to_record(),
            "calibration": asdict(self.calibration),
            "reference": asdict(self.reference),
            "adaptation": self.adaptation and asdict(self.adaptation),
            "opinion_filter": self.opinion_filter and self.opinion_filter.to_record(),
        }

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise OffdomainError(
                f"{folder} is no offdomain checkpoint: it has no {MANIFEST}. "
                "`offdomain train` writes one per source under the study's out/champions/."
            )
        try:
            return cls._from_record(read_record(folder / MANIFEST, FORMAT_VERSION))
        except (KeyError, TypeError) as error:
            raise OffdomainError(f"{folder / MANIFEST} is damaged ({error!r}). Restore it.") from error

    @classmethod
    def _from_record(cls, record: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "cleaner": Cleaner.from_record(record["cleaner"]),
            "classes": tuple(record["classes"]),
            "calibration": Calibration(**record["calibration"]),
            "reference": Reference(**record["reference"]),
            "text_columns": tuple(record["text_columns"]),
            "other_text_columns": tuple(map(tuple, record["other_text_columns"])),
            "adaptation": record["adaptation"] and Adaptation(**record["adaptation"]),
            "opinion_filter": record["opinion_filter"] and cls._from_record(record["opinion_filter"]),
        }
        return cls(**record | typed)

    @property
    def digest(self) -> str:
        return digest_of(self.to_record())
