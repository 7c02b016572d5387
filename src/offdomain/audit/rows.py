"""From corpora as read to the rows of a study: cleaned, without junk or duplicates, and split."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from offdomain.audit.digests import text_digest
from offdomain.audit.duplicates import Duplicates, Row, find_duplicates
from offdomain.audit.overlap import overlap_table
from offdomain.audit.splits import split_source
from offdomain.corpora.corpus import Corpus
from offdomain.text.cleaner import Cleaner
from offdomain.text.junk import junk_reason

_DROPPED = {
    "id": "str",
    "corpus": "str",
    "reason": "str",
    "kept_id": "str",
    "similarity": "float64",
    "cosine": "float64",
}


@dataclass(frozen=True)
class Prepared:
    rows: pd.DataFrame
    """The kept rows in file order: id, corpus, split, label, text, raw_text, group and by ("" for none)."""
    dropped: pd.DataFrame
    """Every other record: id, corpus, reason, and for a duplicate kept_id, similarity and cosine."""
    overlap: pd.DataFrame
    """Each pair of corpora: corpus_a (the earlier), corpus_b, shared, label_agreement."""
    read: pd.DataFrame
    """Every labelled row before any was dropped, by corpus and digest: id, corpus, label, raw_text, text."""


def prepare_rows(
    corpora: Sequence[Corpus],
    cleaner: Cleaner,
    fractions: tuple[float, float, float],
    sources: Collection[str],
) -> Prepared:
    """Clean, deduplicate and split. All rows of a corpus that is not in `sources` are test rows."""
    read = pd.concat([corpus.rows.assign(corpus=corpus.name) for corpus in corpora], ignore_index=True)
    read = read.astype({"id": "str", "corpus": "str", "label": "int8", "raw_text": "str", "group": "str"})
    rows = _cleaned(corpora, cleaner)
    read["text"] = pd.array([row.text for row in rows], dtype="str")

    junk = {row.position: reason for row in rows if (reason := junk_reason(row.text))}
    duplicates = find_duplicates([row for row in rows if row.position not in junk])
    overlap = overlap_table([corpus.name for corpus in corpora], duplicates.shared)

    kept = [row for row in rows if row.position not in junk and row.position not in duplicates.removed]
    split: dict[int, str] = {}
    for place, corpus in enumerate(corpora):
        if corpus.name in sources:
            own = [row for row in kept if row.corpus == place]
            losses = _losses(corpora, place, rows, junk, duplicates)
            split |= split_source(corpus.name, own, duplicates.ties, fractions, losses)
    table = read.iloc[[row.position for row in kept]].reset_index(drop=True)
    table["split"] = pd.array([split.get(row.position, "test") for row in kept], dtype="str")

    ids = read["id"].tolist()
    why = {position: (reason, None, np.nan, np.nan) for position, reason in junk.items()} | {
        position: (removal.reason, ids[removal.match.position], removal.similarity, removal.cosine)
        for position, removal in duplicates.removed.items()
    }
    records = [
        (ids[position], corpora[rows[position].corpus].name, *why[position]) for position in sorted(why)
    ]
    records += [
        (record.id, corpus.name, record.reason, None, np.nan, np.nan)
        for corpus in corpora
        for record in corpus.unlabelled.itertuples()
    ]
    return Prepared(
        rows=table[["id", "corpus", "split", "label", "text", "raw_text", "group", "by"]],
        dropped=pd.DataFrame(records, columns=list(_DROPPED)).astype(_DROPPED),
        overlap=overlap,
        read=read[["id", "corpus", "label", "raw_text", "text"]].take([row.position for row in sorted(rows)]),
    )


def _losses(
    corpora: Sequence[Corpus], place: int, rows: list[Row], junk: dict[int, str], duplicates: Duplicates
) -> Iterator[str]:
    """Why each dropped row of one corpus went."""
    yield from (reason for position, reason in junk.items() if rows[position].corpus == place)
    for position, (reason, match, *_) in duplicates.removed.items():
        if rows[position].corpus == place:
            is_own = match.corpus == place
            yield reason.replace("_", " ") if is_own else f'already in "{corpora[match.corpus].name}"'


def _cleaned(corpora: Sequence[Corpus], cleaner: Cleaner) -> list[Row]:
    rows: list[Row] = []
    for place, corpus in enumerate(corpora):
        columns = (corpus.rows[name].tolist() for name in ("raw_text", "label", "split", "group"))
        for raw_text, label, split, group in zip(*columns, strict=True):
            text = cleaner(raw_text)
            digest, raw_digest = text_digest(text), text_digest(raw_text)
            rows.append(Row(place, digest, split, int(label), raw_digest, group, len(rows), text))
    return rows
