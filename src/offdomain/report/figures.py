"""Matplotlib figures as inline SVG, in one style and without pyplot.

A figure is drawn by a function that receives it:

    chart("Loss by epoch.", lambda figure: figure.subplots().plot(losses), height=2.5)
"""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator

from offdomain.report.page import Chart

# Okabe and Ito's colours, which stay apart under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
NEGATIVE, POSITIVE = PALETTE[:2]
GREY = "#6B747D"

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "legend.frameon": False,
    # The browser draws the text, so it shapes any script that it has a font for.
    "svg.fonttype": "none",
    "svg.hashsalt": "offdomain",
    "text.parse_math": False,
}


def chart(caption: str, draw: Callable[[Figure], object], *, height: float = 3, width: float = 9.5) -> Chart:
    """Call `draw` on an empty figure of this size in inches. The same drawing gives the same bytes."""
    buffer = io.StringIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(figure)
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    # Groups are named alike in every figure, and a page must not repeat their ids.
    return Chart(caption, re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def panels(figure: Figure, count: int, columns: int = 3, **sharing: Any) -> list[Axes]:
    """`count` axes in rows of at most `columns`; `sharing` is `sharex` and `sharey`."""
    columns = min(columns, count)
    axes = list(figure.subplots(-(-count // columns), columns, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 1, 10, 100. Its default labels need mathtext, which is off."""
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_locator(NullLocator())
