"""Texts cut into words and marks, in any script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from offdomain.text.terms import UNSPACED_SCRIPTS
from offdomain.text.traces import EMAIL, URL, USER

PLACEHOLDERS = (URL, EMAIL, USER)
# These scripts put no space between words, so each of their letters counts as one.
UNSPACED = f"[{UNSPACED_SCRIPTS}]"
STANDS_ALONE = "|".join([*map(re.escape, PLACEHOLDERS), r"[^\pL\pN\pM\x{200C}\x{200D}]", UNSPACED])
_WORD = regex.compile(rf"{UNSPACED}\p{{M}}*|[^\s{UNSPACED_SCRIPTS}]+")


@dataclass(frozen=True)
class Tokens:
    """The tokens of all texts, end to end."""

    vocabulary: list[str]
    ids: NDArray[np.int32]
    rows: NDArray[np.int32]
    """The text that each token is from."""

    def spell(self, start: int, size: int) -> list[str]:
        return [self.vocabulary[token] for token in self.ids[start : start + size]]


def tokenize(texts: Sequence[str]) -> Tokens:
    chunks = _split(pa.array(texts, pa.large_string()))
    # Only distinct chunks go through the regular expression, which is the slow step.
    distinct = chunks.flatten().dictionary_encode()
    pieces = _split(pc.replace_substring_regex(distinct.dictionary, STANDS_ALONE, r" \0 "))
    encoded = pieces.flatten().dictionary_encode()
    by_chunk = pa.ListArray.from_arrays(pieces.offsets, encoded.indices).take(distinct.indices)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), chunks.value_lengths())
    return Tokens(
        encoded.dictionary.to_pylist(),
        by_chunk.flatten().to_numpy(),
        np.repeat(rows, by_chunk.value_lengths()),
    )


def count_words(texts: Sequence[str]) -> NDArray[np.int64]:
    """The words of cleaned texts, where one space stands between two words. `first_words` counts alike."""
    column = pa.array(texts, pa.large_string())
    counts = pc.count_substring(column, " ").to_numpy().astype(np.int64) + 1
    unspaced = pc.match_substring_regex(column, UNSPACED)
    counts[np.asarray(unspaced)] = pc.count_substring_regex(column.filter(unspaced), _WORD.pattern)
    return np.asarray(counts)


def first_words(text: str, count: int) -> str:
    """A text up to the end of its `count`th word."""
    last = next(islice(_WORD.finditer(text), count - 1, None), None)
    return text[: last.end()] if last else text


def _split(texts: pa.Array) -> pa.ListArray:
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts))
