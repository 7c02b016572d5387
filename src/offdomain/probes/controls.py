"""The neutral words that a cue is compared with."""

from collections.abc import Callable, Sequence

import numpy as np

from offdomain.audit.tokens import tokenize
from offdomain.grid.rowsets import RowSet

ROWS_READ = 4000
CHARACTERS_READ = 2000
FREQUENT_WORDS = 100
NEUTRAL_WORDS = 20
FILLER = "a"
"""One token to any tokenizer, for a gap that no neutral word is short enough for."""


def neutral_words(training: RowSet) -> list[str]:
    """Of the most frequent words in the training rows, those whose rate is most alike in the two classes."""
    rows = training.rows.iloc[:: -(-len(training) // ROWS_READ)]
    tokens = tokenize(rows["text"].str.slice(stop=CHARACTERS_READ).tolist())
    positive = rows["label"].to_numpy(bool)[tokens.rows]
    counts = np.array(
        [np.bincount(tokens.ids[side], minlength=len(tokens.vocabulary)) for side in (~positive, positive)]
    )
    rates = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    # A name can be evenly spread in the source, and still be no neutral thing to say.
    is_word = np.array([word[0].isalpha() and word == word.lower() for word in tokens.vocabulary], dtype=bool)
    by_frequency = np.argsort(-counts.sum(axis=0), kind="stable")
    frequent = by_frequency[is_word[by_frequency]][:FREQUENT_WORDS]
    skew = np.abs(np.log(rates[1] / rates[0]))[frequent]
    evenest = np.argsort(skew, kind="stable")[: min(NEUTRAL_WORDS, len(frequent) // 4 + 1)]
    return [tokens.vocabulary[token] for token in frequent[evenest]]


def control_for(cue: str, words: Sequence[str], length: Callable[[str], int]) -> str:
    """`words` in turn, up to the cue's `length`. A word that would pass it is skipped."""
    wanted, chosen = length(cue), list[str]()
    for word in [*words] * wanted + [FILLER] * wanted:
        reached = length(" ".join([*chosen, word]))
        if reached <= wanted:
            chosen.append(word)
        if reached == wanted:
            break
    return " ".join(chosen)
