"""audit/report.html: the findings, then the measurements behind them."""

from typing import Literal

import pandas as pd

from offdomain.audit.cues import TOP_CUES
from offdomain.audit.findings import HIGH, LOW, MEDIUM
from offdomain.audit.lengths import TOKENIZED_ROWS
from offdomain.audit.result import Audit
from offdomain.audit.wording import counted, percent
from offdomain.report.audit_figures import length_chart, score_label, shortcut_chart
from offdomain.report.page import NO_VALUE, Block, Callout, Details, Section, Table, render_page

TONES: dict[str, Literal["alarm", "caution", "plain"]] = {HIGH: "alarm", MEDIUM: "caution", LOW: "plain"}
DIGEST_SHOWN = 12
GAPS_SHOWN = 10


def render_audit(audit: Audit, title: str) -> str:
    corpora = audit.corpora
    lead = (
        f"{counted(corpora['rows_read'].sum(), 'row')} read, {corpora['rows_kept'].sum():,} kept and "
        f"{len(audit.dropped):,} dropped. The positive class is {audit.classes[1]}."
    )
    sections = [
        Section("Findings", _findings(audit)),
        Section("Corpora and splits", [_corpora(audit), _splits(audit)]),
        Section("Source terms", [_shortcuts(audit), shortcut_chart(audit)]),
        Section("Cues that remain", _cues(audit)),
        Section("Length", _lengths(audit) if len(audit.rows) else []),
        Section("Dropped rows and overlap", [_dropped(audit), *_overlap(audit)]),
        Section("Credits", _credits(audit)),
    ]
    return render_page(title, sections, lead)


def _findings(audit: Audit) -> list[Block]:
    callouts = [
        Callout(row.finding, row.severity, row.corpus, row.advice, TONES[row.severity])
        for row in audit.findings.itertuples()
    ]
    serious: list[Block] = [callout for callout in callouts if callout.tag != LOW]
    minor = callouts[len(serious) :]
    if not serious:
        return [
            "Nothing serious was found. Only a test on another corpus shows that a model generalises.",
            *minor,
        ]
    return [*serious, Details(counted(len(minor), "minor finding"), minor)] if minor else serious


def _corpora(audit: Audit) -> Table:
    caption = "The corpora after cleaning and the removal of duplicates."
    headings = {
        "corpus": "Corpus",
        "role": "Role",
        "rows_read": "Rows read",
        "rows_kept": "Rows kept",
        "positive_share": f"Share {audit.classes[1]}",
        "mean_characters": "Mean characters",
        "median_words": "Median words",
    }
    if audit.window:
        headings["truncated_share"] = f"Cut at {audit.window.max_tokens:,} tokens"
        caption += (
            f" Tokens are those of {audit.window.tokenizer}, counted on up to {TOKENIZED_ROWS:,} random "
            "training rows, or any rows of an external corpus."
        )
    else:
        caption += " No tokenizer was at hand, so truncation was not measured."
    frame = audit.corpora.assign(role=audit.corpora["external"].map({True: "external", False: "source"}))
    formats = {
        "positive_share": ".1%",
        "mean_characters": ",.0f",
        "median_words": ",.0f",
        "truncated_share": ".1%",
    }
    return Table(caption, frame, headings, formats)


def _splits(audit: Audit) -> Table:
    return Table(
        "Splits, made once and the same for every seed. The digest identifies a split's texts and labels. An "
        "external corpus is never trained on, so all its rows are test rows.",
        audit.splits.assign(digest=[digest[:DIGEST_SHOWN] for digest in audit.splits["digest"]]),
        {
            "corpus": "Corpus",
            "split": "Split",
            "rows": "Rows",
            "positive_share": f"Share {audit.classes[1]}",
            "digest": "Digest",
        },
        {"positive_share": ".1%"},
    )


def _shortcuts(audit: Audit) -> Table:
    scores = map(score_label, audit.shortcuts["macro_f1"], audit.shortcuts["beats_chance"])
    stages = audit.shortcuts.assign(score=list(scores)).groupby("stage")
    frame = stages.get_group("before").merge(stages.get_group("after"), on="corpus", suffixes=("", "_after"))
    return Table(
        "A classifier that sees only names of publishers, agencies, fact checkers and link domains, under "
        "3-fold cross-validation on all labelled rows, duplicates included. “No skill” means no better "
        "than a coin. Without terms it always answers the larger class, which says nothing of other cues.",
        frame,
        {
            "corpus": "Corpus",
            "rows": "Rows",
            "coverage": "Rows with a term, before cleaning",
            "score": "Macro-F1, before",
            "coverage_after": "Rows with a term, after",
            "score_after": "Macro-F1, after",
            "top_term": "Most telling term",
        },
        {"coverage": ".1%", "coverage_after": ".1%"},
    )


