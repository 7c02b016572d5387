import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics

from offdomain.analysis.calibration import (
    calibration,
    ece_if_calibrated,
    equal_mass_bins,
    equal_width_bins,
    reliability,
)
from offdomain.analysis.metrics import auroc, macro_f1
from offdomain.analysis.resampling import Resamples
from offdomain.analysis.scores import CERTAIN, no_skill, score


def sample(n=400, decimals=8):
    random = np.random.default_rng(0)
    labels = (random.random(n) < 0.3).astype(np.int8)
    return labels, np.round(2 * labels - 0.5 + 1.5 * random.normal(size=n), decimals)


def known(found):
    return {name: value for name, value in found.items() if not np.isnan(value)}


@pytest.mark.parametrize("decimals", [8, 0], ids=["distinct scores", "tied scores"])
def test_metrics_equal_scikit_learn(decimals):
    labels, logits = sample(decimals=decimals)
    called = logits > 0
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(labels, called)
    false_rates, recalls, _ = metrics.roc_curve(labels, logits, drop_intermediate=False)
    expected = {
        "macro_f1": metrics.f1_score(labels, called, average="macro"),
        "weighted_f1": metrics.f1_score(labels, called, average="weighted"),
        "accuracy": metrics.accuracy_score(labels, called),
        "error_rate": metrics.zero_one_loss(labels, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, called),
        "mcc": metrics.matthews_corrcoef(labels, called),
        "auroc": metrics.roc_auc_score(labels, logits),
        "auprc": metrics.average_precision_score(labels, logits),
        "brier": metrics.brier_score_loss(labels, expit(logits)),
        "nll": metrics.log_loss(labels, expit(logits)),
        "recall_at_1pct_fpr": recalls[false_rates <= 0.01].max(),
        "recall_at_5pct_fpr": recalls[false_rates <= 0.05].max(),
        "positive_share": labels.mean(),
        "predicted_positive_share": called.mean(),
        **dict(zip(("tn", "fp", "fn", "tp"), metrics.confusion_matrix(labels, called).ravel(), strict=True)),
    }
    for label, name in enumerate(("negative", "positive")):
        expected |= {
            f"precision_{name}": precision[label],
            f"recall_{name}": recall[label],
            f"f1_{name}": f1[label],
        }
    found = score(labels, logits)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert (macro_f1(labels, called), auroc(labels, logits)) == (found["macro_f1"], found["auroc"])


def test_one_class_gives_the_error_rate_where_scikit_learn_gives_a_perfect_score():
    assert metrics.f1_score([0, 0], [0, 0], average="macro") == 1
    assert np.isnan([macro_f1([0, 0], [0, 0]), auroc([1, 1], [0.2, 0.3])]).all()
    assert known(score([0, 0, 0, 0], [1, -1, -1, 0])) == {
        "n": 4,
        "error_rate": 0.25,
        "positive_share": 0,
        "predicted_positive_share": 0.25,
    }


def test_a_constant_call_has_no_precision_for_the_class_it_never_calls():
    found = score([1, 0, 0, 0], [-1, -1, -1, -1])
    assert (found["mcc"], found["auroc"], found["macro_f1"]) == (0, 0.5, pytest.approx(3 / 7))
    assert np.isnan(found["precision_positive"])


def test_verdicts_have_no_ranking_or_calibration():
    found = known(score([1, 1, 0, 0], CERTAIN * np.array([1, -1, -1, -1])))
    assert found["accuracy"] == 0.75
    assert not {"auroc", "auprc", "ece", "brier", "nll"} & set(found)


@pytest.mark.parametrize(
    ("labels", "logits"), [([0, 2], [1, 1]), ([0, 1], [1, np.nan]), ([0, 1], [[1], [2]])]
)
def test_bad_input_is_refused(labels, logits):
    with pytest.raises(ValueError, match="Labels"):
        score(labels, logits)


def test_a_biased_coin_scores_one_half_at_a_fifth_fake():
    rules = no_skill(1000, 0.2)
    labels = np.arange(1000) < 200
    assert (
        rules["biased coin"]["macro_f1"] == pytest.approx(macro_f1(labels, np.arange(1000) % 5 == 0)) == 0.5
    )
    assert rules["majority"]["macro_f1"] == pytest.approx(4 / 9)
    assert no_skill(1000, 0.8)["majority"]["predicted_positive_share"] == 1


