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


class MissingColumnError(OffdomainError):
    """A table lacks a column that was asked for."""

    def __init__(self, message: str, found: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.found = found


@dataclass(frozen=True)
class Wanted:
    """What the caller knows of a table, and needs from it."""

    columns: Sequence[str] = ()
    others: bool = True
    names: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    verbatim: bool = False
    """Keep the rows of blank cells, and the file's own spelling of `columns`."""


def fold_name(name: str) -> str:
    """A column's name without case, spacing, or the marks that concatenating files leaves around it."""
    return re.sub(r'[\s_\-"\ufeff\u200b]+', "", unicodedata.normalize("NFKC", name)).casefold()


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


def find_header(head: Sequence[Row], columns: Sequence[str]) -> Row | None:
    """The first row that names every column."""
    needed = set(map(fold_name, columns))
    widest_above = 0
    for row in head if needed else ():
        width = filled_width(row[1])
        # One word is little evidence: under a row as wide, "text" may be a value, such as a post's type.
        may_be_data = len(needed) == 1 and 1 < width <= widest_above
        if not may_be_data and needed <= {fold_name(cell) for cell in row[1] if len(cell) < 500}:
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
    for line, cells in head:
        if line < header[0] and filled_width(cells) == width > 1 and not below.isdisjoint(enumerate(cells)):
            raise OffdomainError(
                f"{where}, {unit} {line}: this looks like data, but the header comes later, on {unit} "
                f"{header[0]}. Move the header to the top."
            )


def name_columns(where: str, found: Sequence[str], wanted: Wanted) -> dict[int, str]:
    """The position and name of each column to keep: wanted ones as asked, the others as found."""
    folded = [fold_name(name) for name in found]
    named: dict[int, str] = {}
    for column in wanted.columns:
        places = [place for place, name in enumerate(folded) if name == fold_name(column)]
        places = [place for place in places if found[place].strip() == column] or places
        if not places:
            present = [excerpt(name) for name in found if name.strip()][:30]
            mend = did_you_mean(column, present) if present else "It has no columns."
            raise MissingColumnError(f'{where}: no column "{column}". {mend}', found)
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
