"""The errors that offdomain raises on purpose, and the wording they share."""

from collections.abc import Iterable
from difflib import get_close_matches


class OffdomainError(Exception):
    """A mistake that the user can mend. The message names the place, the value found and the mend."""


class UnfinishedError(OffdomainError):
    """Work is left. What was finished is kept, and the same command does the rest."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the closest choice, or all of them when none is close."""
    known = list(choices)
    close = get_close_matches(word.lower(), known, n=1)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(known)}."
