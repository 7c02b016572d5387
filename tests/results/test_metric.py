import numpy as np
import pytest
from scipy.special import expit, softmax

from offdomain.analysis.scores import score
from offdomain.errors import OffdomainError
from offdomain.results.metric import Scores

LABELS = np.arange(40) % 2
PAIRS = np.random.default_rng(0).normal(size=(40, 2)).astype(np.float32) + np.eye(2, dtype=np.float32)[LABELS]
LOGITS = PAIRS[:, 1].astype(float) - PAIRS[:, 0]


@pytest.fixture
def metric(tmp_path):
    return Scores(cache_dir=str(tmp_path))


def test_pairs_log_odds_and_batches_all_give_the_scores_of_the_report(metric):
    expected = pytest.approx(score(LABELS, LOGITS))
    assert metric.compute(predictions=PAIRS, references=LABELS) == expected
    assert metric.compute(predictions=LOGITS, references=LABELS) == expected
    for batch in np.split(np.arange(40), 4):
        metric.add_batch(predictions=PAIRS[batch], references=LABELS[batch])
    assert metric.compute() == expected


def test_verdicts_give_decisions_only(metric):
    found = metric.compute(predictions=PAIRS.argmax(axis=1), references=LABELS)
    assert found["macro_f1"] == score(LABELS, LOGITS)["macro_f1"] and np.isnan(found["auroc"])


@pytest.mark.parametrize(
    ("predictions", "labels", "message"),
    [
        (softmax(PAIRS, axis=1), LABELS, "probabilities"),
        (expit(LOGITS), LABELS, "probabilities"),
        (np.linspace(0.3, 0.99, 40), LABELS, "probabilities"),
        (softmax(PAIRS, axis=1).astype(np.float16).astype(float), LABELS, "probabilities"),
        (np.ones((40, 3)), LABELS, "3 columns"),
        (LOGITS, LABELS + 1, "0 or 1"),
    ],
)
def test_what_would_be_misread_is_refused(metric, predictions, labels, message):
    with pytest.raises(OffdomainError, match=message):
        metric.compute(predictions=predictions, references=labels)


def test_a_weak_fits_pairs_of_logits_may_lie_between_zero_and_one(metric):
    weak = np.column_stack([np.zeros(40), np.linspace(0.1, 0.9, 40)])
    assert metric.compute(predictions=weak, references=LABELS) == pytest.approx(
        score(LABELS, weak[:, 1]), nan_ok=True
    )
