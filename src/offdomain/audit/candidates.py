"""Everything in a set of texts that might be a cue, counted by row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csc_array, hstack

from offdomain.audit.tokens import PLACEHOLDERS, Tokens, tokenize

LONGEST_PHRASE = 3
MIN_ROWS = 5
SPECIAL_CHARACTER = re.compile(r"[^A-Za-z0-9]")

Indices = NDArray[np.integer]


@dataclass(frozen=True)
class Candidates:
    counts: csc_array
    """Occurrences by row and candidate."""
    kinds: NDArray[np.str_]
    """character, word, phrase, opening or ending."""
    places: NDArray[np.int64]
    """The start and size of one occurrence in `tokens`; for a character, its code point and 0."""
    tokens: Tokens

    def spell(self, column: int) -> list[str]:
        start, size = self.places[column]
        return self.tokens.spell(start, size) if size else [chr(start)]

    def quote(self, column: int, row: int, text: str) -> tuple[int, int]:
        """Where a candidate stands in the text of a row that holds it."""
        wanted = self.spell(column)
        if self.kinds[column] == "character":
            return text.index(wanted[0]), text.index(wanted[0]) + 1
        first, last = np.searchsorted(self.tokens.rows, np.array([row, row + 1], dtype=np.int32))
        words, size = self.tokens.spell(first, last - first), len(wanted)
        matches = [at for at in range(len(words)) if words[at : at + size] == wanted]
        at = matches[-1 if self.kinds[column] == "ending" else 0]
        ends = [0]
        for word in words[: at + size]:
            ends.append(text.index(word, ends[-1]) + len(word))
        return ends[at + 1] - len(wanted[0]), ends[-1]


def find_candidates(texts: Sequence[str]) -> Candidates:
    tokens = tokenize(texts)
    blocks = [_characters(tokens, len(texts))]
    boundary = np.diff(tokens.rows, prepend=-1, append=-1) != 0
    # A lone mark is counted among the characters.
    is_word = np.array([len(token) > 1 or token.isalnum() for token in tokens.vocabulary], dtype=bool)
    for size, starts, grams in _frequent_grams(tokens):
        anywhere = {"word": is_word[tokens.ids[starts]]} if size == 1 else {"phrase": slice(None)}
        for kind, chosen in {
            **anywhere,
            "opening": boundary[starts],
            "ending": boundary[starts + size],
        }.items():
            columns, distinct = pd.factorize(grams[chosen])
            places = np.full((len(distinct), 2), size)
            places[columns, 0] = starts[chosen]
            blocks.append(
                (kind, _tally(tokens.rows[starts[chosen]], columns, len(texts), len(distinct)), places)
            )
    kinds, counts, all_places = zip(*blocks, strict=True)
    widths = [len(block) for block in all_places]
    return Candidates(hstack(counts, format="csc"), np.repeat(kinds, widths), np.vstack(all_places), tokens)


def _frequent_grams(tokens: Tokens) -> Iterator[tuple[int, Indices, Indices]]:
    """For each size, the start and number of every run of tokens that occurs often enough to matter."""
    starts: Indices = np.arange(len(tokens.ids))
    grams: Indices = tokens.ids
    for size in range(1, LONGEST_PHRASE + 1):
        if size > 1:
            # A frequent run is two frequent shorter ones that overlap.
            joins = np.flatnonzero((np.diff(starts) == 1) & (np.diff(tokens.rows[starts]) == 0))
            keys = grams[joins].astype(np.int64) * len(tokens.ids) + grams[joins + 1]
            starts, grams = starts[joins], pd.factorize(keys)[0]
        frequent = np.bincount(grams)[grams] >= MIN_ROWS
        starts, grams = starts[frequent], grams[frequent]
        yield size, starts, grams


def _characters(tokens: Tokens, rows: int) -> tuple[str, csc_array, NDArray[np.int64]]:
    """Marks, and letters beyond ASCII wherever they stand: a wrong encoding shows inside words."""
    pairs = [
        (token, ord(character))
        for token, spelling in enumerate(tokens.vocabulary)
        if spelling not in PLACEHOLDERS
        for character in SPECIAL_CHARACTER.findall(spelling)
    ]
    owners, code_points = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    columns, distinct = pd.factorize(code_points)
    size = len(tokens.vocabulary)
    special = np.isin(tokens.ids, owners, kind="table")
    by_token = _tally(tokens.rows[special], tokens.ids[special], rows, size)
    counts = by_token @ _tally(owners, columns, size, len(distinct))
    return "character", counts, np.column_stack([distinct, np.zeros_like(distinct)])


def _tally(rows: Indices, columns: Indices, height: int, width: int) -> csc_array:
    return csc_array((np.ones(len(rows), dtype=np.int32), (rows, columns)), shape=(height, width))
