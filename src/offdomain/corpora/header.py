"""Finding a table's header and its columns, however they are spelt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from offdomain.errors import OffdomainError, did_you_mean

HEAD_ROWS = 50
"""How many rows are searched for the header."""

Row = tuple[int, list[str]]
"""A line number and the cells that start on that line."""
Choices = Sequence[Sequence[str]]
"""Sets of columns, of which a table needs one."""

BODY_NAMES = ("text", "body", "content", "article", "statement", "tweet", "sentence", "claim")
TITLE_NAMES = ("title", "headline")
_TEXT_NAME = re.compile(f"(?:full|raw|news)?(?:{'|'.join(BODY_NAMES + TITLE_NAMES)}|message|post){{1,2}}")


class MissingColumnError(OffdomainError):
    """A table lacks a column that was asked for."""


@dataclass(frozen=True)
class Wanted:
    """What the caller knows of a table, and needs from it."""

    columns: Sequence[str] = ()
    others: bool = True
    names: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    verbatim: bool = False
    """Keep the rows of blank cells, JSON's row keys, and the file's own spelling of `columns`."""
    choices: Choices = ()
    """They mark the header. Without `columns`, the first that the table has is read as if it were those."""

    @property
    def marks(self) -> Choices:
        return self.choices or [self.columns]


def fold_name(name: str) -> str:
    """A column's name without case, spacing, or the marks that concatenating files leaves around it."""
    return re.sub(r'[\s_\-"\ufeff\u200b]+', "", unicodedata.normalize("NFKC", name)).casefold()


def names_texts(name: str) -> bool:
    """Whether this is a usual name for a column of texts."""
    return bool(_TEXT_NAME.fullmatch(fold_name(name)))


def first_among(choices: Choices, found: Iterable[str]) -> Sequence[str]:
    """The first choice whose columns are all there, or none."""
    folded = {fold_name(name) for name in found if len(name) < 500}
    return next((choice for choice in choices if choice and folded.issuperset(map(fold_name, choice))), ())


def is_blank(cells: Iterable[str]) -> bool:
    return not any(map(str.strip, cells))


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is not blank."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def excerpt(text: str, limit: int = 40) -> str:
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit else line[:limit] + "…"


def listed(values: Sequence[str], limit: int = 12) -> str:
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(excerpt(value) for value in values[:limit]) + more


def find_header(head: Sequence[Row], wanted: Wanted) -> Row | None:
    """The first row that names the wanted columns."""
    if wanted.choices and filled_width(head[0][1]) == 1 and names_texts(head[0][1][0]):
        return head[0]
    widest_above = 0
    for row in head:
        width = filled_width(row[1])
        # One word is little evidence: under a row as wide, "text" may be a value, such as a post's type.
        if first_among([mark for mark in wanted.marks if len(mark) > 1 or width > widest_above], row[1]):
            return row
        widest_above = max(widest_above, width)
    return None


def likely_header(head: Sequence[Row]) -> Row:
    """The first row that is as wide as most: titles above a table are narrower."""
    widths = [filled_width(cells) for _, cells in head]
    usual = max(Counter(widths).items(), key=lambda item: (item[1], item[0]))[0]
    return next(row for row, width in zip(head, widths, strict=True) if width >= usual)


def refuse_rows_above(where: str, unit: str, head: Sequence[Row], header: Row) -> None:
    """Sorting or shuffling a file moves its header down. The rows above it must not pass for titles."""
    width = filled_width(header[1])
    below = {item for line, cells in head if line > header[0] for item in enumerate(cells) if item[1].strip()}
    above = [(line, cells) for line, cells in head if line < header[0] and filled_width(cells) == width > 1]
    for line, cells in above:
        if len(above) > 1 or not below.isdisjoint(enumerate(cells)):
            raise OffdomainError(
                f"{where}, {unit} {line}: this looks like data, but the header comes later, on {unit} "
                f"{header[0]}. Move the header to the top."
            )


def name_columns(where: str, found: Sequence[str], wanted: Wanted) -> dict[int, str]:
    """The position and name of each column to keep: wanted ones as asked, the others as found."""
    folded = [fold_name(name) for name in found]
    named: dict[int, str] = {}
    for column in wanted.columns or first_among(wanted.choices, found):
        places = [place for place, name in enumerate(folded) if name == fold_name(column)]
        places = [place for place in places if found[place].strip() == column] or places
        if not places:
            present = [excerpt(name) for name in found if name.strip()][:30]
            mend = did_you_mean(column, present) if present else "It has no columns."
            raise MissingColumnError(f'{where}: no column "{column}". {mend}')
        if len(places) > 1:
            numbers = " and ".join(str(place + 1) for place in places)
            raise OffdomainError(f'{where}: columns {numbers} are each named "{column}". Rename all but one.')
        named[places[0]] = found[places[0]].strip() if wanted.verbatim else column
    taken = set(named.values())
    for place, name in enumerate(found if wanted.others else ()):
        if place not in named:
            name = name.strip() or f"column {place + 1}"
            while name in taken:
                name += f".{place + 1}"
            named[place] = name
            taken.add(name)
    return dict(sorted(named.items()))
