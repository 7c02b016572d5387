"""The figures of the audit page."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from offdomain.audit.result import Audit
from offdomain.report.figures import NEGATIVE, PALETTE, POSITIVE, chart, panels, plain_log_ticks
from offdomain.report.page import Chart

STAGE_BARS = {"before": (-0.2, PALETTE[4]), "after": (0.2, PALETTE[0])}
PANELS_PER_ROW = 3


def shortcut_chart(audit: Audit) -> Chart:
    names = audit.shortcuts["corpus"].unique()

    def draw(figure: Figure) -> None:
        score, coverage = panels(figure, 2, sharey=True)
        for stage, (offset, colour) in STAGE_BARS.items():
            rows = audit.shortcuts[audit.shortcuts["stage"] == stage]
            places = np.arange(len(names)) + offset
            scores = zip(rows["macro_f1"], rows["beats_chance"], strict=True)
            bars = score.barh(
                places, rows["macro_f1"].fillna(0), 0.38, color=colour, label=f"{stage} cleaning"
            )
            score.bar_label(bars, [score_label(*pair) for pair in scores], padding=3, fontsize=8)
            bars = coverage.barh(places, rows["coverage"].fillna(0), 0.38, color=colour)
            shares = ["" if pd.isna(share) else f"{share:.1%}" for share in rows["coverage"]]
            coverage.bar_label(bars, shares, padding=3, fontsize=8)
        score.set_yticks(range(len(names)), names)
        score.set(title="(a) Macro-F1 from source terms alone", xlim=(0, 1.12), ylim=(len(names) - 0.5, -0.5))
        coverage.set(title="(b) Rows with a source term", xlim=(0, 1.12))
        coverage.xaxis.set_major_formatter("{x:.0%}")
        figure.legend(loc="outside lower center", ncols=2)

    caption = "The source-term shortcut. A coin that knows the class shares scores 0.50 Macro-F1."
    return chart(caption, draw, height=1.1 + 0.4 * len(names))


def length_chart(audit: Audit) -> Chart:
    """Needs at least one kept row."""
    corpora = audit.corpora[audit.corpora["rows_kept"] > 0]
    bins = audit.length_bins
    used = bins[bins["share"] > 0]
    span = (used["words_from"].min(), max(used["words_to"].max(), 10 * used["words_from"].min()))

    def draw(figure: Figure) -> None:
        handles = {}
        for axes, corpus in zip(
            panels(figure, len(corpora), PANELS_PER_ROW), corpora.itertuples(), strict=True
        ):
            for label, part in bins[bins["corpus"] == corpus.corpus].groupby("label"):
                edges = [*part["words_from"], part["words_to"].iloc[-1]]
                colour, dashes = ((NEGATIVE, "-"), (POSITIVE, "--"))[label]
                axes.stairs(part["share"], edges, color=colour, fill=True, alpha=0.15)
                handles[label] = axes.stairs(part["share"], edges, color=colour, linestyle=dashes)
            area = "" if pd.isna(corpus.length_auroc) else f" (AUROC {corpus.length_auroc:.2f})"
            axes.set(title=f"{corpus.corpus}{area}", xscale="log", xlim=span, xlabel="words")
            axes.yaxis.set_major_formatter("{x:.0%}")
            plain_log_ticks(axes.xaxis)
        figure.supylabel("share of the class", fontsize=9)
        names = [audit.classes[label] for label in handles]
        figure.legend(handles.values(), names, loc="outside upper center", ncols=2)

    caption = "Words per text, by class. All panels share one logarithmic scale of length."
    height = 0.6 + 1.9 * -(-len(corpora) // PANELS_PER_ROW)
    return chart(caption, draw, height=height, width=2 + 2.5 * min(len(corpora), PANELS_PER_ROW))


def score_label(score: float, beats_chance: bool) -> str:
    if pd.isna(score):
        return "not measurable"
    return f"{score:.3f}" if beats_chance else f"{score:.3f}, no skill"
