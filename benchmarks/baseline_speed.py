"""Each baseline's fit and scoring beside the plain scikit-learn pipeline for the same recipe, on one thread.

    python benchmarks/baseline_speed.py

The rows are GossipCop articles from OFFDOMAIN_DATA. A fit includes scoring the validation rows. Times are
the process's CPU seconds. scikit-learn has no LSTM, so that one is timed alone.
"""

import argparse
import gzip
import json
import os
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from offdomain.models.families import BASELINES, FAMILIES
from offdomain.models.protocol import Examples, Model, Settings

SETTINGS = Settings(2e-5, 128, 16, 3, 2, 0.1, 0.01, class_weights=True, precision="float32")
PEERS = {
    "tfidf-logistic": LogisticRegression(max_iter=1000),
    "tfidf-naive-bayes": MultinomialNB(),
    "tfidf-svm": LinearSVC(loss="hinge", max_iter=100_000, random_state=0),
    "tfidf-forest": RandomForestClassifier(random_state=1),
}


def read_rows(*counts):
    path = Path(os.environ["OFFDOMAIN_DATA"]) / "fakenewsnet/gossipcop.jsonl.gz"
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = list(
            {row["text"]: row["label"] == "fake" for row in map(json.loads, file) if row["text"]}.items()
        )
    for part in np.split(np.random.default_rng(0).permutation(len(rows)), np.cumsum(counts))[:-1]:
        yield Examples([rows[row][0] for row in part], np.array([rows[row][1] for row in part], np.int8))


def ours(name, train, validation):
    model = Model(name, name, "", "", 0, None)
    return FAMILIES[name].fit(model, SETTINGS, 1, train, validation).classifier.logits


def peer(name, train, validation):
    vectors = TfidfVectorizer(
        token_pattern=r"\w+",
        ngram_range=(1, 2),
        min_df=2,
        max_df=0.9,
        max_features=100_000,
        sublinear_tf=True,
    )
    weights = compute_sample_weight("balanced", train.labels)
    model = PEERS[name].fit(vectors.fit_transform(train.texts), train.labels, sample_weight=weights)
    checking = vectors.transform(validation.texts)
    if name == "tfidf-svm":
        model = CalibratedClassifierCV(FrozenEstimator(model)).fit(checking, validation.labels)
    model.predict_proba(checking)
    return lambda texts: model.predict_proba(vectors.transform(texts))[:, 1]


def measure(side, name, train, validation, test):
    started = time.process_time()
    score = side(name, train, validation)
    fitted = time.process_time()
    scores = score(test.texts)
    return fitted - started, time.process_time() - fitted, roc_auc_score(test.labels, scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000, help="training rows, and as many test rows")
    count = parser.parse_args().rows
    rows = list(read_rows(count, count // 5, count))
    for name in BASELINES:
        import_module(FAMILIES[name].module)
        with threadpool_limits(1):
            fit, scoring, auroc = measure(ours, name, *rows)
            line = f"{name:18} fit {fit:5.2f} s, scoring {scoring:4.2f} s, AUROC {auroc:.3f}"
            if name in PEERS:
                its_fit, its_scoring, its_auroc = measure(peer, name, *rows)
                line += f" | scikit-learn {its_fit:5.2f} s, {its_scoring:4.2f} s, {its_auroc:.3f}"
                line += f" | {its_fit / fit:.1f}x, {its_scoring / scoring:.1f}x"
        print(line, flush=True)


if __name__ == "__main__":
    main()
