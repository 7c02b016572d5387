"""The report's section on repair: what target labels buy, and when no threshold can help."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from offdomain.report.figures import GREY
from offdomain.report.page import Block, Callout
from offdomain.report.result_tables import brief_names
from offdomain.results.adaptation import (
    HELPS,
    LABEL_COUNTS,
    LABELLED,
    NO_RANKING,
    UNCLEAR,
    UNTOUCHED,
    WELL_PLACED,
)
from offdomain.results.scenarios import scenario_name

COIN = 0.5
HEADLINE_LABELS = 50
NO_HELP = "no threshold can help"
OUTLOOKS = {
    HELPS: Callout("", "a threshold helps", advice="Label a sample with `offdomain adapt`.", tone="caution"),
    NO_RANKING: Callout(
        "The scores rank the target hardly better than chance, or worse, so a threshold would at best come "
        "near a biased coin.",
        NO_HELP,
        advice="Train on rows like the target's.",
        tone="alarm",
    ),
    WELL_PLACED: Callout(
        "The threshold is already about as good as any.",
        NO_HELP,
        advice="For more, train on rows like the target's.",
    ),
    UNCLEAR: Callout(
        "The rows and seeds do not show whether a threshold gains real skill.",
        UNCLEAR,
        advice="Add test rows or seeds.",
    ),
}


def verdicts(rules: pd.DataFrame) -> list[Block]:
    """For each direction, one for each outlook that its models have."""
    names = brief_names(rules["model"])
    blocks: list[Block] = []
    for (source, target, outlook), own in rules.groupby(["source", "target", "outlook"]):
        figures = [f"{names[model]}: {_figures(lines)}." for model, lines in own.groupby("model")]
        text = " ".join([OUTLOOKS[outlook].text, *figures]).strip()
        blocks.append(replace(OUTLOOKS[outlook], text=text, subject=scenario_name(source, target)))
    return blocks


def _figures(rules: pd.DataFrame) -> str:
    untouched = rules[rules["rule"] == UNTOUCHED].iloc[0]
    few = rules.loc[rules["labels"] == HEADLINE_LABELS, "macro_f1"]
    return ", ".join(
        [
            f"Macro-F1 {untouched['macro_f1']:.3f} untouched",
            *(f"{value:.3f} with {HEADLINE_LABELS} labels" for value in few),
            f"{untouched['oracle_macro_f1']:.3f} at the oracle",
        ]
    )


def draw_curves(axes: Axes, rules: pd.DataFrame, styles: Mapping[str, Mapping[str, Any]]) -> None:
    """Macro-F1 against labels for each model of one direction, between the coin and its oracle."""
    steps = {count: step for step, count in enumerate((0, *LABEL_COUNTS))}
    for model, own in rules[rules["rule"].isin([UNTOUCHED, LABELLED])].groupby("model"):
        colour, x = styles[model]["color"], own["labels"].map(steps)
        axes.plot(x, own["macro_f1"], linewidth=1.2, **styles[model])
        untouched = own["macro_f1"] - own["gain"]
        low, high = untouched + own["gain_low"], untouched + own["gain_high"]
        axes.fill_between(x, low, high, color=colour, alpha=0.1, linewidth=0)
        axes.axhline(own["oracle_macro_f1"].iloc[0], color=colour, linestyle="--", linewidth=0.8)
    axes.axhline(COIN, color=GREY, linestyle=":")
    axes.set_xticks(list(steps.values()), list(map(str, steps)))
