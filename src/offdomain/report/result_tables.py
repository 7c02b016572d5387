"""Tables of results as the page and LaTeX show them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from offdomain.report import page
from offdomain.report.page import NO_VALUE, cell_text
from offdomain.report.result_layouts import LAYOUTS, MEASURE_NAMES, PAIR, RULE_NAMES, Layout, intervals
from offdomain.results.comparisons import CANNOT_TELL
from offdomain.results.scenarios import scenario_name
from offdomain.spec.schema import BASE

P_VALUES = ("p", "p_holm", "q")
ROW_NAMES = ("scenario", "n", "source_n")


@dataclass(frozen=True)
class Table(page.Table):
    """A table whose `numbers` are already text, such as "0.71 ± 0.02", and still align as numbers."""

    numbers: tuple[str, ...] = ()

    def columns(self) -> list[dict[str, Any]]:
        pairs = zip(self.headings, super().columns(), strict=True)
        return [column | {"numeric": name in self.numbers} for name, column in pairs]


def shown(name: str, tables: Mapping[str, pd.DataFrame], classes: tuple[str, str]) -> Table:
    """The table `name` as the page and LaTeX show it."""
    layout, words = LAYOUTS[name], dict(zip(("negative", "positive"), classes, strict=True))
    frame = _with_names(tables[name], tables["summary"], words)
    cells = pd.DataFrame({column: _cells(frame, column, layout) for column in layout.headings})
    if "scenario" in cells:
        names = cells.columns.intersection(ROW_NAMES)
        again = cells[names] == cells[names].shift()
        cells.loc[again.all(axis=1), names] = ""
        cells.loc[again["scenario"], "scenario"] = ""
    headings = {column: heading.format(**words) for column, heading in layout.headings.items()}
    numbers = tuple(c for c in cells if c not in frame or frame[c].dtype.kind in "iuf")
    # The ratios over all directions rest on the draws of those per direction.
    drawn = tables["calibration_ratios" if name == "model_calibration_ratios" else name].get("resampled", ())
    return Table(layout.caption.format(**words, intervals=intervals(drawn)), cells, headings, numbers=numbers)


def brief_names(models: Iterable[str]) -> dict[str, str]:
    """Each model without its hub owner or folder, unless another would then have the same name."""
    ends = {model: model.rstrip("/").rpartition("/")[2] for model in set(models)}
    uses = Counter(ends.values())
    return {model: end if end and uses[end] == 1 else model for model, end in ends.items()}


def _with_names(frame: pd.DataFrame, summary: pd.DataFrame, classes: Mapping[str, str]) -> pd.DataFrame:
    frame = frame.copy()
    if "target" in frame:
        keys = list(
            zip(frame["source"], frame["target"], frame.get("ablation", [BASE] * len(frame)), strict=True)
        )
        frame["scenario"] = [scenario_name(*key) for key in keys]
        if "n" not in frame:
            sizes = {(row.source, row.target, row.ablation): row.n for row in summary.itertuples()}
            frame["n"] = [sizes[key] for key in keys]
    brief = brief_names(summary["model"])
    for column in frame.columns.intersection(["model", *PAIR]):
        frame[column] = [brief.get(model, model) for model in frame[column]]
    if "models" in frame and "target" in frame:
        lists = frame["models"].map(cell_text).str.split(", ")
        frame["models"] = [", ".join(brief.get(model, model) for model in models) for models in lists]
    if "model_a" in frame and "verdict" in frame:
        frame["verdict"] = np.select(
            [frame["low"] > 0, frame["high"] < 0], ["A is better", "B is better"], CANNOT_TELL
        )
    for outcome in frame.columns.intersection(["collapsed", "diverged"]):
        frame["model"] = [
            f"{model} ({count} {outcome})" if count else model
            for model, count in zip(frame["model"], frame[outcome].fillna(0), strict=True)
        ]
    spelt = {"measure": MEASURE_NAMES, "metric": MEASURE_NAMES, "rule": RULE_NAMES, "true_class": classes}
    for column, names in spelt.items():
        if column in frame:
            frame[column] = frame[column].map(names)
    return frame


def _cells(frame: pd.DataFrame, column: str, layout: Layout) -> list[str]:
    def texts(name: str) -> list[str]:
        values = frame[name] if name in frame else [None] * len(frame)
        return [cell_text(value, layout.formats.get(column)) for value in values]

    if column in P_VALUES:
        return ["< 0.001" if p < 0.001 else cell_text(p) for p in frame[column]]
    bound = layout.intervals.get(column, f"{column}_")
    parts = (
        texts(column if column in frame else f"{column}_mean"),
        texts(f"{column}_sd"),
        texts(f"{bound}low"),
        texts(f"{bound}high"),
    )
    return [
        value + f" ± {sd}" * (sd != NO_VALUE) + f" [{low}, {high}]" * (low != NO_VALUE)
        for value, sd, low, high in zip(*parts, strict=True)
    ]
