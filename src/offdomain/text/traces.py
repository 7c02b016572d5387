"""Where a text shows its origin: links, addresses, datelines and credit lines.

Each pattern starts at a literal, which is found quickly, and reads back from there into the group `left`.
Every repeat either has a bound or is consumed by the match, so no text makes a search quadratic.
"""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from offdomain.text.terms import SPACED_LETTER

URL, EMAIL, USER = "[URL]", "[EMAIL]", "[USER]"


class Cut(NamedTuple):
    start: int
    end: int
    placeholder: str = ""


_URL_CHARACTER = rf"{SPACED_LETTER}|[-.~:/?#@!$&*+,;=%']"
_URL_REST = rf"(?:(?:{_URL_CHARACTER}|\([\w\-]{{1,80}}\))*(?<![.,;:!?']))"
_HOST = r"(?<![\w.-])(?:[a-zA-Z0-9-]{1,63}\.){1,4}"
_LINKS = (
    (regex.compile(rf"://(?<=(?P<left>(?i:https?|ftp))://){_URL_REST}"), URL),
    (regex.compile(rf"(?i:www\.)(?<![^\W_]....)(?=[a-zA-Z0-9]){_URL_REST}"), URL),
    # Twitter's embeds add this link to every tweet with a picture, so a placeholder would mark the publisher.
    (regex.compile(r"pic\.twitter\.com/\w*+", regex.ASCII), ""),
    (
        regex.compile(
            rf"/(?<=(?:com|org|net|gov|edu|info|\.co|\.uk|\.ly|\.be|\.gl|\.tv)/)(?<!pic\.twitter\.com/)"
            rf"(?<=(?P<left>{_HOST})(?:com|org|net|gov|edu|info|co|uk|ly|be|gl|tv)/){_URL_REST}"
        ),
        URL,
    ),
    (
        regex.compile(r"@(?<=(?P<left>\w[\w.+-]{0,63})@)(?:[\w-]{1,63}\.){1,5}[a-zA-Z]{2,24}\b", regex.ASCII),
        EMAIL,
    ),
    (regex.compile(r"@(?<![a-zA-Z0-9]@)(?=\d{0,30}[a-zA-Z_])\w++(?:\.(?:com|tv|TV)\b)?", regex.ASCII), USER),
)

_SENTENCE_START = r"(?<=(?:^|\n|[.!?:|][\"”’')]?)[ \t]{0,8})"
_DASH = r"[ \t]{0,3}(?:[–—―]|-{1,3})"
_NAME = r"\p{Lu}[\p{L}'’-]{0,24}"
_CAPITALS = r"(?:(?:ST|MT)\. )?\p{Lu}[\p{Lu}'’-]{1,24}(?: \p{Lu}[\p{Lu}'’-]{0,24}){0,5}"
_CITY = (
    "(?:ANKARA|ATLANTA|BAGHDAD|BEIJING|BEIRUT|BERLIN|BOSTON|BRUSSELS|CAIRO|CHICAGO|DALLAS|DETROIT|DUBAI|"
    "GENEVA|HONG KONG|HOUSTON|ISLAMABAD|ISTANBUL|JERUSALEM|KARACHI|LAHORE|LONDON|LOS ANGELES|MADRID|"
    "MEXICO CITY|MIAMI|MOSCOW|NEW DELHI|NEW YORK|OTTAWA|PARIS|PHILADELPHIA|ROME|SAN FRANCISCO|SEATTLE|SEOUL|"
    "SYDNEY|TEHRAN|TOKYO|TORONTO|UNITED NATIONS|WASHINGTON)"
)
_REGION = (
    rf"(?:,[ ]?(?:(?:\p{{Lu}}\p{{Ll}}{{0,5}}\.){{1,3}}|{_NAME}(?: (?:of |and )?{_NAME}){{0,3}})| D\.C\.)"
)
_DATE = r",? \p{Lu}\p{Ll}{2,8}\.? \d{1,2}(?:, \d{4})?"
_PLACE = rf"{_CAPITALS}{_REGION}{{0,2}}"
_PLACES = rf"(?<![\w'’])(?:{_PLACE}[ ]?/[ ]?){{0,4}}{_PLACE}|{_SENTENCE_START}(?i:{_CITY}){_REGION}?"
_AGENCY = r"(?i:(?:thomson )?reuters(?: \w{1,12})?|ap|afp|upi|dpa|efe|ians|xinhua|bloomberg|cnn\w{0,6})"
_BRACKET = regex.compile(rf"\([ ]?(?:(?P<agency>{_AGENCY})|[^()\n]{{2,40}})[ ]?\)(?P<dash>{_DASH})?")
_STORY = regex.compile(r"[ ]{0,3}[\p{Lu}\d\"“‘']")
# These read backwards from the bracket. Before a dash, a sentence's first few words can only be a place.
_PLACE_BEFORE = regex.compile(rf"(?r)(?:{_PLACES})(?:{_DATE})?[ \t]{{0,3}}", regex.POSIX)
_PLACE_BEFORE_DASH = regex.compile(
    rf"(?r)(?:{_PLACES}|{_SENTENCE_START}(?:{_NAME}(?: {_NAME}){{0,2}}{_REGION}?"
    rf"|\p{{Ll}}{{2,24}}(?:(?:,? |/)\p{{Ll}}{{2,24}}){{0,2}}))(?:{_DATE})?[ \t]{{0,3}}",
    regex.POSIX,
)
# With no agency beside it, only a known city or "CITY, Region" tells a dateline from "BREAKING - ...".
_PLAIN_DATELINE = regex.compile(
    rf"{_SENTENCE_START}(?:{_CITY}{_REGION}?|{_CAPITALS}(?=, ?\p{{Lu}}[\p{{Ll}}.]){_REGION})"
    rf"(?: \([^()\n]{{2,40}}\))?(?: {_DASH} |[ ]?(?:[–—―]|--)[ ]?)(?={_STORY.pattern})"
)
_ANY_DASH = regex.compile(r"[–—―]|- |--")
_OPENING = 400
_LONGEST_DATELINE = 80

