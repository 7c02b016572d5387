"""A text's attributions by word, from those of its pieces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from offdomain.audit.tokens import UNSPACED

Span = tuple[int, int]

PIECE = regex.compile(rf"(?V1){UNSPACED}\p{{M}}*|[\w--{UNSPACED}]+|\S")
"""A word or a mark."""
_INSIDE_WORD = regex.compile(rf"(?V1)[\w--{UNSPACED}]{{2}}|.\p{{M}}")


@dataclass(frozen=True)
class Word:
    text: str
    attribution: float
    """In logits; above 0 it speaks for the positive class."""
    spaced: bool
    """Whether white space stands before it."""


def by_word(text: str, spans: Sequence[Span], attributions: Sequence[float]) -> list[Word]:
    """Join the pieces of a word or of a character. A token of white space alone goes to the word before."""
    words: list[Word] = []
    reached, unplaced = 0, 0.0
    for (start, end), attribution in zip(spans, attributions, strict=True):
        piece = text[max(start, reached) : end]
        start = end - len(piece.lstrip())
        joins = not piece.strip() or (start == reached and _INSIDE_WORD.match(text, max(start - 1, 0)))
        if words and joins:
            last = words[-1]
            words[-1] = replace(
                last, text=last.text + piece.strip(), attribution=last.attribution + attribution
            )
        elif piece.strip():
            words.append(Word(piece.strip(), attribution + unplaced, text[start - 1 : start].isspace()))
            unplaced = 0.0
        else:
            unplaced += attribution
        reached = max(reached, end)
    return words
