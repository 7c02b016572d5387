"""What 50 target labels buy, against the cross-fitted gain of labelling half of the target.

    python benchmarks/adaptation_gain.py development     # the corpora that the rule was fixed on
    python benchmarks/adaptation_gain.py held-out        # the other English corpora
    python benchmarks/adaptation_gain.py projects/fakenewsnet   # the stored predictions of an evaluated study

The first two fit two baselines on each corpus under OFFDOMAIN_DATA and score all rows of the others, except
where two corpora share 20 texts. A source's own test rows are the case where nothing shifted.
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from offdomain import Study
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Examples, Settings
from offdomain.models.resolve import resolve_model
from offdomain.results.adaptation import adaptation_table
from offdomain.results.bootstrap import measure
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import scenarios_of

CORPORA = {
    "development": {
        "politifact": ("politifact", "fakenewsnet"),
        "gossipcop": ("gossipcop", "fakenewsnet"),
        "liar": ("liar", "liar"),
    },
    "held-out": {
        "isot": ("isot", "isot"),
        "welfake": ("welfake", "welfake/WELFake_Dataset_sample_1000.csv"),
        "combined": ("combined_corpus", "combined_corpus/train_003_repaired.csv"),
        "covid": ("constraint_covid", "constraint_covid"),
        "celebrity": ("perez_rosas", "perez_rosas/celebrity.jsonl"),
        "fakenewsamt": ("perez_rosas", "perez_rosas/fakenewsamt.jsonl"),
    },
}
MODELS = ("tfidf-logistic", "tfidf-svm")
SETTINGS = Settings(0, 0, 0, 0, 0, 0, 0, class_weights=True, precision="float32")
LABELS, LARGE_GAIN, OVERLAP = 50, 0.1, 20


def predictions_on(corpora):
    entries = {name: {"preset": p, "path": f"$OFFDOMAIN_DATA/{path}"} for name, (p, path) in corpora.items()}
    with tempfile.TemporaryDirectory() as home:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{home}/mlflow.db"
        # A test part of 30% leaves even the smallest corpus 50 rows to label and 50 to score.
        settings = {"corpora": entries, "models": MODELS, "splits": [0.6, 0.1, 0.3]}
        audit = Study(Path(home, "adaptation"), settings).audit()
    shared = audit.overlap[audit.overlap["shared"] >= OVERLAP]
    overlapping = {frozenset(pair) for pair in zip(shared["corpus_a"], shared["corpus_b"], strict=True)}
    print("Left out for overlap:", sorted(" and ".join(sorted(pair)) for pair in overlapping) or "none")
    rows, frames = audit.rows, []
    for source in corpora:
        own = rows["corpus"] == source
        train, validation = (
            Examples(part["text"].tolist(), part["label"].to_numpy())
            for part in (rows[own & (rows["split"] == split)] for split in ("train", "validation"))
        )
        apart = [name for name in corpora if name != source and {source, name} not in overlapping]
        scored = rows[rows["corpus"].isin(apart) | (own & (rows["split"] == "test"))]
        for model in MODELS:
            fitted = FAMILIES[model].fit(resolve_model(model, Path()), SETTINGS, 0, train, validation)
            logits = fitted.classifier.logits(scored["text"].tolist())
            names = {"source": source, "target": scored["corpus"], "model": model, "ablation": "base"}
            frames.append(scored[["id", "label", "group"]].assign(**names, seed=0, logit=logits))
    return pd.concat(frames)


def report(predictions):
    evidence = Evidence(predictions[predictions["ablation"] == "base"])
    scenarios = [s for s in scenarios_of(evidence.predictions, evidence) if s.two_classes]
    table = adaptation_table([measure(scenario) for scenario in scenarios], evidence)
    table = table[table["labels"] == LABELS]
    home = table["source"] == table["target"]
    large = table[~home & (table["crossfit_gain"] > LARGE_GAIN)].eval("share = gain / crossfit_gain")
    columns = ["source", "target", "model", "n", "gain", "moved"]
    print(large[[*columns, "crossfit_gain", "share"]].round(3).to_string(index=False))
    print(
        f"Cross-fitted gain above {LARGE_GAIN}: {(large['share'] >= 0.9).sum()} of {len(large)} reach 90% of "
        f"it; least {large['share'].min():.1%}, median {large['share'].median():.1%}\n"
    )
    print(table.loc[home, columns].round(3).to_string(index=False))
    for name, part in (("Nothing shifted", table[home]), ("Other transfers", table[~home].drop(large.index))):
        print(
            f"{name}: mean change {part['gain'].mean():+.4f}, worst {part['gain'].min():+.4f}, of {len(part)}"
        )


if __name__ == "__main__":
    which = sys.argv[1]
    stored = Path(which, "out", "results", "predictions.parquet")
    report(predictions_on(CORPORA[which]) if which in CORPORA else pd.read_parquet(stored))
