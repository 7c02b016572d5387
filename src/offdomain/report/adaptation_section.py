"""The report's section on repair: what target labels buy, and when no threshold can help."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from offdomain.report.figures import GREY
from offdomain.report.page import Block, Callout
from offdomain.results.adaptation import LABEL_COUNTS, LABELLED, UNTOUCHED
from offdomain.results.scenarios import scenario_name
from offdomain.spec.schema import BASE

COIN = 0.5
WORTHWHILE_GAIN = 0.02
MARGIN = 0.05
HEADLINE_LABELS = 50
NO_HELP = "no threshold can help"


def verdicts(tables: Mapping[str, pd.DataFrame]) -> list[Block]:
    """One for each direction, over the models that its diagnosis speaks of."""
    directions = tables["thresholds"].dropna(subset=["crossfit_gain", "gain_low", "auroc_low"])
    return [_verdict(row, tables["adaptation"]) for row in directions.itertuples() if row.ablation == BASE]


def _verdict(direction: Any, rules: pd.DataFrame) -> Callout:
    name = scenario_name(direction.source, direction.target)
    gain = f"{direction.crossfit_gain:+z.3f} [{direction.gain_low:+z.3f}, {direction.gain_high:+z.3f}]"
    if direction.auroc_low <= COIN:
        words = (
            f"The scores do not rank the target better than chance: AUROC {direction.auroc:.3f} "
            f"[{direction.auroc_low:.3f}, {direction.auroc_high:.3f}]. Any gain from a threshold only "
            "approaches the 0.500 of a biased coin."
        )
        if direction.auroc_high <= COIN + MARGIN:
            return Callout(words, NO_HELP, name, "Train on rows like the target's.", "alarm")
        return Callout(
            words.replace("do not rank", "are not shown to rank"), "cannot tell", name, "Add test rows."
        )
    # On few rows cross-fitting finds nothing even where there is something, and the oracle does not.
    if direction.gain_high < WORTHWHILE_GAIN and direction.oracle_gain_high < MARGIN:
        words = f"Even with half of the target labelled, a threshold gains {gain} in Macro-F1."
        return Callout(words, NO_HELP, name, "Keep the threshold. For more, train on rows like the target's.")
    if direction.gain_low <= 0:
        words = (
            f"With half of the target labelled a threshold gains {gain} in Macro-F1, which may be nothing."
        )
        return Callout(words, "cannot tell", name, "Add test rows or seeds.")
    words = (
        f"With half of the target labelled, a threshold gains {gain} and reaches a Macro-F1 of "
        f"{direction.crossfit_macro_f1:.3f}; a biased coin reaches 0.500."
    )
    few = rules[
        (rules["source"] == direction.source)
        & (rules["target"] == direction.target)
        & (rules["labels"] == HEADLINE_LABELS)
        & rules["model"].isin(direction.models.split(", "))
    ]
    if len(few):
        words += f" {HEADLINE_LABELS} labels gain {few['gain'].mean():+z.3f} on average."
    return Callout(words, "a threshold helps", name, "Label a sample with `offdomain adapt`.", "caution")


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
