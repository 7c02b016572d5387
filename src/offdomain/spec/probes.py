"""The `probes:` section: questions put to kept weights, and their options."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from offdomain.spec.section import Section

DATELINE, AGENCY = "dateline", "agency"
MINED = "mined"
Words = Annotated[str, Field(min_length=1, max_length=500)]


class Scope(Section):
    rows: int = Field(default=300, ge=1)
    """A cap on the rows probed in each target. They are drawn in the same order for every fit."""
    seeds: Literal["first", "all"] = "first"
    """`first` probes the one fit of each source, model and ablation whose weights `prune` keeps."""
    ablations: bool = False
    """Also probe the fits of ablations."""


class Cue(Section):
    text: Words
    toward: Literal["negative", "positive"] | None = None
    """The class that the cue should suggest. Left out, a flip either way counts."""
    place: Literal["start", "end"] = "start"
    control: Words | None = None
    """Neutral words to compare with, in place of the source's own. They are fitted to the cue's length."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"text": given}


class Counterfactuals(Scope):
    rows: int = Field(default=200, ge=1)
    """For each cue, of the rows that it is meant to flip."""
    ablations: bool = True
    cues: dict[str, Cue] = Field(default_factory=dict)
    """The user's own, by name, beside the built-in and the mined ones."""
    mined: int = Field(default=3, ge=0)
    """How many of the audit's strongest cues to try, for each corpus of the source."""

    @field_validator("cues")
    @classmethod
    def _own_names(cls, cues: dict[str, Cue]) -> dict[str, Cue]:
        for name in cues:
            if name in (DATELINE, AGENCY) or name.startswith(f"{MINED}:"):
                raise ValueError(f'"{name}" names a built-in cue. Choose another name.')
        return cues


class Representations(Scope):
    rows: int = Field(default=150, ge=10, le=2000)
    """For each class and domain. The permutation test's kernel matrix grows with the square of this."""


class Attribution(Scope):
    rows: int = Field(default=20, ge=1)
    """How many of each target's errors to explain."""
    steps: int = Field(default=32, ge=2, le=1024)
    """The points on the path to begin with. They are doubled for a text whose completeness error is large."""


class Preprocessing(Scope):
    ablations: bool = True


class Probes(Section):
    counterfactuals: Counterfactuals | None = None
    chunking: Scope | None = None
    representations: Representations | None = None
    attribution: Attribution | None = None
    preprocessing: Preprocessing | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, given: Any) -> Any:
        """A name, a list of names, or names with options. A name without options is still asked for."""
        if isinstance(given, cls):
            return given
        asked: dict[Any, Any] = {}
        for entry in given if isinstance(given, list | tuple) else [given]:
            for name, options in (entry if isinstance(entry, dict) else {str(entry): None}).items():
                if name not in cls.model_fields:
                    raise ValueError(cls.explain_unknown(str(name)))
                if name in asked:
                    raise ValueError(f'"{name}" is listed twice. List it once.')
                asked[name] = {} if options is None else options
        return asked

    def asked(self) -> Iterator[tuple[str, Scope]]:
        return ((name, options) for name, options in self if options is not None)
