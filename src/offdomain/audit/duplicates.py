"""Which copy of a text stays, which go, and what the corpora share."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from offdomain.audit.similarity import Matches, search, tfidf_cosine

EXACT, NEAR, CONFLICT = "exact_duplicate", "near_duplicate", "conflicting_labels"

# Document frequencies settle long before this many texts, and the cosine is reported, never acted on.
_IDF_TEXTS = 1000
_PRECEDENCE = {"test": 0, "validation": 1, "train": 2, "": 2}


class Row(NamedTuple):
    corpus: int
    """The corpus's place in the study."""
    digest: bytes
    """SHA-256 of `text`."""
    split: str
    """The official split, or ""."""
    label: int
    raw_digest: bytes
    """Decides between copies that differ only before cleaning."""
    group: str
    position: int
    text: str


class Removal(NamedTuple):
    reason: str
    match: Row
    """The row that was kept instead; for conflicting labels, a copy under the other label."""
    similarity: float = 1.0
    cosine: float = 1.0


@dataclass(frozen=True)
class Duplicates:
    removed: dict[int, Removal] = field(default_factory=dict)
    """By the position of the row that goes."""
    ties: list[tuple[int, int]] = field(default_factory=list)
    """Positions of near-equal rows with different labels, which stay and must share a split."""
    shared: dict[tuple[int, int], list[bool]] = field(default_factory=lambda: defaultdict(list))
    """For an earlier and a later corpus: whether the labels agree, for each text they share."""


def find_duplicates(rows: list[Row]) -> Duplicates:
    """Earlier corpora take precedence, then official test and validation rows, then the lower digest."""
    found = Duplicates()
    distinct: list[Row] = []
    repeats: list[tuple[Row, Row]] = []
    for _, equal in groupby(sorted(rows), key=lambda row: (row.corpus, row.digest)):
        copies = sorted(equal, key=lambda row: _PRECEDENCE[row.split])
        by_label = {row.label: row for row in reversed(copies)}
        if len(by_label) > 1:
            found.removed.update({row.position: Removal(CONFLICT, by_label[1 - row.label]) for row in copies})
        else:
            distinct.append(copies[0])
            repeats += [(row, copies[0]) for row in copies[1:]]

    in_order = sorted(distinct, key=lambda row: (row.corpus, _PRECEDENCE[row.split]))
    search([row.text for row in in_order], lambda place, matches: _judge(found, in_order, place, matches))
    _add_cosines(found, distinct)
    for row, first in repeats:
        # When the first copy went too, its repeats go for the row that replaced it.
        found.removed[row.position] = found.removed.get(first.position, Removal(EXACT, first))
    return found


def _judge(found: Duplicates, rows: list[Row], place: int, matches: Matches) -> bool:
    """Record what becomes of one row. True if later rows must be compared with it."""
    row = rows[place]
    similar = [(rows[other], similarity) for other, similarity in matches]
    kept = [(other, similarity) for other, similarity in similar if other.position not in found.removed]
    for other, similarity in kept:
        can_be_tied = other.corpus == row.corpus and _PRECEDENCE[other.split] == _PRECEDENCE[row.split]
        if other.label == row.label or not can_be_tied:
            found.removed[row.position] = Removal(
                EXACT if other.digest == row.digest else NEAR, other, similarity
            )
            break
    else:
        found.ties.extend((other.position, row.position) for other, _ in kept)

    # A page counts once however often a corpus repeats it, and still counts when a third corpus had it first.
    is_repeat = any(other.corpus == row.corpus and other.label == row.label for other, _ in similar)
    if not is_repeat:
        closest = {other.corpus: other for other, _ in reversed(similar) if other.corpus != row.corpus}
        for corpus, other in closest.items():
            found.shared[corpus, row.corpus].append(other.label == row.label)
    return not is_repeat or row.position not in found.removed


def _add_cosines(found: Duplicates, rows_by_digest: list[Row]) -> None:
    for _, of_corpus in groupby(rows_by_digest, key=lambda row: row.corpus):
        rows = list(of_corpus)
        near = [
            row
            for row in rows
            if row.position in found.removed and found.removed[row.position].reason == NEAR
        ]
        if near:
            cosine = tfidf_cosine([row.text for row in rows[:_IDF_TEXTS]])
            for row in near:
                removal = found.removed[row.position]
                found.removed[row.position] = removal._replace(cosine=cosine(row.text, removal.match.text))
