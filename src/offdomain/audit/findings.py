"""What the measurements mean, in plain words, each with what to do about it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from offdomain.audit.duplicates import CONFLICT
from offdomain.audit.result import Audit
from offdomain.audit.shortcuts import POOLED
from offdomain.audit.wording import capitalised, counted, isolated, percent, quoted

SEVERITIES = HIGH, MEDIUM, LOW = "high", "medium", "low"
# The value from which a finding is high, medium and low; None where it never is. docs/audit.md lists them.
LIMITS: dict[str, tuple[float | None, float | None, float | None]] = {
    "source terms": (0.8, 0.6, 0.55),
    "cues": (0.9, 0.7, 0.6),
    "characters": (0.5, 0.1, None),
    "length": (0.8, 0.7, 0.6),
    "length gap": (None, 3, 2),
    "truncation": (None, None, 0.5),
    "overlap": (0.1, 0.01, 0),
    "duplicates": (0.2, 0.05, 0.005),
    "conflicting labels": (0.1, 0.01, 0),
    "unusable rows": (0.2, 0.05, 0.005),
    "imbalance": (None, 0.9, 0.75),
    "lopsided dropping": (0.25, 0.1, 0.05),
}
ONE_SIDED_RATIO = 20
SMALL_SET = 200
# What UTF-8 looks like when read as Windows-1252, and what a decoder leaves of bytes it cannot read.
GARBLED = "â[€‚]|Ã[¡-ÿ]|Â[ ¡-¿]|[ØÙ].[ØÙ]|[ÐÑ].[ÐÑ]|ðŸ|[\x80-\x9f\ufffd]"


class Finding(NamedTuple):
    severity: str
    corpus: str
    check: str
    finding: str
    advice: str


def findings_table(audit: Audit) -> pd.DataFrame:
    """Worst first. Within a severity, the checks that spoil a score most come first."""
    checks = (
        _classes,
        _source_terms,
        _overlap,
        _characters,
        _length,
        _cues,
        _dropped,
        _lopsided,
        _length_gap,
        _sizes,
    )
    found = [finding for check in checks for finding in check(audit)]
    return pd.DataFrame(
        sorted(found, key=lambda one: SEVERITIES.index(one.severity)), columns=Finding._fields
    )


def _graded(check: str, value: float, corpus: str, finding: str, advice: str) -> Iterator[Finding]:
    """The finding, if the value reaches one of the check's limits."""
    for severity, limit in zip(SEVERITIES, LIMITS[check], strict=True):
        if limit is not None and value > 0 and value >= limit:
            yield Finding(severity, corpus, check, finding, advice)
            return


def _classes(audit: Audit) -> Iterator[Finding]:
    for row in audit.corpora.itertuples():
        larger = max(row.positive_share, 1 - row.positive_share)
        name = audit.classes[int(row.positive_share > 0.5)]
        if not row.rows_kept:
            yield Finding(
                HIGH,
                row.corpus,
                "no rows",
                f"No row is left of {counted(row.rows_read, 'row')} read.",
                "See the reasons in dropped.parquet. Check the text and label columns, or remove the corpus.",
            )
        elif larger == 1:
            yield Finding(
                LOW,
                row.corpus,
                "one class",
                f"Every row is {name}: Macro-F1 and AUROC are undefined, and it cannot train a model.",
                "Use it as a target and read its error rate. If you expected both classes, check its labels.",
            )
        else:
            yield from _graded(
                "imbalance",
                larger,
                row.corpus,
                f"{percent(larger)} of rows are {name}, so always answering {name} has that accuracy.",
                "Report Macro-F1 or MCC, not accuracy. A threshold set on other data may be wrong here.",
            )


def _source_terms(audit: Audit) -> Iterator[Finding]:
    skilled = audit.shortcuts[audit.shortcuts["beats_chance"] & (audit.shortcuts["corpus"] != POOLED)]
    for row in skilled.sort_values("macro_f1", ascending=False, kind="stable").itertuples():
        shares = _in_each_class(audit, row.top_term_in_negative, row.top_term_in_positive)
        yield from _graded(
            "source terms",
            row.macro_f1,
            row.corpus,
            f"Names of sources predict the label. A classifier that sees nothing else scores "
            f"{row.macro_f1:.3f} Macro-F1 {row.stage} cleaning: {quoted(row.top_term)} is in {shares}.",
            "Distrust any score on the raw text, published ones too. Cleaning removes the names but "
            "not a source's style, so test on other publishers."
            if row.stage == "before"
            else "Search rows.parquet for the term to see how it survived, and mend those rows.",
        )


