"""The results report: report.html, and beside it results/ with everything that a paper needs."""

import io
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from matplotlib.figure import Figure

from offdomain.errors import OffdomainError
from offdomain.files import read_record, replacing, write_record, write_text
from offdomain.report import latex
from offdomain.report.figures import chart
from offdomain.report.methods import methods_paragraph
from offdomain.report.page import Chart, Table, render_page
from offdomain.report.probe_sections import probe_blocks
from offdomain.report.result_figures import Drawing, Figures
from offdomain.report.result_layouts import LAYOUTS
from offdomain.report.result_sections import sections_of
from offdomain.report.result_tables import shown
from offdomain.results.analyse import Results
from offdomain.results.evidence import Evidence
from offdomain.results.predictions_file import OWN_MARK
from offdomain.results.scenarios import listed, with_groups
from offdomain.spreadsheet import write_csv

MANIFEST = ".written.json"
"""Lists what an evaluation wrote in results/, so that the next one removes nothing else."""
MANIFEST_VERSION = 1
OPENING = "Each model was trained on a source and tested on a target, written source → target."
"""Also tells our report.html from a user's, even after results/ was deleted. Reworded, it would not."""

# Journals refuse the default Type 3 fonts. The last-resort font only draws boxes, at a second per figure.
PDF_STYLE: dict[Any, Any] = {"pdf.fonttype": 42, "font.enable_last_resort": False}
Writers = dict[str, Callable[[Path], object]]


def write_report(
    evidence: Evidence,
    results: Results,
    folder: Path,
    *,
    title: str,
    lock: Mapping[str, Any] | None = None,
    classes: tuple[str, str] = ("real", "fake"),
) -> None:
    """`classes` names the negative and the positive class."""
    probes = probe_blocks(results.tables, classes)
    tables: dict[str, Table] = {
        name: shown(name, results.tables, classes) for name in LAYOUTS if name in results.tables
    }
    tables |= {name: b for blocks in probes.values() for name, b in blocks.items() if isinstance(b, Table)}
    methods = methods_paragraph(results, lock, classes[1])
    charts: dict[str, Chart] = {}
    writers: Writers = {}
    for drawing in Figures(results.tables, classes[1]).drawings():
        stem = f"figure_{drawing.stem}"
        charts[stem], pdf = _render(drawing)
        writers[f"{stem}.pdf"] = partial(Path.write_bytes, data=pdf)
    texts = {f"{name}.tex": latex.table_source(table, name) for name, table in tables.items()} | {
        "methods.txt": methods + "\n",
        "methods.tex": latex.escape(methods) + "\n",
        "left_out.txt": "".join(f"{reason}\n" for reason in results.left_out),
        "all.tex": latex.document(title, tables, {stem: made.caption for stem, made in charts.items()}),
    }
    writers |= {name: partial(Path.write_text, data=text, encoding="utf-8") for name, text in texts.items()}
    writers |= {f"{name}.csv": partial(write_csv, table) for name, table in results.tables.items()}
    stored = {
        "predictions.parquet": with_groups(evidence.predictions, evidence.rows),
        "validation_predictions.parquet": evidence.validation,
        "other_target_predictions.parquet": evidence.other_target_rows,
    }
    writers |= {name: partial(_write_parquet, rows) for name, rows in stored.items() if rows is not None}
    page = render_page(
        title, sections_of(results, {**tables, **charts}, probes, methods, classes), _lead(classes)
    )
    _replace_files(folder, page, writers, evidence.origin)


def _render(drawing: Drawing) -> tuple[Chart, bytes]:
    pdf = io.BytesIO()

    def draw_and_print(figure: Figure) -> None:
        drawing.draw(figure)
        with matplotlib.rc_context(
            {key: value for key, value in PDF_STYLE.items() if key in matplotlib.rcParams}
        ):
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.set_layout_engine(None)

    return chart(drawing.caption, draw_and_print, height=drawing.height), pdf.getvalue()


def _write_parquet(rows: pd.DataFrame, path: Path) -> None:
    """With names as plain strings: categories would come back as such, and surprise a reader's groupby."""
    names = [column for column, dtype in rows.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    table = pa.Table.from_pandas(rows.astype(dict.fromkeys(names, str)), preserve_index=False)
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | OWN_MARK), path)


def _replace_files(out: Path, page: str, writers: Writers, origin: Path | None) -> None:
    folder, report = out / "results", out / "report.html"
    manifest = folder / MANIFEST
    earlier = set(read_record(manifest, MANIFEST_VERSION).get("files", ())) if manifest.exists() else set()
    given = origin.name if origin and origin.resolve().parent == folder.resolve() else None
    foreign = [folder / name for name in writers if name not in earlier and (folder / name).exists()]
    if report.exists() and not (report.is_file() and OPENING.encode() in report.read_bytes()):
        foreign.insert(0, report)
    if foreign:
        raise OffdomainError(
            f"{listed([str(path) for path in foreign], 3)} would be overwritten by the results, and no "
            "earlier evaluation is known to have written that. Move it away, or give another folder to --out."
        )
    # Listed first, so that what an interrupted evaluation wrote is still known to the next.
    write_record(manifest, MANIFEST_VERSION, {"files": sorted(earlier | set(writers))})
    for name, write in writers.items():
        with replacing(folder / name) as unfinished:
            write(unfinished)
    for path in folder.iterdir():
        if path.name in earlier and path.name not in (*writers, given) and path.is_file():
            path.unlink()
    write_record(manifest, MANIFEST_VERSION, {"files": sorted(writers)})
    write_text(report, page)


def _lead(classes: tuple[str, str]) -> str:
    return (
        f"{OPENING} The positive class is {classes[1]} and the negative class is {classes[0]}. Every table "
        "is also in the results folder as CSV, with more columns, and as LaTeX; every figure is there as PDF."
    )
