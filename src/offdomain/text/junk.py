"""Rows that hold no content. Length alone never decides, since a claim or a headline can be two words."""

import regex

from offdomain.text.traces import EMAIL, URL, USER

_PLACEHOLDER = regex.compile("|".join(map(regex.escape, (URL, EMAIL, USER))))
_CONTENT = regex.compile(r"[\p{L}\p{N}\p{So}]")
_LONGEST_JUNK = 500
_FRAGMENT = regex.compile(
    r"(?:\W*+(?:watch|videos?|photos?|listen|read more|click here|here|below|loading|redirecting|log ?in"
    r"|sign in|subscribe|advertisement|untitled|coming soon|private video|contact support|not found|forbidden"
    r"|error|40[34]|access denied|just a moment|deleted|removed|youtube|facebook|twitter|instagram"
    r"|[\w-]++\.(?:com|org|net|info|co|me|tk))\b)++\W*+",
    regex.IGNORECASE,
)
_NOTICE = regex.compile(
    r"(?:(?:sorry|oops)\W++)?(?:(?:error )?404\W++(?:page |file )?not found|page not found\W*+$"
    r"|(?:the|this) page you (?:requested|are looking for|were looking for) (?:can|could|does|is|was|has|may)"
    r"|this (?:account|article|page|video|content|domain) (?:has been (?:suspended|removed)|is (?:offline|"
    r"unavailable|for sale|no longer available))\W*+$|contact your hosting provider"
    r"|(?:please|you need to|you must) enable (?:javascript|cookies)|javascript is (?:disabled|required)"
    r"|you are using an (?:older|outdated|unsupported) browser|please use a supported (?:version|browser)"
    r"|enter the characters you see below|for best results, please make sure your browser"
    r"|it may be temporarily unavailable)",
    regex.IGNORECASE,
)
_SENTENCE_BREAK = regex.compile(r"(?<=[.!?]) |(?=This Account|The page you|You need to enable)")
_SHORTEST_HEADLINE = 5


def junk_reason(text: str) -> str:
    """Why a cleaned text is dropped: "empty", "junk" (a scraped fragment or an error page), or "" to keep."""
    # Placeholders are taken out of the whole text only when its opening leaves doubt.
    if len(text) > _LONGEST_JUNK and text[0].isalnum():
        return ""
    content = _PLACEHOLDER.sub("", text)
    if not _CONTENT.search(content):
        return "empty"
    if len(content) > _LONGEST_JUNK:
        return ""
    return "junk" if _FRAGMENT.fullmatch(content) or _is_error_page(content) else ""


def _is_error_page(text: str) -> bool:
    """A server's notice, with too little beside it to be even a headline."""
    sentences = _SENTENCE_BREAK.split(text)
    others = [sentence for sentence in sentences if not _NOTICE.match(sentence)]
    return len(others) < len(sentences) and all(len(other.split()) < _SHORTEST_HEADLINE for other in others)
