"""The evaluate stage: stored predictions and probes to tables and a report. It never trains."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

import offdomain
from offdomain.errors import OffdomainError
from offdomain.files import digest_of
from offdomain.grid.collect import describe_fits, target_logits, validation_logits
from offdomain.grid.screening import describe_screening
from offdomain.grid.work import state_of
from offdomain.report.results import write_report
from offdomain.report.terminal import transfer_matrix
from offdomain.results.analyse import Results, analyse
from offdomain.results.evidence import Evidence
from offdomain.spec.lock import read_lock, update_lock
from offdomain.stages.planning import lay_out_grid
from offdomain.stages.probing import probe_study
from offdomain.stages.project import Project
from offdomain.stages.workers import Workers
from offdomain.tracking.experiment import Experiment
from offdomain.tracking.stages import log_evaluation

NAMED_AT_MOST = 10


def evaluate_study(project: Project, workers: Workers) -> Results:
    store = project.store
    grid = lay_out_grid(project)
    fits = grid.fits
    if missing := [fit.name for fit in grid.all_fits if state_of(fit, store) != "done"]:
        more = [f"and {len(missing) - NAMED_AT_MOST} more"] if len(missing) > NAMED_AT_MOST else []
        raise OffdomainError(
            f"{len(missing)} of {len(grid.all_fits)} fits are not finished for the present data and "
            "settings:\n  " + "\n  ".join(missing[:NAMED_AT_MOST] + more) + "\nRun `offdomain train` first."
        )
    predictions = _joined(frame for fit in fits for frame in target_logits(fit, fit.targets, store))
    if predictions is None:
        raise OffdomainError("Every fit diverged, so there is nothing to evaluate. Lower the learning_rate.")
    others = _joined(frame for fit in fits for frame in target_logits(fit, fit.other_target_rows, store))
    evidence = Evidence(
        predictions=predictions,
        # Empty, not absent, where every target is all test rows: then nothing is left out.
        other_target_rows=predictions.head(0) if others is None and project.spec.whole_targets else others,
        fits=describe_fits(fits, store),
        validation=_joined(frame for fit in fits for frame in validation_logits(fit, store)),
        rows=grid.rows.rows.drop(columns="raw_text"),
        changes={name: ablation.changes for name, ablation in project.spec.all_ablations.items()},
        screening=describe_screening(grid.opinion_filter, store) if grid.opinion_filter else None,
    )
    records = [store.finished(fit.key) for fit in fits]
    # The versions that trained the fits, which need not be the ones installed now.
    used = pd.DataFrame(record.libraries for record in records)
    update_lock(project.folder, libraries={name: ", ".join(used[name].dropna().unique()) for name in used})
    lock = read_lock(project.folder)
    probing = probe_study(project, grid, workers)
    analysed = analyse(evidence)
    results = Results(analysed.tables | probing.tables, [*analysed.left_out, *probing.left_out])
    write_report(
        evidence, results, store.folder, title=project.name, lock=lock, classes=project.spec.classes.names
    )
    scored = [[rows.digest for rows in fit.scored_rows] for fit in fits]
    key = digest_of([offdomain.__version__, lock["study"], scored, [record.weights for record in records]])
    matrix = transfer_matrix(results.tables["summary"])
    log_evaluation(Experiment(project.name), key, store.folder, matrix, project.lock_file)
    if probing.error:
        raise probing.error
    return results


def _joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame | None:
    """With names as categories, since each is repeated for every row."""
    names = ["source", "target", "model", "ablation"]
    tables = [
        pa.Table.from_pandas(frame.astype({n: "category" for n in names if n in frame}), preserve_index=False)
        for frame in frames
    ]
    return pa.concat_tables(tables).to_pandas() if tables else None