def _overlap(audit: Audit) -> Iterator[Finding]:
    read = audit.corpora.set_index("corpus")["rows_read"]
    for row in audit.overlap[audit.overlap["shared"] > 0].itertuples():
        smaller = min(row.corpus_b, row.corpus_a, key=read.get)
        share = min(row.shared / read[smaller], 1)
        yield from _graded(
            "overlap",
            share,
            row.corpus_b,
            f"It shares {counted(row.shared, 'text')} with {isolated(row.corpus_a)} "
            f"({percent(share)} of rows in {isolated(smaller)}), "
            f"{percent(row.label_agreement)} with the same label.",
            "Its copies were dropped. If many texts are shared, so are publishers: neither corpus is then an "
            "independent test of the other.",
        )


def _characters(audit: Audit) -> Iterator[Finding]:
    reported = set()
    for cue in audit.cues.itertuples():
        fewer, more = sorted((cue.share_in_negative, cue.share_in_positive))
        if more < ONE_SIDED_RATIO * fewer:
            continue
        is_mark = cue.kind == "character" or not any(map(str.isalnum, cue.cue))
        garbled = _is_garbled(audit, cue)
        if (is_mark or garbled) and (cue.corpus, garbled) not in reported:
            reported.add((cue.corpus, garbled))
            yield from _graded(
                "characters",
                more,
                cue.corpus,
                f"{'Garbled characters mark' if garbled else 'A habit of typing marks'} one class: "
                f"{_cue_in_each_class(audit, cue)}, as in {quoted(cue.example)}.",
                "These rows were once decoded with the wrong encoding. Repair them in your files or collect "
                "them again; a model would learn the damage."
                if garbled
                else "The classes were probably scraped or typed differently. Unless this is part of what "
                "you want to detect, write it the same way in both classes.",
            )


def _is_garbled(audit: Audit, cue: Any) -> bool:
    """A lone "â" may be French or damage. Most of the rows that hold it decide, not its one example."""
    spelt = re.sub(r"<U\+([0-9A-F]{4,5})>", lambda code: chr(int(code[1], 16)), cue.cue)
    if cue.kind != "character" or spelt.isascii():
        return bool(re.search(GARBLED, spelt))
    texts = audit.rows["text"][audit.rows["corpus"] == cue.corpus]
    return bool(texts[texts.str.contains(spelt, regex=False)].str.contains(GARBLED).mean() > 0.5)


def _length(audit: Audit) -> Iterator[Finding]:
    for row in audit.corpora[audit.corpora["length_beats_chance"]].itertuples():
        negative, positive = (
            f"{audit.classes[side.label]} texts average {side.mean_words:,.0f} words (most have "
            f"{side.p10_words:,.0f} to {side.p90_words:,.0f})"
            for side in audit.lengths[audit.lengths["corpus"] == row.corpus].itertuples()
        )
        yield from _graded(
            "length",
            row.length_auroc,
            row.corpus,
            f"Length alone predicts the label, with an AUROC of {row.length_auroc:.2f}: {positive}, while "
            f"{negative}.",
            "A model can learn length and then fail where lengths differ. Sample both classes at equal "
            "lengths, or test on a corpus without this difference.",
        )


def _cues(audit: Audit) -> Iterator[Finding]:
    skilled = audit.corpora[audit.corpora["cue_beats_chance"]]
    for row in skilled.sort_values("cue_macro_f1", ascending=False, kind="stable").itertuples():
        cues = audit.cues[audit.cues["corpus"] == row.corpus].drop_duplicates("kind").head(3)
        yield from _graded(
            "cues",
            row.cue_macro_f1,
            row.corpus,
            f"After cleaning, a few surface cues still score {row.cue_macro_f1:.3f} held-out Macro-F1."
            + "".join(f" {capitalised(_cue_in_each_class(audit, cue))}." for cue in cues.itertuples()),
            "Take this score as the one that a model must beat in this corpus. Read the listed cues, and put "
            "any that name a source under cleaning.add_terms; none was removed.",
        )


