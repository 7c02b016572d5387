"""The words that every baseline reads, and the rule for which of them it keeps."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import count, repeat

import numpy as np
import regex
from numpy.typing import NDArray

from offdomain.text.terms import UNSPACED_SCRIPTS

FEWEST_ROWS = 2
LARGEST_SHARE = 0.9

Numbers = NDArray[np.int32]
"""A text as the numbers of its words. They count from 1; 0 is a word that has no number."""

# In scripts that put no spaces between words, each letter, with its marks, counts as one.
_WORD = regex.compile(
    rf"[[\p{{L}}\p{{N}}]--[{UNSPACED_SCRIPTS}]][[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]*"
    r"|[\p{L}\p{N}]\p{M}*",
    regex.VERSION1,
)
_BLANK_PUNCTUATION = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
# Without spaces a piece is a whole text, which would not come again and would fill gigabytes.
_LONGEST_REMEMBERED = 12
_words_in = lru_cache(maxsize=2**16)(_WORD.findall)


def words_of(text: str) -> list[str]:
    """The words of a text, with their combining marks and without case."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    # The pattern is slow, so it sees only the pieces that a split at ASCII punctuation leaves in doubt.
    pieces = folded.encode(errors="replace").translate(_BLANK_PUNCTUATION).decode().split()
    if folded.isascii():
        return pieces
    words: list[str] = []
    for piece in pieces:
        if piece.isascii():
            words.append(piece)
        else:
            words += _words_in(piece) if len(piece) <= _LONGEST_REMEMBERED else _WORD.findall(piece)
    return words


def numbering(words: Iterable[str]) -> dict[str, int]:
    return dict(zip(words, count(1)))


def numbered(text: str, numbers: Mapping[str, int]) -> Numbers:
    return np.fromiter(map(numbers.get, words_of(text), repeat(0)), np.int32)


def number_all(texts: Sequence[str]) -> tuple[list[str], list[Numbers]]:
    """All the texts' words in alphabetical order, and each text under that numbering."""
    as_seen: dict[str, int] = defaultdict(count().__next__)
    rows = [np.fromiter(map(as_seen.__getitem__, words_of(text)), np.int32) for text in texts]
    numbers = numbering(sorted(as_seen))
    renumbered = np.array([numbers[word] for word in as_seen], np.int32)
    return list(numbers), [renumbered[row] for row in rows]


def worth_keeping(spread: NDArray[np.int64], rows: int, most: int) -> NDArray[np.intp]:
    """The places of the `most` widespread terms that are neither rare nor nearly everywhere.

    `spread` is how many of the `rows` hold each term.
    """
    usable = np.flatnonzero((spread >= FEWEST_ROWS) & (spread <= LARGEST_SHARE * rows))
    # scikit-learn's own cap breaks ties with an unstable sort, which differs between processors.
    return np.sort(usable[np.argsort(-spread[usable], kind="stable")[:most]])
