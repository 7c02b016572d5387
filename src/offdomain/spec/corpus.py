"""One entry under `corpora:`."""

from offdomain.spec.section import OneOrMany, Section


class CorpusSpec(Section):
    path: OneOrMany[str] | dict[str, OneOrMany[str]] | None = None
    """A file, list, glob, or a mapping by class or by split; relative to the study file."""
    hub: str | None = None
    """A data set id with its revision."""
    preset: str | None = None
    text: OneOrMany[str] | None = None
    label: str | None = None
    positive: OneOrMany[str] | None = None
    negative: OneOrMany[str] | None = None
    group: str | None = None
    """A column whose equal values must share a split."""
    encoding: str | None = None
