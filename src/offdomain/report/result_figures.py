"""The figures of the results report. Each is drawn from the tables alone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from offdomain.report.adaptation_section import draw_curves
from offdomain.report.figures import GREY, PALETTE, panels
from offdomain.report.result_tables import brief_names
from offdomain.results.scenarios import scenario_name
from offdomain.spec.schema import BASE

# One fewer than the colours in use, so that the pairs of colour and shape do not repeat soon.
MARKERS = "osD^vP"
BAND = "#F1F3F5"
LONGEST_NAME = 44
MOST_DIAGRAMS = 24
BARS = "Points are means and bars one standard deviation over seeds; rows are not resampled."


@dataclass(frozen=True)
class Drawing:
    stem: str
    caption: str
    draw: Callable[[Figure], object]
    height: float


def short(name: str, most: int = LONGEST_NAME) -> str:
    line = " ".join(name.split())
    return line if len(line) <= most else f"{line[: most // 2 - 1]}…{line[-most // 2 :]}"


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows of the base, with the name of their scenario."""
    base = frame[frame["ablation"] == BASE] if "ablation" in frame else frame
    return base.assign(
        scenario=[scenario_name(*pair) for pair in zip(base["source"], base["target"], strict=True)]
    )


class Figures:
    """Gives each model one colour and shape, and each scenario its n, in every figure."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], positive: str) -> None:
        self.tables, self.positive = tables, positive
        summary = _named(tables["summary"])
        self.cells = summary[summary["seeds"] > 0]
        self.scored = self.cells[self.cells["macro_f1_mean"].notna()]
        rules = _named(tables["adaptation"])
        self.curves = rules[rules["scenario"].isin(rules.loc[rules["labels"] > 0, "scenario"])]
        self.names = {model: short(name) for model, name in brief_names(summary["model"]).items()}
        self.sizes = dict(zip(summary["scenario"], summary["n"], strict=True))
        self.styles: dict[str, dict[str, Any]] = {
            model: {"color": colour, "marker": marker, "markersize": 5}
            for model, colour, marker in zip(
                sorted(set(self.cells["model"])), cycle(PALETTE[:7]), cycle(MARKERS)
            )
        }

    def drawings(self) -> Iterator[Drawing]:
        if self.cells.empty:
            return
        sizes = self.cells["n"]
        n = f"Test sets have {sizes.min():,}" + f" to {sizes.max():,}" * (sizes.nunique() > 1) + " rows."
        if len(self.scored):
            rows = -(-self.scored["model"].nunique() // self._map_columns())
            caption = (
                "Macro-F1 by source and target, as the mean over seeds; boxes mark in domain. A biased "
                f"coin scores 0.50. {n} Nothing is resampled."
            )
            yield Drawing(
                "heat_map", caption, self.heat_map, rows * (1.3 + 0.42 * self.scored["source"].nunique())
            )
            caption = (
                f"Macro-F1, and the share of it retained off domain. {BARS} The dotted line is a biased coin."
            )
            yield Drawing("performance", caption, self.performance, self._height(self.scored))
        if self.scored["auroc_mean"].notna().any():
            caption = (
                "Ranking against decisions, as means over seeds. A point far below the diagonal ranks well "
                f"but has its threshold misplaced. Hollow is in domain. {n} Nothing is resampled."
            )
            yield Drawing("auroc_against_macro_f1", caption, self.auroc_against_macro_f1, 4.2)
        caption = (
            f"The share of rows called {self.positive}, against the true share (the tall stroke). {BARS}"
        )
        yield Drawing("predicted_share", caption, self.predicted_share, self._height(self.cells))
        if "reliability" in self.tables:
            count = _named(self.tables["reliability"])["scenario"].nunique()
            caption = (
                "Reliability in 10 bins, with seeds pooled; nothing is resampled. A calibrated model "
                "follows the diagonal. Larger marks hold more of the rows."
            )
            caption += f" The first {MOST_DIAGRAMS} scenarios are shown." * (count > MOST_DIAGRAMS)
            yield Drawing(
                "reliability", caption, self.reliability, 0.9 + 2.1 * -(-min(count, MOST_DIAGRAMS) // 4)
            )
        if "compensation" in self.tables:
            caption = f"The effect of class-weight compensation on Macro-F1. {BARS}"
            yield Drawing(
                "compensation", caption, self.compensation, self._height(_named(self.tables["compensation"]))
            )
        if len(self.curves):
            count = self.curves["scenario"].nunique()
            caption = (
                "Adapted Macro-F1 against the number of target labels, as the mean over seeds and samples. "
                "Bands hold the 95% interval of the gain, over seeds and rows. The dotted line is a biased "
                "coin. A dashed line is the model's oracle threshold, which is fitted on the scored rows."
            )
            caption += f" The first {MOST_DIAGRAMS} directions are shown." * (count > MOST_DIAGRAMS)
            yield Drawing(
                "adaptation", caption, self.adaptation, 0.9 + 2.3 * -(-min(count, MOST_DIAGRAMS) // 4)
            )
        if "mean_ranks" in self.tables:
            ranks = self.tables["mean_ranks"]
            caption = (
                "Mean ranks by Macro-F1; 1 is best. Nothing is resampled, so a gap here is not yet a "
                "difference."
            )
            yield Drawing("mean_ranks", caption, self.mean_ranks, 1 + 0.3 * ranks["model"].nunique())

    def _height(self, frame: pd.DataFrame) -> float:
        return float(1.2 + frame["scenario"].nunique() * max(0.3, 0.11 * len(self.styles)))

    def _legend(self, figure: Figure) -> None:
        handles = [Line2D([], [], linestyle="", **style) for style in self.styles.values()]
        labels = [self.names[model] for model in self.styles]
        figure.legend(
            handles, labels, loc="outside upper center", ncols=max(1, 140 // (max(map(len, labels)) + 8))
        )

    def _dots(self, axes: Axes, frame: pd.DataFrame, column: str, order: list[str]) -> None:
        """A band for each scenario in `order`, and in it a point with a bar for each model."""
        places = {name: place for place, name in enumerate(order)}
        for step, (model, style) in enumerate(self.styles.items()):
            own = frame[(frame["model"] == model) & frame[f"{column}_mean"].notna()]
            y = own["scenario"].map(places).to_numpy(dtype=float) + 0.8 * (
                (step + 0.5) / len(self.styles) - 0.5
            )
            mean, spread = own[f"{column}_mean"].to_numpy(), own[f"{column}_sd"].fillna(0).to_numpy()
            axes.hlines(y, mean - spread, mean + spread, color=style["color"], linewidth=1)
            axes.plot(mean, y, linestyle="", **style)
        for place in range(0, len(order), 2):
            axes.axhspan(place - 0.5, place + 0.5, color=BAND, zorder=0, linewidth=0)
        axes.set_yticks(range(len(order)), [f"{short(name)} (n = {self.sizes[name]:,})" for name in order])
        axes.set_ylim(len(order) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)

    def _map_columns(self) -> int:
        return int(np.clip(12 // self.scored["target"].nunique(), 1, 3 if len(self.styles) != 4 else 2))

    def heat_map(self, figure: Figure) -> None:
        sources, tested = sorted(set(self.scored["source"])), set(self.scored["target"])
        targets = sorted(tested, key=lambda name: (name not in sources, name))
        models = dict(list(self.scored.groupby("model")))
        every = panels(figure, len(models), self._map_columns())
        for axes, (model, own) in zip(every, models.items(), strict=True):
            grid = np.full((len(sources), len(targets)), np.nan)
            for cell in own.itertuples():
                y, x, value = sources.index(cell.source), targets.index(cell.target), cell.macro_f1_mean
                grid[y, x] = value
                ink = "white" if value < 0.55 else "black"
                box = {"fill": False, "edgecolor": ink, "linewidth": 0.8} if cell.in_domain else None
                axes.text(x, y, f"{value:.2f}", ha="center", va="center", color=ink, bbox=box)
            edges = np.arange(len(targets) + 1) - 0.5, np.arange(len(sources) + 1) - 0.5
            axes.pcolormesh(*edges, grid, cmap="cividis", vmin=0, vmax=1, edgecolors="white")
            slant: dict[str, Any] = (
                {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
                if max(map(len, targets)) > 8
                else {}
            )
            axes.set_xticks(range(len(targets)), [short(name, 24) for name in targets], **slant)
            axes.set_yticks(range(len(sources)), [short(name, 24) for name in sources])
            axes.set(
                title=self.names[model], xlabel="Target", ylabel="Source", ylim=(len(sources) - 0.5, -0.5)
            )
            axes.set_facecolor(BAND)
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)

    def performance(self, figure: Figure) -> None:
        order = list(self.scored["scenario"].unique())
        level, *retained = panels(figure, 1 + ("degradation" in self.tables), sharey=True)
        self._dots(level, self.scored, "macro_f1", order)
        level.axvline(0.5, color=GREY, linestyle=":")
        level.set(xlabel="Macro-F1", xlim=(0, 1.02))
        for axes in retained:
            self._dots(axes, _named(self.tables["degradation"]), "retention", order)
            axes.axvline(1, color=GREY, linewidth=0.8)
            axes.set_xlim(left=0)
            axes.set_xlabel("Retention")
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        self._legend(figure)

    def auroc_against_macro_f1(self, figure: Figure) -> None:
        axes = figure.subplots()
        for (model, in_domain), own in self.scored.groupby(["model", "in_domain"]):
            style: dict[str, Any] = self.styles[model] | {
                "markersize": 6,
                "fillstyle": "none" if in_domain else "full",
            }
            axes.plot(own["auroc_mean"], own["macro_f1_mean"], linestyle="", clip_on=False, **style)
        axes.axline((0.5, 0.5), slope=1, color=GREY, linestyle="--", linewidth=0.8)
        axes.axvline(0.5, color=GREY, linestyle=":")
        left = max(min(0.4, self.scored["auroc_mean"].min() - 0.05), 0)
        axes.set(xlabel="AUROC (0.5 is chance)", ylabel="Macro-F1", xlim=(left, 1), ylim=(0, 1))
        away = self.scored[~self.scored["in_domain"]].dropna(subset="auroc_mean")
        numbers = {name: str(place) for place, name in enumerate(away["scenario"].unique(), 1)}
        if len(numbers) <= MOST_DIAGRAMS:
            for cell in away.itertuples():
                at = cell.auroc_mean, cell.macro_f1_mean
                axes.annotate(numbers[cell.scenario], at, (4, 2), textcoords="offset points", fontsize=7)
            key = "\n".join(f"{number}  {short(name)}" for name, number in numbers.items())
            axes.text(1.06, 1, key, transform=axes.transAxes, va="top", fontsize=8)
        self._legend(figure)

    def predicted_share(self, figure: Figure) -> None:
        axes, truth = figure.subplots(), self.cells.drop_duplicates("scenario")
        self._dots(axes, self.cells, "predicted_positive_share", list(truth["scenario"]))
        places = np.arange(len(truth))
        axes.vlines(
            truth["positive_share"], places - 0.45, places + 0.45, color="black", linewidth=1.5, zorder=1
        )
        axes.set(xlabel=f"Rows called {short(self.positive)}", xlim=(-0.02, 1.02))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        self._legend(figure)

    def reliability(self, figure: Figure) -> None:
        scenarios = list(_named(self.tables["reliability"]).groupby("scenario", sort=False))[:MOST_DIAGRAMS]
        for axes, (name, points) in zip(panels(figure, len(scenarios), 4), scenarios, strict=True):
            axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
            for model, own in points.groupby("model"):
                style, xy = self.styles[model], (own["probability"], own["positive_share"])
                axes.plot(*xy, color=style["color"], linewidth=0.7, alpha=0.6)
                area = 3 + 90 * own["rows"] / self.sizes[name]
                axes.scatter(*xy, s=area, color=style["color"], marker=style["marker"], linewidths=0)
            axes.set_title(f"{short(name, 32)}\nn = {self.sizes[name]:,}", fontsize=8.5, y=1)
            axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
        figure.supxlabel(f"Probability given to {short(self.positive)}", fontsize=9)
        figure.supylabel(f"Share truly {short(self.positive)}", fontsize=9)
        self._legend(figure)

    def compensation(self, figure: Figure) -> None:
        axes, effects = figure.subplots(), _named(self.tables["compensation"])
        self._dots(axes, effects, "effect", list(effects["scenario"].unique()))
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_xlabel("Change in Macro-F1")
        self._legend(figure)

    def adaptation(self, figure: Figure) -> None:
        directions = list(self.curves.groupby("scenario", sort=False))[:MOST_DIAGRAMS]
        every = panels(figure, len(directions), 4, sharey=True)
        for axes, (name, rules) in zip(every, directions, strict=True):
            draw_curves(axes, rules, self.styles)
            axes.set_title(f"{short(name, 32)}\nn = {self.sizes[name]:,}", fontsize=8.5, y=1)
        figure.supxlabel("Target labels", fontsize=9)
        figure.supylabel("Macro-F1", fontsize=9)
        self._legend(figure)

    def mean_ranks(self, figure: Figure) -> None:
        families = list(self.tables["mean_ranks"].groupby("blocked_by", sort=False))
        for axes, (unit, ranks) in zip(panels(figure, len(families)), families, strict=True):
            for place, row in enumerate(ranks.itertuples()):
                axes.plot(row.mean_rank, place, **self.styles[row.model])
                axes.annotate(
                    f"{row.mean_rank:.2f}", (row.mean_rank, place), (7, -3), textcoords="offset points"
                )
            axes.set_yticks(range(len(ranks)), [self.names[model] for model in ranks["model"]])
            axes.set(
                xticks=range(1, len(ranks) + 1), xlim=(0.8, len(ranks) * 1.12), ylim=(len(ranks) - 0.5, -0.5)
            )
            axes.set_xlabel(f"Mean rank over n = {ranks['blocks'].iloc[0]} blocks ({unit})")
