"""A self-contained HTML page: no scripts, no other files, and every text escaped.

Tables and charts are numbered in the order in which they appear:

    render_page("Scores", [Section("In domain", ["A paragraph.", Table("Macro-F1.", frame)])])
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

NO_VALUE = "–"
BACKTICKED = re.compile(r"(?<!\S)`([^`]+)`(?!\w)")


@dataclass(frozen=True)
class Table:
    """The columns of `frame`, without its index. A missing value shows as a dash."""

    caption: str
    frame: pd.DataFrame
    headings: Mapping[str, str] = field(default_factory=dict)
    """If given, the columns to show, in this order, and their headings."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """Format specifications by column, such as ".1%". Otherwise integers get "," and floats ".3f"."""

    def columns(self) -> list[dict[str, Any]]:
        headings = self.headings or {name: name for name in self.frame.columns}
        return [
            {
                "heading": heading,
                "numeric": self.frame[name].dtype.kind in "iuf",
                "cells": [cell_text(value, self.formats.get(name)) for value in self.frame[name]],
            }
            for name, heading in headings.items()
        ]


@dataclass(frozen=True)
class Chart:
    """Made by `figures.chart`. `svg` is the only markup that goes into the page as it is."""

    caption: str
    svg: str


@dataclass(frozen=True)
class Callout:
    """Something the reader should not miss. `tag` says in a word what the colour of `tone` shows.

    In `text` and `advice`, what stands in backticks is set as code.
    """

    text: str
    tag: str = ""
    subject: str = ""
    advice: str = ""
    tone: Literal["alarm", "caution", "plain"] = "plain"


@dataclass(frozen=True)
class Details:
    """Blocks that the reader can fold and unfold."""

    summary: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = str | Table | Chart | Callout | Details
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def cell_text(value: object, spec: str | None = None) -> str:
    if pd.isna(value):
        return NO_VALUE
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Real):
        return format(value, spec or ("," if isinstance(value, Integral) else "z.3f"))
    return str(value)


def render_page(title: str, sections: Sequence[Section], lead: str = "") -> str:
    """The page, with `lead` under its title. Sections without blocks are left out."""
    environment = Environment(
        loader=PackageLoader("offdomain.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["split_at_code"] = BACKTICKED.split
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html").render(
        title=title, lead=lead, sections=[section for section in sections if section.blocks]
    )
