"""Words that name where a text came from, and how they are found."""

import re
import string
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

import regex

# Names that are also everyday words (People, Time, Variety, The Sun) are left out: removing them would cut
# content. So are bare platform names, which are often what a story is about.
_AGENCIES = "reuters, thomson reuters, associated press, agence france-presse, afp, xinhua, bloomberg news"
_PUBLISHERS = (
    "abc news, al jazeera, bbc, bbc news, buzzfeed, buzzfeed news, cbs news, cnbc, cnn, daily beast, "
    "daily caller, daily mail, dailymail, fox news, foxnews, huffington post, huffpost, los angeles times, "
    "msnbc, nbc news, new york post, new york times, npr, nytimes, politico, usa today, wall street journal, "
    "washington examiner, washington post, washington times, "
    "21st century wire, 21wire, addicting info, breitbart, breitbart news, gateway pundit, infowars, "
    "natural news, yournewswire, zero hedge, zerohedge"
)
_CELEBRITY_PRESS = (
    "e! news, e! online, entertainment tonight, entertainment weekly, eonline, hollywood life, "
    "hollywood reporter, hollywoodlife, in touch weekly, life & style, national enquirer, ok! magazine, "
    "page six, people magazine, radar online, radaronline, star magazine, tmz, us weekly"
)
_FACT_CHECKERS = "factcheck.org, gossip cop, gossipcop, politifact, snopes"
_PICTURE_AGENCIES = "getty images, getty, shutterstock, wireimage"
_LINK_DOMAINS = "bit.ly, facebook.com, instagram.com, people.com, t.co, twitter.com, youtu.be, youtube.com"

SOURCE_TERMS = tuple(
    term
    for kind in (_AGENCIES, _PUBLISHERS, _CELEBRITY_PRESS, _FACT_CHECKERS, _PICTURE_AGENCIES, _LINK_DOMAINS)
    for term in kind.split(", ")
)

# A word's edge cannot be seen in scripts written without spaces. `\w` includes vowel signs and joiners.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
SPACED_LETTER = rf"[^\W{UNSPACED_SCRIPTS}]"
_EDGE = rf"(?:(?<!{SPACED_LETTER})|(?!{SPACED_LETTER}))"
_LONGEST_PHRASE = 16
_FOLD = bytes(
    ord(c.lower() if c in string.ascii_letters + string.digits else " ") for c in map(chr, range(256))
)


def _folded(text: str) -> bytes:
    """One byte a character: ASCII letters in lower case, digits, and a space for anything else."""
    return text.encode("ascii", "replace").translate(_FOLD)


def _pattern(term: str) -> regex.Pattern[str]:
    words = [regex.sub("['’]", "['’]", regex.escape(word)) for word in term.split()]
    return regex.compile(_EDGE + r"\s++".join(words) + _EDGE, regex.IGNORECASE)


def _any_of(phrases: list[bytes]) -> bytes:
    """A pattern for the start of any of the sorted phrases, as a tree, so that each letter is tested once."""
    if not phrases[0]:
        return b""
    branches = [
        (b" ++" if letter == b" " else letter) + _any_of([phrase[1:] for phrase in group])
        for letter, group in groupby(phrases, key=lambda phrase: phrase[:1])
    ]
    return b"(?:%b)" % b"|".join(branches)


class TermFinder:
    """Finds whole-word terms in any case. One quick search of the folded text says where to try them."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._by_first_word: dict[bytes, list[tuple[str, regex.Pattern[str]]]] = {}
        self._unindexed: list[tuple[str, regex.Pattern[str]]] = []
        phrases = []
        for term in terms:
            if term.isascii() and term[0].isalnum():
                words = _folded(term).split()
                self._by_first_word.setdefault(words[0], []).append((term, _pattern(term)))
                phrases.append(b" ".join(words)[:_LONGEST_PHRASE])
            else:
                self._unindexed.append((term, _pattern(term)))
        self._starts = re.compile(rb" (?=%b)(\w++)" % _any_of(sorted(phrases) or [b""]))

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Start, end and term of each occurrence, in order. Of overlapping terms the first, longest wins."""
        found: list[tuple[int, int, str]] = []
        for start, end, term in sorted(self._occurrences(text), key=lambda hit: (hit[0], -hit[1])):
            if not found or start >= found[-1][1]:
                found.append((start, end, term))
        return found

    def _occurrences(self, text: str) -> Iterator[tuple[int, int, str]]:
        for term, pattern in self._unindexed:
            yield from ((match.start(), match.end(), term) for match in pattern.finditer(text))
        for word in self._starts.finditer(b" " + _folded(text) + b" "):
            for term, pattern in self._by_first_word.get(word[1], ()):
                if match := pattern.match(text, word.start()):
                    yield match.start(), match.end(), term


@lru_cache(maxsize=8)
def finder_of(terms: tuple[str, ...]) -> TermFinder:
    return TermFinder(terms)
