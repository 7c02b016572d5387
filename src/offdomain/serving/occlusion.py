"""Which words drove a baseline's logit: what it loses when a word is hidden wherever it stands."""

from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from offdomain.models.protocol import Classifier
from offdomain.models.words import words_of
from offdomain.probes.words import PIECE, Word, by_word

CHARACTERS_SCORED = 10_000_000
"""Each distinct word costs one scoring of the text, so of a long text only the first words are tried."""
MOST_PIECES = 20_000
TEXTS_AT_ONCE = 32
HIDDEN = "0hidden0word0"
"""In no vocabulary. Deleting a word would make a pair of its neighbours."""


def occlude(classifier: Classifier, text: str, before_pass: Callable[[], None]) -> list[Word]:
    """The words from the start of `text`. The occurrences of a word share its effect evenly."""
    pieces = list(PIECE.finditer(text))
    # These are all that a baseline reads.
    spellings = [" ".join(words_of(piece[0])) for piece in pieces]
    counts = Counter(filter(None, spellings))
    tried = list(counts)[: max(CHARACTERS_SCORED // max(len(text), 1), 1)]
    (whole,), effects = classifier.logits([" ".join(spellings)]), {"": 0.0}
    for start in range(0, len(tried), TEXTS_AT_ONCE):
        before_pass()
        batch = tried[start : start + TEXTS_AT_ONCE]
        texts = [" ".join([HIDDEN if word == hidden else word for word in spellings]) for hidden in batch]
        for word, logit in zip(batch, classifier.logits(texts), strict=True):
            effects[word] = float(whole - logit) / counts[word]
    known = list(takewhile(effects.__contains__, spellings[:MOST_PIECES]))
    return by_word(text, [piece.span() for piece in pieces[: len(known)]], [effects[word] for word in known])
