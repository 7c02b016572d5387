"""One entry under `corpora:`."""

import os
import re
from typing import Any, Self

from pydantic import field_validator, model_validator

from offdomain.errors import did_you_mean
from offdomain.spec.section import OneOrMany, Section

CLASSES = ("positive", "negative")
SPLITS = ("train", "validation", "test")
PARALLEL = ("text", "label")

Paths = tuple[str, ...] | dict[str, Any]
"""Files, folders and globs, or a mapping from a class, a split or a parallel file's role to more `Paths`."""


def as_paths(given: Any, kinds: tuple[tuple[str, ...], ...] = (CLASSES, SPLITS, PARALLEL)) -> Paths:
    """Check a `path` value. Each level of a mapping takes its keys from one of `kinds`, used once."""
    if not isinstance(given, dict):
        entries = given if isinstance(given, list | tuple) else [given]
        if not entries or not all(isinstance(one, str | os.PathLike) and str(one).strip() for one in entries):
            raise ValueError(f"expected a file, a folder, a glob or a list of them, not {given!r}.")
        return tuple(os.fspath(entry).strip() for entry in entries)

    given = {key: value for key, value in given.items() if value is not None}
    if not given:
        raise ValueError("names no file. Fill in its keys.")
    allowed = [key for kind in kinds for key in kind]
    for key in given:
        if key not in allowed:
            mend = did_you_mean(str(key), allowed) if allowed else "Name a file."
            raise ValueError(f'"{key}" cannot be a key here. {mend}')
    kind = next((kind for kind in kinds if set(given) <= set(kind)), None)
    if kind is None:
        raise ValueError(
            f"the keys {', '.join(given)} cannot stand side by side. Nest one kind in the other."
        )
    if kind == PARALLEL:
        pair = {key: as_paths(value, ()) for key, value in given.items()}
        if [len(files) for files in pair.values()] != [1, 1]:
            raise ValueError("parallel files are one file under text: and one under label:.")
        return pair
    # A class leaves nothing for a label file to say.
    inner = tuple(other for other in kinds if other != kind and (kind, other) != (CLASSES, PARALLEL))
    return {key: as_paths(value, inner) for key, value in given.items()}


class CorpusSpec(Section):
    path: Paths | None = None
    """A file, folder, glob or list; or a mapping by class (`positive`, `negative`), by split (`train`,
    `validation`, `test`) or of parallel files (`text`, `label`). Relative to the study file."""
    hub: str | None = None
    """A Hugging Face data set at a commit, as `owner/name@commit`."""
    subset: str | None = None
    """The configuration of a hub data set that has several."""
    preset: str | None = None
    """A known corpus, which supplies every key that is not given here."""
    text: OneOrMany[str] | None = None
    """The column that holds the text, or several to join, headline first. Default: `text`."""
    label: str | None = None
    """The column that holds the label. Default: `label`."""
    positive: OneOrMany[str] | None = None
    """The label values of the positive class. Never guessed."""
    negative: OneOrMany[str] | None = None
    """The label values of the negative class. Required once there are more than two values."""
    drop: OneOrMany[str] | None = None
    """Label values whose rows are left out, and listed as dropped."""
    group: str | None = None
    """A column whose equal values must share a split."""
    by: str | None = None
    """A column, such as the section or the publisher, by which the report breaks down error rates."""
    split: str | None = None
    """A column that holds each row's official split."""
    official_splits: bool | None = None
    """`false` pools the official splits, to be split again like any other corpus."""
    columns: OneOrMany[str] | None = None
    """Names for all the columns of a file that has no header."""
    sheet: str | None = None
    """The sheet to read, where a workbook has several with the same columns."""
    encoding: str | None = None
    """The encoding of text files. Default: UTF-8."""

    @field_validator("path", mode="before")
    @classmethod
    def _check_path(cls, given: Any) -> Paths:
        return as_paths(given)

    @field_validator("hub")
    @classmethod
    def _check_pinned(cls, hub: str) -> str:
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)?@[0-9a-f]{7,40}", hub):
            raise ValueError(
                f'"{hub}" is not pinned to a commit, so its rows could change under the study. Write '
                "owner/name@commit, with a hash from the history on the data set's Files page."
            )
        return hub

    @field_validator("positive", "negative", "drop", mode="before")
    @classmethod
    def _spell_booleans(cls, given: Any) -> Any:
        values = given if isinstance(given, list | tuple) else [given]
        return [str(value).lower() if isinstance(value, bool) else value for value in values]

    @field_validator("text", "positive", "negative", "drop", "columns")
    @classmethod
    def _check_filled(cls, values: tuple[str, ...]) -> tuple[str, ...] | None:
        if not all(values):
            raise ValueError("holds an empty value. Fill it in, or remove it.")
        return values or None

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f'"{encoding}" is not a text encoding. Try utf-8, cp1252 or utf-16.') from None
        return encoding

    @model_validator(mode="after")
    def _check_one_origin(self) -> Self:
        if self.path and self.hub:
            raise ValueError("has both path: and hub:. Keep one.")
        return self
