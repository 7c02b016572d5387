"""A file of texts to score: which of its columns hold them, and the file in chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from offdomain.corpora.content import kind_of
from offdomain.corpora.dialect import is_table
from offdomain.corpora.header import Choices, Wanted
from offdomain.corpora.piece import Piece
from offdomain.corpora.table import stream_lines, stream_table
from offdomain.corpora.text_choice import choices_of, choose_columns
from offdomain.errors import OffdomainError
from offdomain.serving.progress import counting

CHUNK_ROWS = 1000

_MEND = (
    "Name the columns to score with --text, once for each. If these are not names, add a header, or delete "
    "what stands above it."
)


@dataclass(frozen=True)
class Chunk:
    table: pd.DataFrame
    """All of the file's columns. The index is each row's line, row or record in the file."""
    texts: list[str]


@dataclass(frozen=True)
class TextFile:
    """A file that has been read through once, so that a fault in its last row costs no scoring."""

    path: Path
    text_columns: Sequence[str]
    columns: Sequence[str]
    rows: int
    frames: Callable[[], Iterator[pd.DataFrame]]

    def chunks(self) -> Iterator[Chunk]:
        for frame in self.frames():
            table = frame.reindex(columns=self.columns, fill_value="")
            texts = Piece(str(self.path), table).texts(self.text_columns)
            for start in range(0, len(table), CHUNK_ROWS):
                rows = slice(start, start + CHUNK_ROWS)
                yield Chunk(table.iloc[rows], texts.iloc[rows].tolist())


def open_texts(path: Path, asked: Sequence[str], trained_on: Choices, encoding: str) -> TextFile:
    """The texts are in the columns `asked`, or else in those that `choose_columns` finds."""
    wanted = Wanted(asked, encoding=encoding, verbatim=True, choices=() if asked else choices_of(trained_on))
    is_lines = kind_of(path) == ".txt" and list(asked) in ([], ["text"]) and not is_table(path, wanted)

    def frames(columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        return (
            stream_lines(path, encoding) if is_lines else stream_table(path, replace(wanted, columns=columns))
        )

    rows = 0
    with counting("Checking") as advance:
        for frame in frames(asked):
            # Chosen anew for each frame, as JSON may bring a key late.
            chosen = asked or choose_columns(str(path), list(frame.columns), trained_on, _MEND)
            rows += len(Piece(str(path), frame).texts(chosen))
            advance(len(frame))
    if not rows:
        raise OffdomainError(f"{path} has no rows. Check that it was saved or downloaded whole.")
    return TextFile(path, chosen, list(frame.columns), rows, lambda: frames(chosen))
