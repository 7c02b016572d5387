"""The audit from end to end: prepare the rows, measure them, and say what is wrong."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from offdomain.audit.cues import CUE_COLUMNS, mine_cues
from offdomain.audit.digests import rows_digest
from offdomain.audit.findings import findings_table
from offdomain.audit.lengths import TokenWindow, length_bins, length_gaps, length_summary, length_table
from offdomain.audit.result import Audit
from offdomain.audit.rows import prepare_rows
from offdomain.audit.shortcuts import shortcut_table
from offdomain.audit.tokens import count_words
from offdomain.corpora.corpus import Corpus
from offdomain.files import replacing
from offdomain.spec.corpus import SPLITS
from offdomain.spreadsheet import write_csv
from offdomain.text.cleaner import Cleaner

__all__ = ["Audit", "TokenWindow", "run_audit", "write_audit"]

PARQUET_TABLES = ("rows", "dropped")


def run_audit(
    corpora: Sequence[Corpus],
    *,
    cleaner: Cleaner,
    fractions: tuple[float, float, float],
    sources: Collection[str],
    classes: tuple[str, str] = ("real", "fake"),
    window: TokenWindow | None = None,
) -> Audit:
    """Audit corpora together. Those not among `sources` are external; `classes` is negative, positive."""
    prepared = prepare_rows(corpora, cleaner, fractions, sources)
    # Folds and samples are drawn by position, so the rows are taken in an order that their content decides.
    rows = prepared.read[["id"]].merge(prepared.rows.drop(columns="raw_text"))
    rows["words"] = count_words(rows["text"])
    shortcuts = shortcut_table(prepared.read, [corpus.name for corpus in corpora], cleaner)
    before = shortcuts[shortcuts["stage"] == "before"].set_index("corpus")
    summaries, splits, cues = [], [], []
    for corpus in corpora:
        kept = rows[rows["corpus"] == corpus.name]
        mined = mine_cues(kept)
        cues += mined.cues
        splits += _splits(corpus.name, kept)
        summaries.append(
            {
                "corpus": corpus.name,
                "rows_read": len(corpus.rows) + len(corpus.unlabelled),
                "rows_kept": len(kept),
                "positive_share": kept["label"].mean(),
                "positive_share_read": corpus.rows["label"].mean(),
                "shortcut_macro_f1": before.loc[corpus.name, "macro_f1"],
                "shortcut_coverage": before.loc[corpus.name, "coverage"],
                **length_summary(kept, window),
                "cue_macro_f1": mined.skill.macro_f1,
                "cue_beats_chance": mined.skill.beats_chance,
                "cue_rows_mined": mined.rows_mined,
                "cue_rows_scored": mined.rows_scored,
                "external": corpus.name not in sources,
                "citation": corpus.provenance.get("citation") or "",
            }
        )
    summary = pd.DataFrame(summaries)
    audit = Audit(
        rows=prepared.rows,
        dropped=prepared.dropped,
        corpora=summary,
        overlap=prepared.overlap,
        splits=pd.DataFrame(splits, columns=["corpus", "split", "rows", "positive_share", "digest"]),
        shortcuts=shortcuts,
        cues=pd.DataFrame(cues, columns=CUE_COLUMNS),
        lengths=length_table(rows),
        length_bins=length_bins(rows),
        length_gaps=length_gaps(summary),
        findings=pd.DataFrame(),
        classes=classes,
        window=window,
    )
    return replace(audit, findings=findings_table(audit))


def write_audit(audit: Audit, folder: Path) -> None:
    """Write each table under its own name: the rows as Parquet, the rest as CSV."""
    for name, table in vars(audit).items():
        if name in PARQUET_TABLES:
            with replacing(folder / f"{name}.parquet") as partial:
                table.to_parquet(partial, index=False)
        elif isinstance(table, pd.DataFrame):
            write_csv(table, folder / f"{name}.csv")


def _splits(name: str, rows: pd.DataFrame) -> list[dict[str, Any]]:
    parts = {split: rows[rows["split"] == split] for split in SPLITS}
    return [
        {
            "corpus": name,
            "split": split,
            "rows": len(part),
            "positive_share": part["label"].mean(),
            "digest": rows_digest(part["text"], part["label"]),
        }
        for split, part in parts.items()
        if len(part)
    ]
