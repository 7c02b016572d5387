"""One table's columns as text, and its texts as a model is given them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from offdomain.corpora.cells import as_text, text_column
from offdomain.corpora.header import fold_name
from offdomain.errors import OffdomainError

MAX_TEXT_CHARACTERS = 1_000_000

_ENDS_IN_A_STOP = "[.!?…:;,۔؟،。！？।][\"'”’»)\\]]*$"


@dataclass(frozen=True)
class Piece:
    """A table, with the class and split that its place in a corpus gives to all its rows."""

    where: str
    table: pd.DataFrame
    side: str = ""
    split: str = ""

    def place_of(self, position: int) -> str:
        return f"{self.where}, {self.table.index.name} {self.table.index[position]}"

    def column(self, name: str | None) -> pd.Series:
        """A column as text, all blank if the table does not have it."""
        if name and name not in self.table:
            name = next((other for other in self.table if fold_name(other) == fold_name(name)), None)
        if name is None:
            return pd.Series("", index=range(len(self.table)), dtype="str")
        column = self.table[name].reset_index(drop=True)
        if column.dtype == "str":
            return column.fillna("")
        values = column.tolist()
        for position, value in enumerate(values):
            if isinstance(value, bytes) or not (value is None or pd.api.types.is_scalar(value)):
                raise OffdomainError(
                    f'{self.place_of(position)}: "{name}" holds a value of type {type(value).__name__}. '
                    "Give it one plain value."
                )
        return pd.Series(text_column([as_text(value) for value in values]))

    def texts(self, names: Sequence[str]) -> pd.Series:
        """The raw texts: the named columns, joined."""
        columns = [self.column(name) for name in names]
        lengths = sum((column.str.len() for column in columns[1:]), columns[0].str.len())
        if (too_long := lengths > MAX_TEXT_CHARACTERS).any():
            position = int(too_long.argmax())
            raise OffdomainError(
                f"{self.place_of(position)}: the text has {lengths[position]:,} characters, and the limit is "
                f"{MAX_TEXT_CHARACTERS:,}. Shorten or delete it, or look for a stray quote that joined rows."
            )
        return _joined(columns)


def _joined(columns: Sequence[pd.Series]) -> pd.Series:
    """Headline, full stop, space, body. A doubled or dangling stop could tell the classes apart."""
    joined, *rest = (
        column.str.replace("\r\n", "\n").str.replace("\r", "\n").str.strip() for column in columns
    )
    for column in rest:
        glue = pd.Series(". ", index=joined.index, dtype="str")
        glue = glue.mask(joined.str.contains(_ENDS_IN_A_STOP), " ").mask((joined == "") | (column == ""), "")
        joined = joined + glue + column
    return joined
