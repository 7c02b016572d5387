"""The report's sections for the probes."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from offdomain.report.page import Block, Callout, cell_text
from offdomain.report.probe_words import highlighted_examples, leading_words
from offdomain.report.result_tables import Table, brief_names
from offdomain.results.scenarios import listed, scenario_name

ONE_FIT = "Each line is one fit, and brackets hold 95% intervals over its rows, not over seeds."
SCORES = {
    "n": "n",
    "macro_f1": "Macro-F1",
    "macro_f1_change": "Change",
    "auroc": "AUROC",
    "error_rate": "Error rate",
    "error_rate_change": "Change",
    "predicted_positive_share": "Called {positive}",
}
SHARES = (
    *("flip_rate", "control_flip_rate", "error_rate", "error_rate_change", "predicted_positive_share"),
    "changed_share",
)
LOGITS = ("logit", "baseline_logit", "logit_shift", "net_logit_shift", "toward_error")
FORMATS = dict.fromkeys(SHARES, "z.1%") | dict.fromkeys(LOGITS, "z.2f")


@dataclass(frozen=True)
class _Layout:
    section: str
    caption: str
    headings: Mapping[str, str]


LAYOUTS = {
    "counterfactuals": _Layout(
        "Counterfactuals",
        "Each cue was put on a random sample of the test rows that it is meant to flip, after cleaning. The "
        "control is as many tokens (words, for a baseline) that are equally common in both classes of the "
        "source, unless the study gave its own; the CSV has both texts. A cue at the end counts only the "
        "rows whose end the model reads. A logit shift above 0 is toward {positive}. " + ONE_FIT,
        {
            "cue": "Cue",
            "toward": "To",
            "n": "n",
            "flip_rate": "Flipped by the cue",
            "control_flip_rate": "By the control",
            "logit_shift": "Logit shift",
            "net_logit_shift": "Less the control's",
        },
    ),
    "chunking": _Layout(
        "Chunking",
        "The mean logit over the first chunks of each text, on a random sample of test rows. A chunk is one "
        "window, and changes are from one chunk, which is what all other tables use. " + ONE_FIT,
        {"texts": "Texts", "chunks": "Chunks", **SCORES},
    ),
    "representations": _Layout(
        "Representations",
        "How well the last layer's state of the first token tells a target's test rows from the source's "
        "test and validation rows of the same class, on a random sample. Under label shift alone the AUROC "
        "would be near 0.5 and the squared maximum mean discrepancy (MMD²) near 0. The p-value is from 999 "
        "permutations, and is not adjusted for the number of lines. Each line is one fit.",
        {
            "true_class": "Class",
            "source_n": "n, source",
            "n": "n, target",
            "domain_auroc": "Domain AUROC",
            "mmd2": "MMD²",
            "p": "p",
        },
    ),
    "attribution_sums": _Layout(
        "Attribution",
        "The words that most favoured the wrong class, by Integrated Gradients from zero embeddings, summed "
        "in logits over a random sample of n errors. Frequent words gather more.",
        {"true_class": "True class", "n": "n", "words": "Words, with their sums"},
    ),
    "attribution": _Layout(
        "Attribution",
        "The completeness error of the explained texts: by how many logits a text's attributions miss the "
        "change from the baseline that they should add up to.",
        {
            "errors": "Errors",
            "n": "Explained",
            "change": "Median change",
            "median": "Median error",
            "largest": "Largest error",
            "converged": "Within tolerance",
        },
    ),
    "preprocessing": _Layout(
        "Preprocessing",
        "One checkpoint on a random sample of test rows. Each step is added to those above it, starting "
        "from the raw text, and changes are from the raw text. The last line has the text as the fit was "
        "trained on it. " + ONE_FIT,
        {"variant": "Text", "changed_share": "Texts altered", **SCORES},
    ),
}


def probe_blocks(tables: Mapping[str, pd.DataFrame], classes: tuple[str, str]) -> dict[str, dict[str, Block]]:
    """Each section's blocks by name. A table's name is the stem of its files."""
    names = dict(zip(("negative", "positive"), classes, strict=True))
    frames = {stem: _named(tables[stem], names) for stem in LAYOUTS if stem in tables}
    sections: dict[str, dict[str, Block]] = {LAYOUTS[stem].section: {} for stem in frames}
    if "counterfactuals" in frames:
        sections["Counterfactuals"] |= _cues_used(frames["counterfactuals"])
    if "chunking" in frames:
        # Where every text is truncated, or none is, the parts repeat the whole.
        mixed = frames["chunking"].groupby("fit")["texts"].transform("nunique") == 3
        frames["chunking"] = frames["chunking"][mixed | (frames["chunking"]["texts"] != "all")]
    examples: dict[str, Block] = {}
    if "attribution" in frames:
        texts, words = frames["attribution"], _named(tables["attribution_words"], names)
        examples = highlighted_examples(texts, words, classes)
        frames["attribution"] = _completeness(texts)
        frames["attribution_sums"] = leading_words(frames["attribution_sums"])
    for stem, frame in frames.items():
        sections[LAYOUTS[stem].section][stem] = _table(frame, LAYOUTS[stem], names)
    if examples:
        sections["Attribution"] |= examples
    return sections


def _named(frame: pd.DataFrame, classes: Mapping[str, str]) -> pd.DataFrame:
    fits = frame[["source", "target", "ablation", "model", "seed"]].itertuples(index=False)
    brief = brief_names(frame["model"])
    return frame.assign(
        fit=[f"{scenario_name(*place)}, {brief[model]}, seed {seed}" for *place, model, seed in fits],
        **{name: frame[name].replace(classes) for name in ("true_class", "toward") if name in frame},
    )


def _cues_used(frame: pd.DataFrame) -> dict[str, Block]:
    used = frame[frame["beats_control"].fillna(False)]
    if used.empty:
        return {"cues_used": "No cue flipped clearly more rows than its control."}
    blocks: dict[str, Block] = {}
    for cue, rows in used.groupby("cue", sort=False):
        cases = [
            f"{row.fit}: {row.flip_rate:.0%} of {row.n:,} against {row.control_flip_rate:.0%}"
            for row in rows.sort_values("flip_rate", ascending=False, kind="stable").itertuples()
        ]
        text = f"It flips clearly more rows than its control. {listed(cases, most=3)}."
        blocks[f"cue {cue}"] = Callout(text, "cue in use", str(cue), tone="caution")
    return blocks


def _completeness(texts: pd.DataFrame) -> pd.DataFrame:
    sizes = texts.assign(
        error=texts["completeness_error"].abs(), change=(texts["logit"] - texts["baseline_logit"]).abs()
    )
    return sizes.groupby(["fit", "errors"], sort=False, as_index=False).agg(
        n=("id", "size"),
        change=("change", "median"),
        median=("error", "median"),
        largest=("error", "max"),
        converged=("converged", "sum"),
    )


def _table(frame: pd.DataFrame, layout: _Layout, classes: Mapping[str, str]) -> Table:
    headings = {
        name: heading.format(**classes) for name, heading in {"fit": "Fit", **layout.headings}.items()
    }
    cells = pd.DataFrame({name: _cells(frame, name) for name in headings})
    cells.loc[cells["fit"] == cells["fit"].shift(), "fit"] = ""
    numbers = tuple(name for name in headings if frame[name].dtype.kind in "iuf")
    return Table(layout.caption.format(**classes), cells, headings, numbers=numbers)


def _cells(frame: pd.DataFrame, name: str) -> list[str]:
    parts = frame.reindex(columns=[name, f"{name}_low", f"{name}_high"]).itertuples(index=False)
    texts = ([cell_text(value, FORMATS.get(name)) for value in part] for part in parts)
    # Per cent is said once, to keep wide tables on the page.
    return [value + f" [{low}, {high}]".replace("%", "") * (low != high) for value, low, high in texts]
