"""Words that name where a text came from, and how they are found."""

import string
from collections.abc import Iterator, Sequence
from functools import lru_cache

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
SPACED_LETTER = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_EDGE = rf"(?:(?<!{SPACED_LETTER})|(?!{SPACED_LETTER}))"
_FOLD = bytes(
    ord(c.lower() if c in string.ascii_letters + string.digits else " ") for c in map(chr, range(256))
)


def _folded(text: str) -> bytes:
    """One byte a character: ASCII letters in lower case, digits, and a space for anything else."""
    return text.encode("ascii", "replace").translate(_FOLD)


def _pattern(term: str) -> regex.Pattern[str]:
    words = [regex.sub("['’]", "['’]", regex.escape(word)) for word in term.split()]
    return regex.compile(_EDGE + r"\s++".join(words) + _EDGE, regex.IGNORECASE)


class TermFinder:
    """Finds whole-word terms in any case. A set lookup of the text's words spares most of the searching."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._by_first_word: dict[bytes, list[tuple[str, set[bytes], regex.Pattern[str]]]] = {}
        self._unindexed: list[tuple[str, regex.Pattern[str]]] = []
        self._vocabulary: set[bytes] = set()
        for term in terms:
            words = _folded(term).split()
            if term.isascii() and term[0].isalnum():
                self._by_first_word.setdefault(words[0], []).append((term, set(words), _pattern(term)))
                self._vocabulary.update(words)
            else:
                self._unindexed.append((term, _pattern(term)))

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Start, end and term of each occurrence, in order. Of overlapping terms the first, longest wins."""
        found: list[tuple[int, int, str]] = []
        for start, end, term in sorted(self._occurrences(text), key=lambda hit: (hit[0], -hit[1])):
            if not found or start >= found[-1][1]:
                found.append((start, end, term))
        return found

    def _occurrences(self, text: str) -> Iterator[tuple[int, int, str]]:
        for term, pattern in self._unindexed:
            yield from ((*match.span(), term) for match in pattern.finditer(text))
        folded = b" " + _folded(text) + b" "
        present = self._vocabulary.intersection(folded.split())
        for first_word in present:
            for term, words, pattern in self._by_first_word.get(first_word, ()):
                start = -1
                while words <= present and (start := folded.find(b" %b " % first_word, start + 1)) >= 0:
                    if match := pattern.match(text, start):
                        yield start, match.end(), term


@lru_cache(maxsize=8)
def finder_of(terms: tuple[str, ...]) -> TermFinder:
    return TermFinder(terms)
