"""The results report: report.html, and beside it results/ with everything that a paper needs."""

import io
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from matplotlib.figure import Figure

from offdomain.analysis import diagnosis
from offdomain.errors import OffdomainError
from offdomain.files import read_record, replacing, write_record, write_text
from offdomain.report import latex
from offdomain.report.adaptation_section import verdicts
from offdomain.report.figures import chart
from offdomain.report.methods import methods_paragraph
from offdomain.report.page import Block, Callout, Chart, Details, Section, Table, render_page
from offdomain.report.probe_sections import probe_blocks
from offdomain.report.result_figures import Drawing, Figures
from offdomain.report.result_layouts import DRAWN, LAYOUTS, intervals
from offdomain.report.result_tables import shown
from offdomain.results.analyse import Results
from offdomain.results.comparisons import CANNOT_TELL
from offdomain.results.evidence import Evidence
from offdomain.results.predictions_file import OWN_MARK
from offdomain.results.scenarios import is_in_domain, listed, scenario_name, with_groups
from offdomain.spec.schema import BASE
from offdomain.spreadsheet import write_csv

MANIFEST = ".written.json"
"""Lists what an evaluation wrote in results/, so that the next one removes nothing else."""
MANIFEST_VERSION = 1
OPENING = "Each model was trained on a source and tested on a target, written source → target."
"""Also tells our report.html from a user's, even after results/ was deleted. Reworded, it would not."""

ADVICE = {
    diagnosis.REVERSED: "Read a few rows of each class in both corpora, and check which label is positive.",
    diagnosis.COLLAPSED: (
        "Check whether the fits learned anything in domain. If they did, train on rows like the target's."
    ),
    diagnosis.CHANCE: "No threshold will help. Train on rows like the target's.",
    diagnosis.MISPLACED: "Move the threshold with `offdomain adapt`; that needs a few labels, no training.",
    diagnosis.RANKING_LOST: (
        "A threshold alone will not repair this. Add rows like the target's to the source."
    ),
    diagnosis.PRIOR: "Macro-F1 depends on the class balance; compare AUROC or balanced accuracy instead.",
    diagnosis.MIXED: "No one mend will do; the decomposition under Thresholds shows what each could recover.",
    diagnosis.UNCLEAR: "Add test rows or seeds.",
}
CALM = (diagnosis.HOLDS, diagnosis.SKILLED, diagnosis.ONE_CLASS, diagnosis.UNCLEAR)
GRAVE = (diagnosis.REVERSED, diagnosis.COLLAPSED, diagnosis.CHANCE, diagnosis.RANKING_LOST)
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
        title, _sections(results, {**tables, **charts}, probes, methods, classes), _lead(classes)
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


def _diagnoses(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for row in results.tables["diagnoses"].itertuples():
        tone: Literal["alarm", "caution", "plain"]
        tone = "alarm" if row.diagnosis in GRAVE else "plain" if row.diagnosis in CALM else "caution"
        subject = scenario_name(row.source, row.target)
        blocks.append(Callout(row.sentence, row.diagnosis, subject, ADVICE.get(row.diagnosis, ""), tone))
    if not blocks:
        return ["There is no direction to diagnose; the last sections say why."]
    models = sorted(set(results.tables["diagnoses"]["models"]))
    whose = models[0] if len(models) == 1 else "the encoders, or of all models where there is none"
    drawn = DRAWN.format(intervals=intervals(results.tables["diagnoses"]["resampled"]))
    return [f"Each diagnosis averages the fits of {whose}. {drawn}", *_failed_fits(results), *blocks]


def _failed_fits(results: Results) -> list[Block]:
    summary = results.tables["summary"]
    models = summary[summary["ablation"] == BASE].drop_duplicates(["source", "model"])
    meanings = {
        "collapsed": "These fits give one class to every row in domain, and count in all means",
        "diverged": "These fits have no predictions, and count in no mean",
    }
    blocks: list[Block] = []
    for outcome, meaning in meanings.items():
        failed = models[models[outcome] > 0]
        names = [
            f"{n} of {model} on {source}"
            for source, model, n in failed[["source", "model", outcome]].to_numpy()
        ]
        if names:
            blocks.append(Callout(f"{meaning}: {'; '.join(names)}.", f"{outcome} fits", tone="caution"))
    return blocks


def _comparisons(results: Results, classes: tuple[str, str]) -> list[Block]:
    """Directions in the open, and the in-domain pairs folded behind them."""
    if "comparisons" not in results.tables:
        return []
    pairs = results.tables["comparisons"]
    note = f"The data name a winner in {(pairs['verdict'] != CANNOT_TELL).sum()} of {len(pairs)} comparisons."
    if "reversals" in results.tables:
        certain = results.tables["reversals"]["certain"]
        note += (
            f" The order of two models reverses with the direction in {len(certain)} "
            f"case{'s' * (len(certain) > 1)}, of which {certain.sum() or 'none'} can be told from noise."
        )
    at_home = list(map(is_in_domain, pairs["source"], pairs["target"]))
    first, *rest = (
        shown("comparisons", results.tables | {"comparisons": part}, classes)
        for _, part in pairs.groupby(np.array(at_home))
    )
    return [note, first, *(Details("In domain", [table]) for table in rest)]


def _sections(
    results: Results,
    made: Mapping[str, Block],
    probes: Mapping[str, Mapping[str, Block]],
    methods: str,
    classes: tuple[str, str],
) -> list[Section]:
    def have(*names: str) -> list[Block]:
        blocks = (made.get(name) for name in names)
        return [block for block in blocks if block and not (isinstance(block, Table) and block.frame.empty)]

    def folded(summary: str, *names: str) -> list[Block]:
        return [Details(summary, have(*names))] if have(*names) else []

    sections: dict[str, list[Block]] = {
        "Diagnoses": [*_diagnoses(results), *folded("Each model alone", "model_diagnoses")],
        "Transfer map": have("figure_heat_map"),
        "Which model is better": [*_comparisons(results, classes), *have("reversals")],
        "Performance": [
            *have("in_domain", "transfer"),
            *have(
                "degradation", "figure_performance", "figure_auroc_against_macro_f1", "figure_predicted_share"
            ),
            *folded("Scores on whole targets", "whole_target"),
            *folded("Further metrics", "summary"),
        ],
        "Error rates": [
            *have("one_class", "errors_by_category"),
            *folded("The most confident errors", "confident_errors"),
        ],
        "Calibration": [
            *have("calibration", "figure_reliability"),
            *folded("How many times worse off domain", "model_calibration_ratios", "calibration_ratios"),
        ],
        "Class weights": have("compensation", "figure_compensation", "compensation_strata"),
        "Thresholds": [*have("thresholds", "decomposition"), *folded("Exploratory tests", "threshold_tests")],
        "Repair": [
            *verdicts(results.tables),
            *have("figure_adaptation"),
            *folded("Every decision rule", "adaptation"),
        ],
        "What shifted": [
            *have("score_shift", "domain_classifiers", "label_shift", "association_counts"),
            *folded("The most changed terms", "associations"),
        ],
        "Rank tests": have("friedman", "wilcoxon", "figure_mean_ranks"),
        "Ablations": have("ablations", "crossed_ablations"),
        "Opinion filter": have("opinion_filter", "two_step"),
        **{title: list(blocks.values()) for title, blocks in probes.items()},
        "Left out": [Callout(reason) for reason in results.left_out],
        "Methods": [methods, *folded("Every fit", "fits")],
    }
    return [Section(title, blocks) for title, blocks in sections.items()]
