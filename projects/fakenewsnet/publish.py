"""After `offdomain evaluate`: copy the tables that hold no corpus text to results/, and draw the picture.

`headline.csv` has the means over the encoders that docs/results.md quotes, with the report's own intervals.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from offdomain.analysis.estimate import Estimate
from offdomain.analysis.resampling import Resamples, generator
from offdomain.report.figures import chart
from offdomain.report.result_figures import Figures
from offdomain.results.bootstrap import measure
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import scenarios_of

STUDY = Path(__file__).parent
TABLES = (
    "summary",
    "thresholds",
    "adaptation",
    "diagnoses",
    "comparisons",
    "model_calibration_ratios",
    "fits",
)


def headline(scenario):
    measured, models = measure(scenario), scenario.leading(scenario.models)
    rows = Resamples.draw(scenario.labels, scenario.units, generator("rows", scenario.target))

    def called_positive(model):
        fits = scenario.models[model]
        counts = np.array([rows.totals((logits > 0).astype(int), 2) for logits in fits.logits])
        name = (scenario.source, model, fits.seeds)
        return Estimate.over_seeds(counts[..., 1] / counts.sum(axis=-1), name, measured.units)

    chosen = {model: scenario.models[model].seeds for model in models}
    estimates = {name: measured.mean(chosen, name) for name in ("macro_f1", "auroc")}
    estimates["predicted_positive_share"] = Estimate.mean([called_positive(model) for model in models])
    for name, estimate in estimates.items():
        yield scenario.record(
            n=len(scenario.labels), measure=name, **estimate.interval().within(0, 1)._asdict()
        )


if __name__ == "__main__":
    made, published = STUDY / "out" / "results", STUDY / "results"
    published.mkdir(exist_ok=True)
    for file in [*(made / f"{name}.csv" for name in TABLES), STUDY / "out" / "audit" / "shortcuts.csv"]:
        shutil.copy(file, published)
    evidence = Evidence(pd.read_parquet(made / "predictions.parquet"))
    records = [record for one in scenarios_of(evidence.predictions, evidence) for record in headline(one)]
    pd.DataFrame(records).to_csv(published / "headline.csv", index=False)
    figures = Figures({name: pd.read_csv(made / f"{name}.csv") for name in TABLES}, "fake")
    (published / "adaptation.svg").write_text(chart("", figures.adaptation, height=3.2).svg, encoding="utf-8")
