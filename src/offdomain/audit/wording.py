"""Numbers and users' text inside a sentence."""

import unicodedata


def percent(share: float) -> str:
    """Never rounded to none or all, which would be a different claim."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.02 else f"{share:.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def quoted(text: str) -> str:
    """In backticks, since cues are often quotation marks themselves."""
    return f"“{isolated(text)}”" if "`" in text else f"`{isolated(text)}`"


def isolated(text: str) -> str:
    """Keep right-to-left text from reordering the sentence around it."""
    right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)
    return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}" if right_to_left else text