def test_ece_of_a_worked_example():
    # Confidence 0.9 twice with one hit, and 0.7 twice with two: (|1 - 1.8| + |2 - 1.4|) / 4.
    found = score([1, 1, 0, 1], logit([0.9, 0.1, 0.3, 0.7]))
    assert [found[name] for name in ("ece", "ece_10", "ece_30", "ece_equal_mass")] == pytest.approx(
        [0.35] * 4
    )
    # Squared gaps 0.16 and 0.09, less variances 0.25 and 0, have a mean of 0.
    assert found["ece_debiased"] == pytest.approx(0, abs=1e-7)


def test_a_probability_of_exactly_one_stays_in_the_last_bin():
    assert expit(40.0) == 1
    assert score([0, 1, 1, 0], [40, 41, 42, -43])["ece"] == pytest.approx(0.25)
    assert equal_width_bins(np.array([0, 1.0]), 15).tolist() == [0, 14]


def test_typed_probabilities_on_an_edge_share_a_bin_on_both_sides():
    typed = np.array([0.2, 0.8, 0.4, 0.6])
    assert equal_width_bins(expit(np.abs(logit(typed))), 15).tolist() == [11, 11, 8, 8]


def test_binned_and_kernel_errors_equal_their_definitions():
    labels, logits = sample(300)
    found, confidence, correct = score(labels, logits), expit(np.abs(logits)), (logits > 0) == labels
    gap = correct - confidence
    for name, count in {"ece": 15, "ece_10": 10, "ece_20": 20, "ece_30": 30}.items():
        bins = [(confidence > low / count) & (confidence <= (low + 1) / count) for low in range(count)]
        assert found[name] == pytest.approx(sum(abs(gap[rows].sum()) for rows in bins) / 300)
    bins = np.split(np.argsort(confidence), 15)
    assert found["ece_equal_mass"] == pytest.approx(np.mean([abs(gap[rows].mean()) for rows in bins]))
    squares = [gap[rows].mean() ** 2 - correct[rows].var() / 19 for rows in bins]
    assert found["ece_debiased"] == pytest.approx(np.sqrt(np.mean(squares)))
    kernel = np.exp(-np.abs(confidence[:, None] - confidence) / 0.4)
    assert found["ece_kernel"] == pytest.approx(np.sqrt(gap @ kernel @ gap) / 300)


def test_equal_confidences_share_an_equal_mass_bin():
    assert equal_mass_bins(np.array([0.6, 0.9, 0.9, 0.9, 0.9, 0.7]), 3).tolist() == [0, 1, 1, 1, 1, 0]


def test_a_perfect_model_on_73_rows_shows_a_sizeable_ece():
    random = np.random.default_rng(0)
    chances = random.random(73)
    hits = random.random((4000, 73)) < chances
    bins = np.eye(15)[equal_width_bins(chances, 15)]
    simulated = np.abs((hits - chances) @ bins).sum(axis=1).mean() / 73
    assert simulated == pytest.approx(0.13, abs=0.02)
    assert ece_if_calibrated(chances) == pytest.approx(simulated, abs=0.003)
    assert ece_if_calibrated(np.ones(5)) == 0


def test_calibration_of_a_resample_is_that_of_its_repeated_rows():
    labels, logits = sample(100)
    rows = Resamples.draw(labels, np.arange(100), np.random.default_rng(1), draws=2)
    found, expected = (
        calibration(labels, logits, rows),
        score(*(np.repeat(x, rows.counts[2]) for x in (labels, logits))),
    )
    for name in ("ece", "ece_30", "ece_kernel", "brier", "nll"):
        assert found[name][2] == pytest.approx(expected[name])


def test_reliability_of_a_worked_example():
    n, said, seen = reliability(np.array([0, 1, 1]), logit([0.12, 0.18, 0.95]))
    assert np.allclose([n, said, seen], [[2, 1], [0.15, 0.95], [0.5, 1]])


@given(
    st.lists(st.tuples(st.booleans(), st.integers(-40, 40).filter(bool)), min_size=1, max_size=30),
    st.randoms(),
)
def test_scores_ignore_row_order_and_which_class_is_positive(rows, random):
    labels, logits = np.array(rows).T
    found = known(score(labels, logits / 4))
    random.shuffle(rows)
    assert known(score(np.array(rows)[:, 0], np.array(rows)[:, 1] / 4)) == found
    mirrored = score(1 - labels, -logits / 4)
    for name in {"macro_f1", "mcc", "auroc", "ece", "brier", "ece_equal_mass"} & set(found):
        assert mirrored[name] == pytest.approx(found[name])
        assert -1 <= found[name] <= 1
