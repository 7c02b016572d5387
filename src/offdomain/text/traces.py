"""Where a text shows its origin: links, addresses, datelines and credit lines.

Each pattern starts at a literal, which is found quickly, and reads back from there into the group `left`.
Every repeat either has a bound or is consumed by the match, so no text makes a search quadratic.
"""

from collections.abc import Iterator
from typing import NamedTuple

import regex

URL, EMAIL, USER = "[URL]", "[EMAIL]", "[USER]"


class Cut(NamedTuple):
    start: int
    end: int
    placeholder: str = ""


_URL_CHARACTER = r"[\w\-.~:/?#@!$&*+,;=%']"
_URL_REST = rf"(?:(?:{_URL_CHARACTER}|\([\w\-]{{1,80}}\))*(?<![.,;:!?']))"
_HOST = r"(?<![\w.-])(?:[a-zA-Z0-9-]{1,63}\.){1,4}"
_LINKS = (
    (regex.compile(rf"://(?<=(?P<left>(?i:https?|ftp))://){_URL_REST}"), URL),
    (regex.compile(rf"(?i:www\.)(?<![^\W_]....)(?=\w){_URL_REST}"), URL),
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
_CAPITALS = (
    r"(?:(?:ST|STE|FT|MT|U\.S)\. )?\p{Lu}[\p{Lu}'’-]{1,24}(?: \p{Lu}[\p{Lu}'’.-]{0,24}(?<!\p{Lu}{2}\.)){0,5}"
)
_NAME = r"\p{Lu}[\p{L}'’-]{0,24}"
_REGION = rf",[ ]?(?:(?:\p{{Lu}}\p{{Ll}}{{0,5}}\.){{1,3}}|{_NAME}(?: (?:of |and )?{_NAME}){{0,3}})"
_DATE = r",? \p{Lu}\p{Ll}{2,8}\.? \d{1,2}(?:, \d{4})?"
_PLACE = rf"{_CAPITALS}(?:{_REGION}){{0,2}}"
_PLACES = rf"(?<![\w'’])(?:{_PLACE}[ ]?/[ ]?){{0,4}}{_PLACE}(?:{_DATE})?"
_TITLED_PLACE = rf"{_SENTENCE_START}{_NAME}(?: {_NAME}){{0,2}}(?:{_REGION})?(?:{_DATE})?"
_AGENCY = (
    r"(?i:(?:thomson )?reuters(?: \w{1,12})?|ap|afp|upi|ifr|dpa|efe|ani|pti|ians|xinhua|bloomberg|cnn\w{0,6})"
)
_BRACKET = regex.compile(rf"\([ ]?(?:(?P<agency>{_AGENCY})|[^()\n]{{2,40}})[ ]?\)(?P<dash>{_DASH})?")
_PLACE_BEFORE = regex.compile(rf"(?:{_PLACES}|{_TITLED_PLACE})[ \t]{{0,3}}$")
_LONGEST_PLACE = 120
# With no agency beside it, only a known city or "CITY, Region" tells a dateline from "BREAKING - ...".
_CITIES = (
    "ANKARA|ATLANTA|BAGHDAD|BEIJING|BEIRUT|BERLIN|BOSTON|BRUSSELS|CAIRO|CHICAGO|DALLAS|DETROIT|DUBAI|GENEVA|"
    "HONG KONG|HOUSTON|ISLAMABAD|ISTANBUL|JERUSALEM|KARACHI|LAHORE|LONDON|LOS ANGELES|MADRID|MEXICO CITY|MIAMI|"
    "MOSCOW|NEW DELHI|NEW YORK|OTTAWA|PARIS|PHILADELPHIA|ROME|SAN FRANCISCO|SEATTLE|SEOUL|SYDNEY|TEHRAN|TOKYO|"
    "TORONTO|UNITED NATIONS|WASHINGTON"
)
_PLAIN_DATELINE = regex.compile(
    rf"{_SENTENCE_START}(?:(?:{_CITIES})(?:{_REGION})?|{_CAPITALS}(?=, ?\p{{Lu}}[\p{{Ll}}.]){_REGION})"
    rf"(?: \([^()\n]{{2,40}}\))?(?: {_DASH} |[ ]?(?:[–—―]|--)[ ]?)(?=[ ]{{0,3}}[\p{{Lu}}\d\"“‘'])"
)
_ANY_DASH = regex.compile(r"[–—―]|- |--")
_OPENING = 400

_CREDIT_START = r"(?<=(?:\n|[.!?\])\"”’]|[ ]{2})[ \t]{0,8})"
_LINE_END = r"(?=[ \t\r]{0,8}(?:\n|$))"
# One sentence: a full stop inside it follows an initial or sits in a domain name.
_REST_OF_SENTENCE = r"(?:[^\n.!?]|(?<=\b(?:\p{Lu}|Jr|St|Inc))\.|\.(?=[\p{Ll}\d])){0,160}+"
_CREDITED_WORD = r"(?:[\p{Lu}\d@©(/|&-][^\s]{0,60}+|(?:via|for|of|the|on|and|de|at)\b)"
_CREDITED = rf"[ ]{{0,3}}(?:[^\s]{{1,200}}+|{_CREDITED_WORD}(?:[ ]{{1,2}}{_CREDITED_WORD}){{1,9}}){_LINE_END}"
_PICTURE = r"(?i:(?:featured? |header |cover )?(?:image|photo(?:graph)?|picture|screenshot)s?)"
_CREDITS = (
    regex.compile(
        rf"eatured (?<=(?P<left>F|{_CREDIT_START}f)eatured )(?i:image|photo)s?\b"
        rf"(?:{_REST_OF_SENTENCE}[.]?{_LINE_END}|(?i: via| credit| courtesy|:){_REST_OF_SENTENCE}[.])"
    ),
    regex.compile(
        rf":(?<={_CREDIT_START}(?P<left>{_PICTURE}(?i: credits?| source)?"
        rf"|(?i:via|sources?|credits?|h/t|read more(?: at| here)?|for entire story))[ ]?:){_CREDITED}"
    ),
    regex.compile(
        rf"(?:Photo|Image|PHOTO|IMAGE)(?<={_CREDIT_START}.....)(?i:s|graphy?)? "
        rf"(?:(?i:via|courtesy|credit)\b{_REST_OF_SENTENCE}[.]?{_LINE_END}|(?i:by|from|copyright){_CREDITED})"
    ),
    regex.compile(
        rf"\((?:(?:AP |AFP )?{_PICTURE}(?i:[:/]| by | via | credit| courtesy)|(?i:(?:additional )?reporting by ))"
        r"[^()\n]{1,300}+\)"
    ),
    regex.compile(
        rf"Getty(?<=(?P<left>(?:(?:{_NAME} ){{0,2}}{_NAME}(?:[ ]?/[ ]?| via )){{1,3}})Getty)(?: Images)?"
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
        place = _PLACE_BEFORE.search(text, max(0, start - _LONGEST_PLACE), start)
        # "Anderson Cooper (CNN) said" has no dash and goes on in lower case.
        opens_story = bracket["dash"] or not text[end : end + 4].lstrip()[:1].islower()
        yield Cut(place.start() if place and opens_story else start, end)
    for dash in _ANY_DASH.finditer(text, 0, _OPENING):
        if match := _PLAIN_DATELINE.search(text, max(0, dash.start() - 60), dash.end() + 5):
            yield _cut(match)