# A credit never opens a text, where "Source: Trump to quit" is a headline. Scrapers that join paragraphs
# without a space leave it glued to its neighbours: "...in 2015Via: PoliticoHow very big of you".
_CREDIT_START = r"(?<=(?:\n|[.!?:|\])\"”’]|[ ]{2})[ \t]{0,8}|\d|\p{Ll}(?=\p{Lu}))"
_LINE_END = r"(?=[ \t\r]{0,8}(?:\n|$))"
_GLUED = r"(?<=\p{Ll}{3}|\p{Lu}{3}(?=\p{Lu}\p{Ll}))(?=\p{Lu})"
# A full stop within a sentence follows an initial or sits in a domain name.
_IN_SENTENCE = r"(?:[^\n.!?]|(?<=\b(?:\p{Lu}|Jr|St|Inc))\.|\.(?=[\p{Ll}\d]))"
_ANY_CREDIT = (
    rf"(?:{_IN_SENTENCE}{{0,160}}+[.]?{_LINE_END}"
    rf"|{_IN_SENTENCE}{{1,80}}?(?:{_GLUED}|[.](?= |\p{{Lu}})))"
)
_NAME_PART = r"(?:[\p{Lu}\d@©(/|&-]\S{0,60}+|via|for|of|the|on|and|de|at)"
_NAMES_ONLY = (
    rf"[ ]{{0,3}}(?:(?:\S{{0,200}}+|{_NAME_PART}(?:[ ]{{1,2}}{_NAME_PART}){{1,9}}){_LINE_END}"
    rf"|(?:{_NAME_PART} ){{0,5}}?\p{{Lu}}\p{{L}}{{2,24}}?{_GLUED})"
)
_PICTURE = r"(?i:(?:featured? |header |cover )?(?:image|photo(?:graph)?|picture|screenshot)s?)"
_CREDITS = (
    regex.compile(
        rf"eature(?<=(?P<left>F|{_CREDIT_START}f)eature)d? (?i:image|photo)s?"
        rf"(?i::| (?:via|credit|courtesy|by|from|of|is|screen\w*+)\b|{_LINE_END}){_ANY_CREDIT}"
    ),
    regex.compile(
        rf":(?<={_CREDIT_START}(?P<left>{_PICTURE}(?i: credits?| source)?"
        rf"|(?i:via|sources?|credits?|h/t|read more(?: at| here)?|for entire story))[ ]?:){_NAMES_ONLY}"
    ),
    # These labels are never prose, so they go even where the end of the credit cannot be told.
    regex.compile(
        r":(?<=\S\s{0,8}(?P<left>-?Via|H/T|Read [Mm]ore|READ MORE[ \p{Lu}]{0,40})[ ]?:)"
        rf"(?:{_NAMES_ONLY}|(?<=Via:) ?(?:[\w-]{{1,40}}\.(?:com|org|net)|{_NAME}\b))?"
    ),
    regex.compile(
        rf"(?:Photo|Image|PHOTO|IMAGE)(?<={_CREDIT_START}.....)(?i:s|graphy?)? (?:zoom\b"
        rf"|(?i:via|courtesy|credit)\b{_ANY_CREDIT}|(?i:by|from|copyright)\b{_NAMES_ONLY})"
    ),
    regex.compile(
        rf"\((?:(?:AP |AFP )?{_PICTURE}(?i:[:/]| by | via | credit| courtesy)"
        r"|(?i:(?:additional )?reporting by ))[^()\n]{1,300}+\)"
    ),
    regex.compile(
        rf"Getty(?<=(?P<left>(?:(?:{_NAME} )?{_NAME}(?:[ ]?/[ ]?| via )){{1,3}})Getty)(?: Images)?"
    ),
)


def _cut(match: regex.Match[str], placeholder: str = "") -> Cut:
    start = match.start("left") if "left" in match.re.groupindex else match.start()
    return Cut(start, match.end(), placeholder)


def links(text: str) -> Iterator[Cut]:
    for pattern, placeholder in _LINKS:
        for match in pattern.finditer(text):
            yield _cut(match, placeholder)


def credit_lines(text: str) -> Iterator[Cut]:
    for pattern in _CREDITS:
        yield from map(_cut, pattern.finditer(text))


def datelines(text: str, terms: set[tuple[int, int]]) -> Iterator[Cut]:
    """`PLACE (Agency) -` anywhere, and `CITY -` near the start. A span in `terms` counts as an agency."""
    for bracket in _BRACKET.finditer(text):
        start, end = bracket.span()
        closing = (bracket.start("dash") if bracket["dash"] else end) - 1
        if not (bracket["agency"] or (start + 1, closing) in terms):
            continue
        if bracket["dash"]:
            place = _PLACE_BEFORE_DASH.match(text, 0, start)
        else:
            place = _PLACE_BEFORE.match(text, 0, start) if _STORY.match(text, end) else None
        yield Cut(place.start() if place else start, end)
    for dash in _ANY_DASH.finditer(text, 0, _OPENING):
        if match := _PLAIN_DATELINE.search(text, max(0, dash.start() - _LONGEST_DATELINE), dash.end() + 5):
            yield _cut(match)
