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
from offdomain.spec.probes import Probes
from offdomain.spec.section import OneOrMany, Section

FORMAT_VERSION = 1
BASE = "base"
"""Stands for the ablation of a fit that belongs to none."""
FILTER = "opinion_filter"
"""Stands for the ablation of the opinion filter's own fit."""
ONE_STEP, TWO_STEP, RANDOM_DROP = "one_step", "two_step", "random_drop"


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
    max_words: Annotated[int, Field(ge=1)] | None = None
    """Cut every text, in training and in scoring, to this many words."""
    length_matched: bool = False
    """Train on rows whose length says nothing of their class."""
    opinions: Literal["keep", "drop", "random"] | None = None
    """What becomes of the training rows that the opinion filter calls opinion. Default: as in the base."""

    @property
    def changes(self) -> dict[str, Any]:
        """What it sets, the budget's settings among the rest."""
        own = self.model_dump(exclude={"sources", "models", "seeds", "budget"}, exclude_defaults=True)
        return own | self.budget.model_dump(exclude_unset=True)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changes:
            raise ValueError("this ablation changes nothing. Give it, say, `budget:` or `text: raw`.")
        return self


class OpinionFilter(Section):
    """A first classifier that drops opinion from the training rows (Blackledge and Atapour-Abarghouei)."""

    corpus: str
    """Its positive class is opinion. It is neither a source nor a target of the study."""
    model: Annotated[str | None, BeforeValidator(refuse_model_settings)] = None
    """Default: the study's first model."""
    base: bool = False
    """Whether the study itself, and so its champions, use the filter. Otherwise an ablation does."""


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
    opinion_filter: OpinionFilter | None = None
    probes: Probes = Probes()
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
        if self.opinion_filter:
            _check_declared(FILTER, [self.opinion_filter.corpus], self.corpora, "corpora")
        for source, targets in (self.train or {}).items():
            named = (*members(source), *targets)
            _check_declared(f"train.{source}", named, self.corpora, "corpora")
            if self.opinion_filter and self.opinion_filter.corpus in named:
                raise ValueError(f"train.{source}: the opinion filter's corpus is no source or target.")
        for name, ablation in self.ablations.items():
            place = f"ablations.{name}"
            if name.lower() in (
                BASE,
                FILTER,
                *((ONE_STEP, TWO_STEP, RANDOM_DROP) if self.opinion_filter else ()),
            ):
                raise ValueError(f'{place}: "{name}" is taken by the study itself. Choose another name.')
            if ablation.opinions and not self.opinion_filter:
                raise ValueError(f"{place}: `opinions:` needs an `opinion_filter:`.")
            _check_declared(place, ablation.sources or (), self.train or self.corpora, "train")
            _check_declared(place, ablation.models or (), self.models, "models")
            _check_declared(place, ablation.seeds or (), self.seeds, "seeds")
        return self

    def _filter_ablations(self) -> dict[str, Ablation]:
        if not self.opinion_filter:
            return {}
        other = (
            {ONE_STEP: Ablation(opinions="keep")}
            if self.opinion_filter.base
            else {TWO_STEP: Ablation(opinions="drop")}
        )
        return other | {RANDOM_DROP: Ablation(opinions="random")}

    @property
    def all_ablations(self) -> dict[str, Ablation]:
        """The declared ones, and those that the opinion filter is compared with."""
        return self._filter_ablations() | self.ablations

    @property
    def filter_corpora(self) -> tuple[str, ...]:
        return (self.opinion_filter.corpus,) if self.opinion_filter else ()

    @property
    def filter_model(self) -> str | None:
        return (self.opinion_filter.model or self.models[0]) if self.opinion_filter else None

    def directions(self, trainable: Collection[str]) -> dict[str, tuple[str, ...]]:
        """Each source with all its targets: itself, its members, then the declared ones.

        `trainable` names the corpora that are sources when the study declares none.
        """
        news = tuple(name for name in self.corpora if name not in self.filter_corpora)
        declared = self.train or {name: news for name in news if name in trainable}
        return {
            source: tuple(dict.fromkeys((source, *members(source), *targets)))
            for source, targets in declared.items()
        }
