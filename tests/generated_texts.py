"""Generated prose, edited copies of it, and Jaccard similarity from its definition."""

import random
from itertools import accumulate

_random = random.Random(0)
WORDS = ["".join(_random.choices("etaoinshrdlucmfwyp", k=_random.randint(2, 9))) for _ in range(5000)]
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(WORDS))))


def prose(seed, words=60):
    return " ".join(random.Random(seed).choices(WORDS, cum_weights=_ZIPF, k=words))


def edited(text, changes=1, seed=0):
    """`text` with some of its words replaced."""
    chance, words = random.Random(seed), text.split()
    for place in chance.sample(range(len(words)), changes):
        words[place] = chance.choice(WORDS)
    return " ".join(words)


def grams(text):
    text = text.casefold()
    return {text[start : start + 5] for start in range(max(1, len(text) - 4))}


def jaccard(left, right):
    left, right = grams(left), grams(right)
    return len(left & right) / len(left | right)
