"""What the grid asks of a model family, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from offdomain.analysis.metrics import has_both_classes
from offdomain.errors import OffdomainError

Precision = Literal["float32", "bfloat16", "float16"]
Outcome = Literal["trained", "collapsed", "diverged"]
Progress = Callable[[float], None]
"""Told the finished share of a piece of work, from 0 to 1."""


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str]
    labels: NDArray[np.int8]


@dataclass(frozen=True)
class Settings:
    """A budget with its precision resolved."""

    learning_rate: float
    max_tokens: int
    batch_size: int
    epochs: int
    patience: int
    warmup: float
    weight_decay: float
    class_weights: bool
    precision: Precision


@dataclass(frozen=True)
class Model:
    """An entry of `models:`, resolved to fixed content."""

    name: str
    family: str
    """`encoder`, or the name of a baseline."""
    location: str
    """The hub id or the absolute folder of an encoder; empty for a baseline."""
    revision: str
    """The hub commit or the folder's digest; empty for a baseline."""
    parameters: int
    token_limit: int | None


class Classifier(Protocol):
    def logits(self, texts: Sequence[str], progress: Progress | None = None) -> NDArray[np.float64]:
        """Log-odds of the positive class, in the order of `texts`."""

    def save(self, folder: Path) -> None:
        """Write all that the family's `load` needs as plain files, with no pickle."""


@dataclass(frozen=True)
class Epoch:
    """A figure that a diverging fit leaves undefined is NaN."""

    train_loss: float
    validation_loss: float
    validation_macro_f1: float
    skipped_steps: int


@dataclass(frozen=True)
class Trained:
    outcome: Outcome
    """Collapsed: the kept epoch gives every validation row one class. Diverged: no epoch is usable."""
    classifier: Classifier | None
    """None, like `validation_logits`, when the fit diverged."""
    validation_logits: NDArray[np.float64] | None
    epochs: tuple[Epoch, ...]
    best_epoch: int
    """Counted from 1; 0 for a model without epochs or without a usable one."""
    device: str


def outcome_of(validation_logits: NDArray[np.float64]) -> Outcome:
    positive = validation_logits > 0
    return "collapsed" if positive.all() or not positive.any() else "trained"


def require_both_classes(validation_labels: NDArray[np.int8], consequence: str) -> None:
    if not has_both_classes(validation_labels):
        raise OffdomainError(f"The validation rows lack a class, so {consequence}. Add rows of both.")


def class_weights(labels: NDArray[np.int8], settings: Settings) -> NDArray[np.float64]:
    """The loss weights of classes 0 and 1: rows / (2 x rows of the class), which average 1 over the rows."""
    counts = np.bincount(labels, minlength=2)
    if not counts.all():
        raise OffdomainError(
            f"The training rows hold {counts[1]} positive and {counts[0]} negative texts. "
            "A fit needs both classes: add rows, or use this corpus as a target only."
        )
    return len(labels) / (2 * counts) if settings.class_weights else np.ones(2)
