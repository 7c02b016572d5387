"""A one-corpus study in a scratch folder, with an MLflow database of its own."""

import json
import os
import sys

import pandas as pd


def write_study(home, texts, labels, **settings):
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{home / 'mlflow.db'}"
    study = home / "study"
    study.mkdir()
    pd.DataFrame({"text": texts, "label": labels}).to_parquet(study / "rows.parquet")
    corpus = {"path": "rows.parquet", "text": "text", "label": "label", "positive": 1}
    (study / "study.yaml").write_text(json.dumps({"corpora": {"corpus": corpus}, **settings}))
    return study


def command(stage, study):
    return [sys.executable, "-m", "offdomain", stage, str(study)]