def _cues(audit: Audit) -> list[Block]:
    blocks: list[Block] = [
        "These cues are in the cleaned text, and none was removed. A cue may be a fair sign of its class, "
        "a topic or a trace of how the data was collected: the examples help to tell. Shares are of each "
        "class's rows. The effect is Cohen's h, for which 0.2 is small and 0.8 large."
    ]
    headings = {
        "cue": "Cue",
        "kind": "Kind",
        "points_to": "Points to",
        "share_in_negative": f"In {audit.classes[0]}",
        "share_in_positive": f"In {audit.classes[1]}",
        "effect": "Effect",
        "example": "Example",
    }
    formats = {"share_in_negative": ".1%", "share_in_positive": ".1%", "effect": ".2f"}
    cues = audit.cues.assign(points_to=[audit.classes[label] for label in audit.cues["label"]])
    for row in audit.corpora.itertuples():
        own = cues[cues["corpus"] == row.corpus]
        if own.empty:
            two_classes = 0 < row.positive_share < 1
            text = "No cue stands out from chance." if two_classes else "Mining needs rows of both classes."
            blocks.append(Callout(text, subject=row.corpus))
            continue
        score = score_label(row.cue_macro_f1, row.cue_beats_chance)
        caption = (
            f"Mined from {row.cue_rows_mined:,} rows. The score is cross-fitted: each third of them is "
            f"labelled from the top {TOP_CUES} cues of the rest."
            if row.external
            else f"Mined from {row.cue_rows_mined:,} training rows. A classifier on the top {TOP_CUES} is "
            f"scored on {row.cue_rows_scored:,} validation and test rows."
        )
        summary = f"{row.corpus}: {counted(len(own), 'cue')}, held-out Macro-F1 {score}"
        tables: list[Block] = [Table(caption, own.head(TOP_CUES), headings, formats)]
        if len(own) > TOP_CUES:
            rest = Table("The next strongest of each kind.", own.iloc[TOP_CUES:], headings, formats)
            tables.append(Details(f"{len(own) - TOP_CUES} more", [rest]))
        blocks.append(Details(summary, tables, is_open=row.cue_beats_chance))
    return blocks


def _lengths(audit: Audit) -> list[Block]:
    frame = audit.lengths.merge(audit.corpora[["corpus", "length_auroc"]], on="corpus")
    frame["label"] = [audit.classes[label] for label in frame["label"]]
    words = {
        "mean_words": "Mean",
        "p10_words": "10th percentile",
        "median_words": "Median",
        "p90_words": "90th percentile",
    }
    blocks: list[Block] = [
        length_chart(audit),
        Table(
            "Words per cleaned text. The AUROC is that of a classifier that sees only the word count: 0.5 "
            "means that length says nothing about the class, 1 that it says everything.",
            frame,
            {"corpus": "Corpus", "label": "Class", "rows": "Rows", **words, "length_auroc": "AUROC"},
            dict.fromkeys(words, ",.0f"),
        ),
    ]
    if len(audit.length_gaps):
        headings = {"longer": "Longer", "shorter": "Shorter", "ratio": "Ratio of median words"}
        caption = "The widest gaps in length between corpora."
        blocks.append(Table(caption, audit.length_gaps.head(GAPS_SHOWN), headings, {"ratio": ",.1f"}))
    return blocks


def _dropped(audit: Audit) -> Block:
    if audit.dropped.empty:
        return "No row was dropped."
    counts = pd.crosstab(audit.dropped["corpus"], audit.dropped["reason"])
    counts = counts.reindex(audit.corpora["corpus"], fill_value=0).assign(
        total=lambda table: table.sum(axis=1)
    )
    return Table(
        "Dropped rows by reason. dropped.parquet lists each one, with its match and their similarity.",
        counts.reset_index().rename(columns=lambda name: name.replace("_", " ").capitalize()),
    )


def _overlap(audit: Audit) -> list[Block]:
    if audit.overlap.empty:
        return []
    pairs = audit.overlap[audit.overlap["shared"] > 0]
    if pairs.empty:
        return ["No two corpora share a text."]
    names = [name for name in audit.corpora["corpus"] if name in {*pairs["corpus_a"], *pairs["corpus_b"]}]
    matrix = pd.DataFrame(
        {name: [NO_VALUE if other == name else "0" for other in names] for name in names}, names
    )
    for row in pairs.itertuples():
        cell = f"{row.shared:,} ({percent(row.label_agreement)})"
        matrix.loc[row.corpus_a, row.corpus_b] = matrix.loc[row.corpus_b, row.corpus_a] = cell
    caption = (
        "Equal or near-equal texts that two corpora share, and how often their labels agree. The earlier "
        "corpus keeps its copy. Corpora that share nothing are left out."
    )
    return [Table(caption, matrix.reset_index(names=""))]


def _credits(audit: Audit) -> list[Block]:
    cited = audit.corpora[audit.corpora["citation"] != ""]
    headings = {"corpus": "Corpus", "citation": "Citation"}
    return [Table("Cite these when you publish.", cited, headings)] if len(cited) else []
