"""What a probe is: the driver asks, a worker answers with the weights, and the driver tabulates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from offdomain.probes.cases import Case
from offdomain.probes.subject import Subject
from offdomain.results.scenarios import CELL

Record = dict[str, Any]

NAMES = [*CELL, "seed"]
"""The columns that open every table."""


@dataclass(frozen=True)
class Question:
    """Its answer is stored under the content of `rows` and `options`, whatever their names."""

    target: str
    rows: pd.DataFrame
    """id and group, which no worker sees; text, its stored logit, and what else the probe needs."""
    options: Record
    passes: int
    """Roughly how many forward passes a row takes."""
    about: Record = field(default_factory=dict)
    """For the tables only."""


@dataclass(frozen=True)
class Omission:
    reason: str
    """What follows the probe's name in a sentence."""
    target: str


@dataclass(frozen=True)
class Answer:
    names: Record
    """`NAMES`, and the question's `about`."""
    rows: pd.DataFrame
    """The question's rows, without their texts."""
    found: pd.DataFrame
    """Empty for a question without rows."""


@dataclass(frozen=True)
class Probe:
    version: int
    """Raised whenever the same question would get another answer."""
    needs_encoder: bool
    ask: Callable[[Case, Any], Iterable[Question | Omission]]
    """Given a fit and the probe's section of study.yaml."""
    answer: Callable[[Subject, pd.DataFrame, Record], pd.DataFrame]
    tabulate: Callable[[Sequence[Answer]], Mapping[str, pd.DataFrame]]
    """Gives tables by file stem."""
