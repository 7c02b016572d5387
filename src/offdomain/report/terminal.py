"""What each command prints when it is done."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table

from offdomain.spec.schema import BASE

if TYPE_CHECKING:
    from offdomain.audit.result import Audit
    from offdomain.grid.work import Plan
    from offdomain.results.analyse import Results

FINDINGS_SHOWN = 6
WIDTH_IN_LOGS = 200


def say(line: str = "") -> None:
    _console().print(line, soft_wrap=True)


def show_audit(audit: "Audit", out: Path) -> None:
    columns = {
        "rows_read": "read",
        "rows_kept": "kept",
        "positive_share": f"share {audit.classes[1]}",
        "shortcut_macro_f1": "shortcut-only Macro-F1",
        "length_auroc": "length-only AUROC",
    }
    _show("Corpora", audit.corpora.set_index("corpus")[list(columns)].rename(columns=columns))
    for finding in audit.findings.head(FINDINGS_SHOWN).itertuples():
        say(f"{finding.severity}, {finding.corpus}: {finding.finding}")
    say(f"\nEvery finding, with what to do: {out / 'audit' / 'report.html'}")


def show_plan(plan: "Plan") -> None:
    states = pd.DataFrame(
        fit.identity | {"state": state} for fit, state in zip(plan.fits, plan.states, strict=True)
    )
    seeds = states.groupby(["source", "model", "ablation", "state"], sort=False)["seed"]
    _show("Fits", seeds.agg(lambda group: ", ".join(map(str, group))).to_frame("seeds"))
    say(f"{len(plan.fits)} fits: {len(plan.done)} done, {len(plan.pending)} pending.")
    if precisions := {fit.settings.precision for fit in plan.fits if fit.model.parameters}:
        say(f"Encoders train in {' and '.join(sorted(precisions))}.")
    say(f"Disk: about {plan.disk_needed / 1e6:,.0f} MB needed, {plan.disk_free / 1e6:,.0f} MB free.")


def show_training(
    fits: pd.DataFrame, champions: pd.DataFrame, trained: int, notes: Iterable[str], tracking_uri: str
) -> None:
    if len(champions):
        table = champions.set_index(["source", "model"])[["seed", "validation_macro_f1", "version"]]
        _show("Champions", table.rename(columns={"validation_macro_f1": "validation Macro-F1"}))
        for champion in champions.itertuples():
            say(champion.uri + (" (collapsed)" if champion.outcome == "collapsed" else ""))
    for note in notes:
        say(note)
    say(f"All {len(fits)} fits are done; {trained} trained now. MLflow: {tracking_uri}")


def transfer_matrix(summary: pd.DataFrame) -> pd.DataFrame:
    """Mean Macro-F1 of each model and source (rows) on each target (columns), ablations left out."""
    base = summary[summary["ablation"] == BASE]
    return base.pivot(index=["model", "source"], columns="target", values="macro_f1_mean")


def show_results(results: "Results", out: Path) -> None:
    summary = results.tables["summary"]
    cells = summary.set_index(["source", "target", "model", "ablation"])
    scores = pd.DataFrame(
        {
            "n": cells["n"],
            "seeds": cells["seeds"].astype(str) + _outcome_notes(cells),
            "Macro-F1": _cells(cells["macro_f1_mean"]) + _cells(cells["macro_f1_sd"], " ± {}", ""),
            "biased coin": cells["coin_macro_f1"],
            "AUROC": cells["auroc_mean"],
            "ECE": cells["ece_mean"],
            "error rate": cells["error_rate_mean"],
            "called positive": _cells(cells["predicted_positive_share_mean"], digits=".0%"),
            "truly positive": _cells(cells["positive_share"], digits=".0%"),
        }
    )
    _show("Scores on test rows: mean ± deviation over seeds", scores)
    _show("Transfer matrix: Macro-F1 on each target", transfer_matrix(summary))
    for row in results.tables["diagnoses"].itertuples():
        say(f"{row.source} → {row.target}: {row.sentence}")
    for reason in results.left_out:
        say(f"Left out: {reason}")
    say(f"\nReport: {out / 'report.html'}\nTables: {out / 'results'}")


def _outcome_notes(cells: pd.DataFrame) -> pd.Series:
    notes = pd.Series("", index=cells.index)
    for outcome in ("collapsed", "diverged"):
        notes += cells[outcome].map(f" ({{}} {outcome})".format).where(cells[outcome] > 0, "")
    return notes


def _cells(values: pd.Series, pattern: str = "{}", missing: str = "-", digits: str = ".3f") -> pd.Series:
    return values.map(lambda value: missing if pd.isna(value) else pattern.format(format(value, digits)))


def _show(title: str, frame: pd.DataFrame) -> None:
    """The index goes left and the columns right. Cells fold rather than lose characters."""
    if "ablation" in frame.index.names and set(frame.index.get_level_values("ablation")) == {BASE}:
        frame = frame.droplevel("ablation")
    names = [Column(str(name), overflow="fold") for name in frame.index.names]
    values = [Column(str(name), justify="right", overflow="fold") for name in frame.columns]
    table = Table(*names, *values, title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    columns: Iterable[pd.Series] = [
        *(column for _, column in frame.index.to_frame().items()),
        *(_cells(column) if column.dtype.kind == "f" else column for _, column in frame.items()),
    ]
    for row in zip(*columns, strict=True):
        table.add_row(*map(str, row))
    _console().print(table)


def _console() -> Console:
    # Without markup, a name such as "[bold]" stays as written.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, WIDTH_IN_LOGS)
    return console
