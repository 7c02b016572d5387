"""The schema of study.yaml."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from offdomain.errors import did_you_mean
from offdomain.spec.budget import RULE, Budget, refuse_model_settings
from offdomain.spec.corpus import CorpusSpec
from offdomain.spec.section import OneOrMany, Section

FORMAT_VERSION = 1
BASE = "base"
"""Stands for the ablation of a fit that belongs to none."""


def members(source: str) -> tuple[str, ...]:
    """The corpora that a source pools: `a+b` has two."""
    return tuple(name.strip() for name in source.split("+"))


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f'"{value}" is listed {count} times. List it once.')
    return values


def _check_names(names: Collection[str]) -> None:
    # Names become folders, MLflow keys and model URIs, some of which ignore case.
    for name in names:
        if not re.fullmatch(r"\w([\w.-]{0,62}\w)?", name):
            raise ValueError(f'"{name}" cannot be a name. Use up to 64 letters, digits, "_", "-" and ".".')
    _distinct(tuple(name.lower() for name in names))


def _check_declared(place: str, names: Iterable[object], declared: Collection[object], under: str) -> None:
    for name in names:
        if name not in declared:
            hint = did_you_mean(str(name), map(str, declared))
            raise ValueError(f'{place}: "{name}" is not declared under `{under}:`. {hint}')


Names = Annotated[OneOrMany[str], AfterValidator(_distinct)]
Models = Annotated[Names, Field(min_length=1), BeforeValidator(refuse_model_settings)]
Seeds = Annotated[
    OneOrMany[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1), AfterValidator(_distinct)
]
Sample = Annotated[int, Field(ge=2)]


class Classes(Section):
    positive: str = Field(default="fake", min_length=1)
    negative: str = Field(default="real", min_length=1)

    @model_validator(mode="after")
    def _differ(self) -> Self:
        _distinct(self.names)
        return self

    @property
    def names(self) -> tuple[str, str]:
        """Indexed by label."""
        return self.negative, self.positive


class Cleaning(Section):
    add_terms: OneOrMany[str] = ()
    """Source terms to remove, beside the built-in ones."""
    keep_terms: OneOrMany[str] = ()
    """Built-in source terms to leave in the text."""


class Ablation(Section):
    """A named patch on the study. Its fits never enter a ranking or the registry."""

    sources: Annotated[Names, Field(min_length=1)] | None = None
    models: Models | None = None
    seeds: Seeds | None = None
    budget: Budget = Budget()
    sample: Sample | None = None
    text: Literal["clean", "raw"] = "clean"
    """`raw` trains on and scores the same rows, uncleaned."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.budget.model_fields_set or self.sample or self.text == "raw"):
            raise ValueError("this ablation changes nothing. Give it `budget:`, `sample:` or `text: raw`.")
        return self


class StudySpec(Section):
    version: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    """The format of the study file."""
    corpora: dict[str, CorpusSpec] = Field(min_length=1)
    """In order of precedence: of two copies of a text, the earlier corpus keeps its row."""
    train: Annotated[dict[str, Names], Field(min_length=1)] | None = None
    """Each source with its targets. By default every corpus with both classes, against every other."""
    models: Models = ("tfidf-logistic", "distilbert/distilroberta-base")
    seeds: Seeds = (42, 52, 62)
    splits: tuple[float, float, float] = (0.7, 0.15, 0.15)
    """The train, validation and test shares of a corpus without official splits."""
    sample: Sample | None = None
    """A stratified cap on each source's training rows."""
    whole_targets: bool = True
    """Also score the training and validation rows of targets outside the source."""
    budget: Budget = Budget()
    ablations: dict[str, Ablation] = Field(default_factory=dict)
    classes: Classes = Classes()
    cleaning: Cleaning = Cleaning()

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key in Budget.model_fields:
            return f'"{key}" belongs under `budget:`. {RULE}'
        return super().explain_unknown(key)

    @field_validator("train", mode="before")
    @classmethod
    def _tidy_sources(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("write each source with its targets, as in `politics: [health, liar]`.")
        _distinct(tuple("+".join(sorted(members(str(source)))) for source in given))
        return {"+".join(_distinct(members(str(source)))): given[source] or () for source in given}

    @field_validator("splits")
    @classmethod
    def _shares(cls, shares: tuple[float, float, float]) -> tuple[float, float, float]:
        if min(shares) <= 0 or not math.isclose(sum(shares), 1):
            raise ValueError(f"{list(shares)} must be three shares above 0 that sum to 1: [0.7, 0.15, 0.15].")
        return shares

    @field_validator("corpora", "ablations")
    @classmethod
    def _usable_names(cls, entries: dict[str, Any]) -> dict[str, Any]:
        _check_names(entries)
        return entries

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        for source, targets in (self.train or {}).items():
            _check_declared(f"train.{source}", (*members(source), *targets), self.corpora, "corpora")
        for name, ablation in self.ablations.items():
            place = f"ablations.{name}"
            if name.lower() == BASE:
                raise ValueError(f'{place}: "{BASE}" stands for the study itself. Choose another name.')
            _check_declared(place, ablation.sources or (), self.train or self.corpora, "train")
            _check_declared(place, ablation.models or (), self.models, "models")
            _check_declared(place, ablation.seeds or (), self.seeds, "seeds")
        return self

    def directions(self, trainable: Collection[str]) -> dict[str, tuple[str, ...]]:
        """Each source with all its targets: itself, its members, then the declared ones.

        `trainable` names the corpora that are sources when the study declares none.
        """
        declared = self.train or {name: tuple(self.corpora) for name in self.corpora if name in trainable}
        return {
            source: tuple(dict.fromkeys((source, *members(source), *targets)))
            for source, targets in declared.items()
        }
