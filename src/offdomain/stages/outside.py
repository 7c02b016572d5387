"""Evaluation of predictions that were made outside any study."""

from pathlib import Path

from offdomain.report.results import write_report
from offdomain.results.analyse import Results, analyse
from offdomain.results.predictions_file import read_predictions


def evaluate_predictions(file: Path, folder: Path) -> Results:
    evidence = read_predictions(file)
    results = analyse(evidence)
    write_report(evidence, results, folder, title=file.stem)
    return results