def _dropped(audit: Audit) -> Iterator[Finding]:
    owners = pd.concat([audit.rows[["id", "corpus"]], audit.dropped[["id", "corpus"]]]).set_index("id")[
        "corpus"
    ]
    for row in audit.corpora[audit.corpora["rows_kept"] > 0].itertuples():
        dropped = audit.dropped[audit.dropped["corpus"] == row.corpus]
        conflicts = dropped["reason"] == CONFLICT
        for check, count, what, advice in (
            (
                "duplicates",
                (~conflicts & (dropped["kept_id"].map(owners) == row.corpus)).sum(),
                "Repeats or near-copies of another row",
                "They were dropped. A random split of the original files tests on training texts, so "
                "expect scores below those reported that way.",
            ),
            (
                "conflicting labels",
                conflicts.sum(),
                "The same text under both labels",
                "Every copy was dropped. Look them up in dropped.parquet: other labels may be as doubtful.",
            ),
            (
                "unusable rows",
                # A label that the study leaves out is the user's own choice.
                (dropped["kept_id"].isna() & (dropped["reason"] != "dropped label")).sum(),
                "No text, no label or only scraping debris",
                "They were dropped. If you did not expect them, check the text and label columns.",
            ),
        ):
            share = count / max(row.rows_read, 1)
            yield from _graded(
                check, share, row.corpus, f"{what}: {counted(count, 'row')} ({percent(share)}).", advice
            )


def _lopsided(audit: Audit) -> Iterator[Finding]:
    for row in audit.corpora[audit.corpora["rows_kept"] >= SMALL_SET].itertuples():
        yield from _graded(
            "lopsided dropping",
            abs(row.positive_share - row.positive_share_read),
            row.corpus,
            f"Dropping rows moved the share of {audit.classes[1]} rows from "
            f"{percent(row.positive_share_read)} to {percent(row.positive_share)}.",
            "Do not compare its scores with published ones. If the rows went to another corpus, list this "
            "one first to keep them here.",
        )


def _length_gap(audit: Audit) -> Iterator[Finding]:
    medians = audit.corpora.set_index("corpus")["median_words"]
    for row in audit.length_gaps.head(1).itertuples():
        yield from _graded(
            "length gap",
            row.ratio,
            row.longer,
            f"Its median text is {row.ratio:,.1f} times as long as that of {isolated(row.shorter)} "
            f"({medians[row.longer]:,.0f} against {medians[row.shorter]:,.0f} words), the widest gap here.",
            "A loss between corpora this far apart may come from the form of the texts, not their topic. "
            "Add a target of similar length to tell the two apart.",
        )


def _sizes(audit: Audit) -> Iterator[Finding]:
    tested = audit.splits[audit.splits["split"] == "test"]
    for row in tested[tested["rows"] < SMALL_SET].itertuples():
        yield Finding(
            LOW,
            row.corpus,
            "small test set",
            f"The test set has only {counted(row.rows, 'row')}, so its scores are imprecise.",
            "Report intervals, and do not rank models by small differences.",
        )
    if audit.window:
        for row in audit.corpora.dropna(subset="truncated_share").itertuples():
            yield from _graded(
                "truncation",
                row.truncated_share,
                row.corpus,
                f"{percent(row.truncated_share)} of texts are cut at {audit.window.max_tokens:,} tokens, so "
                "an encoder reads only their opening.",
                "Say so beside the scores, or try a larger budget.max_tokens as an ablation.",
            )


def _cue_in_each_class(audit: Audit, cue: Any) -> str:
    shares = _in_each_class(audit, cue.share_in_negative, cue.share_in_positive)
    return f"the {cue.kind} {quoted(cue.cue)} is in {shares}"


def _in_each_class(audit: Audit, negative: float, positive: float) -> str:
    (low, fewer), (high, more) = sorted(zip((negative, positive), audit.classes, strict=True))
    return f"{percent(high)} of {more} rows and {percent(low)} of {fewer} rows"
