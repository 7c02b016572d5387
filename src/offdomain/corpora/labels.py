"""From label values to classes."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import pandas as pd

from offdomain.corpora.header import excerpt, listed
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec

POSITIVE, NEGATIVE, DROPPED, BLANK = 1, 0, -1, -2


def fold_value(value: str) -> str:
    """A label without case or spacing, and 1 for 1.0."""
    value = unicodedata.normalize("NFKC", value).replace("\ufeff", "").replace("\u200b", "")
    value = re.sub(r"^([+-]?\d+)(\.0+|,00?)?(e\+0+)?$", r"\1", value.strip().casefold())
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])", " ", value)


def folded_set(values: Iterable[str] | None) -> set[str]:
    return set(map(fold_value, values or ()))


def fold_column(column: pd.Series) -> pd.Series:
    return column.map({value: fold_value(value) for value in column.unique()}).astype("str")


def spellings(labels: pd.Series) -> dict[str, str]:
    """Each distinct label that is not blank, commonest first: its folded form and its usual spelling."""
    seen: dict[str, str] = {}
    for value in labels.value_counts().index:
        seen.setdefault(fold_value(value), value.strip())
    seen.pop("", None)
    return seen


def classes_of(where: str, labels: pd.Series, spec: CorpusSpec, place_of: Callable[[int], str]) -> pd.Series:
    """POSITIVE, NEGATIVE, DROPPED or BLANK for each label. Nothing that could be a typing slip is let by."""
    positive, negative, drop = map(folded_set, (spec.positive, spec.negative, spec.drop))
    if twice := (positive & negative) | (drop & (positive | negative)):
        raise OffdomainError(
            f'{where}: "{min(twice)}" is under more than one of positive:, negative: and drop:. Keep one.'
        )
    folded = fold_column(labels)
    seen = {value: spelt for value, spelt in spellings(labels).items() if value not in drop}
    unnamed = [value for value in seen if value not in positive | negative]
    plural = "s" * (len(seen) != 1)
    found = f'{where}: column "{spec.label}" has {len(seen):,} value{plural} ({listed(list(seen.values()))}).'

    if unnamed and not positive:
        raise OffdomainError(
            f"{found} Name those of the positive (fake) class under positive:, or all under negative:."
        )
    if not negative and (absent := [one for one in spec.positive or () if fold_value(one) not in seen]):
        raise OffdomainError(
            f'{found} "{absent[0]}", named under positive:, is not among them. Correct it or, if the corpus '
            "has no positive rows, name the other values under negative:."
        )
    if unnamed and (negative or len(seen) > 2):
        rarest = unnamed[-1]
        raise OffdomainError(
            f'{found} Name each under positive:, negative: or drop:. "{excerpt(seen[rarest])}" is first in '
            f"{place_of(int((folded == rarest).argmax()))}."
        )
    codes = dict.fromkeys(seen, NEGATIVE) | dict.fromkeys(positive, POSITIVE) | dict.fromkeys(drop, DROPPED)
    return folded.map(codes | {"": BLANK}).astype("int8")
