"""The report's sections for the probes."""

from collections.abc import Mapping

import pandas as pd

from offdomain.report.page import Block, Callout, cell_text
from offdomain.report.probe_layouts import FORMATS, LAYOUTS, Layout
from offdomain.report.probe_words import highlighted_examples, leading_words
from offdomain.report.result_tables import Table, brief_names
from offdomain.results.scenarios import listed, scenario_name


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


def _table(frame: pd.DataFrame, layout: Layout, classes: Mapping[str, str]) -> Table:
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
