"""Markup out, and one spelling for each character."""

import html
import re
import unicodedata
from html.entities import html5

_INLINE = "a|abbr|b|big|cite|code|em|font|i|ins|mark|s|small|span|strike|strong|sub|sup|time|u|wbr"
_BLOCK = (
    "article|aside|blockquote|body|br|button|caption|center|dd|div|dl|dt|embed|figcaption|figure|footer|form|"
    "h[1-6]|head|header|hr|html|iframe|img|input|label|li|link|main|meta|nav|noscript|o:p|ol|p|picture|pre|"
    "script|section|source|style|svg|table|tbody|td|tfoot|th|thead|title|tr|ul|video"
)
# Only real element names, and attributes only with a value: "a<b and c>d" and "<sarcasm>" are prose.
_ATTRIBUTES = r"(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>"
# A comment or script ends at the next opening at the latest, so unclosed ones are each read once.
_MARKUP = re.compile(
    r"<(?:!--(?:(?!<!--).)*?-->|!doctype[^<>]*+>"
    r"|(?P<code>script|style)\b(?:(?!<(?P=code)).)*?</(?P=code)>"
    rf"|/?(?:(?P<inline>{_INLINE})|{_BLOCK}){_ATTRIBUTES})",
    re.IGNORECASE | re.DOTALL,
)
# The semicolon is required, or "R&D&notes" would gain a "¬".
_ENTITY = re.compile(r"&(?:amp;)*+(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{1,32};)?")
# Normalising a run of combining marks is quadratic, so it is done in pieces that end before a character
# which never combines with the one before it.
_PIECE = re.compile(r".{1,256}(?![^\x00-\x7f\u4e00-\u9fff\uac00-\ud7a3])|.{256}", re.DOTALL)
# Joiners, direction marks and the zero-width space stay: Urdu, Persian, Hindi and Khmer are spelt with them.
_INVISIBLE = "\x00\u00ad\ufeff"
# The white space that NFKC does not turn into a plain space.
_BREAKS = "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\u1680\u2028\u2029"
_SPACES = re.compile("  +")


def _unescape(match: re.Match[str]) -> str:
    name = match[1] or ""
    return html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, f"&{name}")


def normalise(text: str) -> str:
    """Decode entities, strip HTML and apply NFKC. Line breaks stay, as they delimit credit lines."""
    for character in _INVISIBLE:
        text = text.replace(character, "")
    if "&" in text:
        text = _ENTITY.sub(_unescape, text)
    if "<" in text:
        text = _MARKUP.sub(lambda tag: "" if tag["inline"] else "\n", text)
    if text.isascii():
        return text
    return "".join([unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text)])


def single_spaced(normalised: str) -> str:
    """Equal to `" ".join(normalised.split())`, without making a string of every word."""
    for character in _BREAKS:
        normalised = normalised.replace(character, " ")
    return _SPACES.sub(" ", normalised).strip()
