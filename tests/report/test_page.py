import warnings

import matplotlib
import numpy as np
import pandas as pd

from offdomain.report.figures import chart, panels, plain_log_ticks
from offdomain.report.page import Callout, Details, Section, Table, render_page

MARKUP = "<script>alert(1)</script>"


def bars(*names):
    return chart("Bars.", lambda figure: figure.subplots().barh(names, range(len(names))))


def test_text_stays_text_in_every_block():
    table = Table(MARKUP, pd.DataFrame({MARKUP: [MARKUP]}))
    blocks = [MARKUP, Details(MARKUP, [table]), Callout(MARKUP, MARKUP, MARKUP, MARKUP), bars(MARKUP)]
    page = render_page(MARKUP, [Section(MARKUP, blocks)], lead=MARKUP)
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 14


def test_cells_are_formatted_by_type_and_missing_ones_are_dashes():
    frame = pd.DataFrame(
        {"n": [12836, 3], "score": [-0.0001, np.nan], "share": [0.25, 1], "ok": [True, False], "hidden": 0}
    )
    headings = {"share": "Share", "n": "Rows", "score": "Score", "ok": "OK"}
    columns = Table("", frame, headings, {"share": ".1%"}).columns()
    assert {column["heading"]: column["cells"] for column in columns} == {
        "Share": ["25.0%", "100.0%"],
        "Rows": ["12,836", "3"],
        "Score": ["0.000", "–"],
        "OK": ["yes", "no"],
    }


def test_tables_and_charts_are_numbered_across_sections_and_empty_sections_go():
    table = Table("Rows.", pd.DataFrame({"n": [1]}))
    sections = [
        Section("A", [table]),
        Section("Empty", []),
        Section("B", [Details("More", [table, bars("a")])]),
    ]
    page = render_page("Title", sections)
    assert [page.count(name) for name in ("Table 1.", "Table 2.", "Figure 1.", "Empty")] == [1, 1, 1, 0]


def test_charts_repeat_exactly_whatever_the_global_style():
    first = bars("a", "b")
    with matplotlib.rc_context({"font.size": 30}):
        assert bars("a", "b") == first
        assert matplotlib.rcParams["font.size"] == 30


def test_names_are_shown_as_typed_without_warnings():
    names = (r"$\nonsense$ and $5", "خبریں", "新闻", "समाचार")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        svg = bars(*names).svg
    assert all(f">{name}</text>" in svg for name in names)


def test_spare_panels_go_and_log_axes_have_plain_labels():
    def draw(figure):
        axes = panels(figure, 4)
        assert figure.axes == axes
        axes[0].loglog([1, 10_000], [1, 10_000])
        plain_log_ticks(axes[0].xaxis)
        plain_log_ticks(axes[0].yaxis)

    svg = chart("Log.", draw).svg
    assert ">10,000</text>" in svg
    assert "mathdefault" not in svg
