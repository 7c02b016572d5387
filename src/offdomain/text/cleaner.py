"""The one cleaning that every text gets, whatever its label, corpus or model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import regex

from offdomain.errors import OffdomainError, did_you_mean
from offdomain.text.normalise import normalise, single_spaced
from offdomain.text.terms import SOURCE_TERMS, finder_of
from offdomain.text.traces import Cut, credit_lines, datelines, links

RULES_VERSION = 1
"""Raised whenever a text would be cleaned differently, as a stored model must get what it was trained on."""

# A removal can join the halves of another term. The bound keeps deliberately nested ones linear.
_PASSES = 3
_SEAM = 80
# What belongs to a term: "#CNN", "anti-CNN", "CNN.com", "CNN's", "Reuters/Ipsos".
_TERM_HEAD = regex.compile(r"(?r)#|(?<=\w)[/-]")
_TERM_TAIL = regex.compile(r"(?i)(?:\.(?:com|org|net|tv|co\.uk)\b)?(?:['’]s\b|(?<=s)['’](?= \w)|[/-](?=\w))?")
# "told the BBC that" loses its article, as "told the that" would mark the place; "the BBC poll" keeps it.
_ARTICLE = regex.compile(r"(?r)\b[Tt]he ")
_PHRASE_END = regex.compile(
    r"[.,;:!?)]|$| (?:that|on|in|at|to|and|he|she|it|they|is|was|has|had|said|says|report(?:s|ed))\b"
)
_PAIRS = {"()", "[]", "{}", "“”", "‘’", "«»"}
_STRAIGHT_QUOTES = {'""', "''"}
_DEEPEST_BRACKETS = 2
_SEPARATORS = tuple(",;:|/-–—،؛")
_STOPS = tuple(".!?۔؟")


def _spelling(term: str) -> str:
    # Not str.lower: "İ" would become two characters and no longer match itself.
    return " ".join("".join(c if c == "İ" else c.lower() for c in normalise(term)).split())


@dataclass(frozen=True)
class Cleaner:
    terms: tuple[str, ...] = SOURCE_TERMS

    def __call__(self, text: str) -> str:
        text = normalise(text)
        cuts = self._cuts(text)
        for _ in range(_PASSES):
            if not cuts:
                break
            text, seams = _without(text, cuts)
            cuts = self._cuts(text) if self._cuts(seams) else []
        return single_spaced(text)

    def terms_in(self, text: str) -> list[str]:
        """Each occurrence of a source term, in order and as spelt in `terms`."""
        return [term for _, _, term in finder_of(self.terms).find(text)]

    @classmethod
    def edited(cls, add: Sequence[str] = (), keep: Sequence[str] = ()) -> Self:
        """The built-in terms plus `add`, less `keep`."""
        for term in add:
            if not any(character.isalnum() for character in _spelling(term)):
                raise OffdomainError(f'cleaning.add_terms: "{term}" has no letter or digit. Delete it.')
        terms = dict.fromkeys([*SOURCE_TERMS, *sorted(map(_spelling, add))])
        for term in keep:
            if _spelling(term) not in terms:
                raise OffdomainError(
                    f'cleaning.keep_terms: "{term}" is not a source term. {did_you_mean(term, terms)}'
                )
        kept = set(map(_spelling, keep))
        return cls(tuple(term for term in terms if term not in kept))

    def to_record(self) -> dict[str, Any]:
        return {"rules_version": RULES_VERSION, "terms": list(self.terms)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        found = record.get("rules_version")
        if found != RULES_VERSION:
            raise OffdomainError(
                f"This model's texts were cleaned by rules version {found}; this offdomain has version "
                f"{RULES_VERSION}. Use the offdomain that trained it, or train it again."
            )
        return cls(tuple(record["terms"]))

    def _cuts(self, text: str) -> list[Cut]:
        terms = {(start, end) for start, end, _ in finder_of(self.terms).find(text)}
        cuts = [*links(text), *credit_lines(text), *datelines(text, terms)]
        return cuts + [_term_cut(text, start, end) for start, end in terms]


def _term_cut(text: str, start: int, end: int) -> Cut:
    head = _TERM_HEAD.match(text, 0, start)
    if tail := _TERM_TAIL.match(text, end):
        end = tail.end()
    if not head and _PHRASE_END.match(text, end):
        head = _ARTICLE.match(text, 0, start)
    return Cut(head.start() if head else start, end)


def _without(text: str, cuts: list[Cut]) -> tuple[str, str]:
    """The text after the cuts, and the stretches around them, where alone something new can have formed."""
    # Overlapping cuts become one, under the placeholder of the first.
    merged: list[Cut] = []
    for cut in sorted(cuts, key=lambda cut: (cut.start, -cut.end, cut.placeholder)):
        if merged and cut.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(cut.end, merged[-1].end))
        else:
            merged.append(cut)
    pieces = [text[: merged[0].start]]
    for cut, end in zip(merged, [*(cut.start for cut in merged[1:]), len(text)], strict=True):
        following = text[cut.end : end]
        if cut.placeholder:
            pieces += [cut.placeholder, following]
        else:
            _join(pieces, following, is_last=end == len(text))
    ends = (piece if len(piece) < 2 * _SEAM else f"{piece[:_SEAM]}\n{piece[-_SEAM:]}" for piece in pieces)
    return "".join(pieces), "".join(ends)


def _join(pieces: list[str], following: str, is_last: bool) -> None:
    """Append what follows a removal, less the punctuation that would show where the removal was."""
    gap, right = _close_up(pieces, following)
    for _ in range(_DEEPEST_BRACKETS):
        around = pieces[-1][-1] + right[:1] if pieces else ""
        if around in _PAIRS or (around in _STRAIGHT_QUOTES and not gap):
            pieces[-1] = pieces[-1][:-1]
            gap, right = _close_up(pieces, right[1:])
    left = pieces[-1][-1] if pieces else "."
    if right.startswith(_SEPARATORS) and (left in (*_SEPARATORS, *_STOPS, "(", "[") or "\n" in gap):
        right = right.lstrip("".join(_SEPARATORS)).lstrip(" ")
        gap += " " * (left not in "([")
    if right.startswith((*_STOPS, ")", "]")) or (is_last and not right):
        if left in _SEPARATORS:
            pieces[-1] = pieces[-1].rstrip("".join(_SEPARATORS))
            _close_up(pieces, "")
        elif left in _STOPS and right.startswith(_STOPS):
            right = right[1:]
    if "\n" in gap:
        gap = "\n"
    elif right.startswith((*_STOPS, ",", ";", ":", ")", "]", "،", "؛")) or left in "([“‘":
        gap = ""
    pieces.append(gap[:1] + right)


def _close_up(pieces: list[str], following: str) -> tuple[str, str]:
    """Take the white space off both sides of a seam. Returns it, and what is left of `following`."""
    right = following.lstrip()
    gap = following[: len(following) - len(right)]
    while pieces:
        last = pieces.pop()
        left = last.rstrip()
        gap += last[len(left) :]
        if left:
            pieces.append(left)
            break
    return gap, right
