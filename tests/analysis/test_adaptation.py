import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from offdomain.analysis.adaptation import (
    Pool,
    adapt_threshold,
    labelled_threshold,
    lowest_safe_threshold,
    misplaced,
    negatives_needed,
    prior_threshold,
)


def domain(shape, prior, gap, shift, seed=0):
    random = np.random.default_rng(seed)
    labels = (random.random(shape) < prior).astype(int)
    return labels, gap * (labels - 0.5) + shift + random.normal(size=shape)


def true_macro_f1(threshold, prior, gap, shift):
    tp, fp = (
        share * stats.norm.sf(threshold - shift - side * gap / 2)
        for share, side in ((prior, 1), (1 - prior, -1))
    )
    return tp / (tp + fp + prior) + (1 - prior - fp) / (2 - prior - tp - fp)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=30), st.floats(0, 1))
def test_no_threshold_comes_nearer_to_the_share_than_the_cut(scores, share):
    logits = np.array(scores, dtype=float)
    cut = Pool(logits).cut(share)
    nearest = min(abs((logits > other).mean() - share) for other in np.arange(-3.5, 4))
    assert abs((logits > cut).mean() - share) == pytest.approx(nearest)
    assert np.isfinite(cut) and cut not in logits


def test_prevalence_is_the_regression_line_at_the_pools_mean_rank():
    pool, rows = Pool(np.arange(10.0)), np.array([3.0, 6, 8, 9])
    labels = np.array([0, 0, 1, 1])
    line = stats.linregress((rows + 0.5) / 10, labels)
    assert pool.prevalence(labels, rows) == pytest.approx((4 * (line.intercept + line.slope / 2) + 0.5) / 5)
    assert pool.prevalence(1 - labels, rows) == pool.prevalence(labels, np.full(4, 3.0)) == 0.5


@pytest.mark.parametrize("false_positives", range(12))
@pytest.mark.parametrize("false_negatives", [0, 1, 4])
def test_evidence_is_scipys_sign_test(false_positives, false_negatives):
    labels = np.repeat([0, 1, 1], [false_positives, false_negatives, 5])
    logits = np.repeat([1.0, 0.0, 1.0], [false_positives, false_negatives, 5])
    errors = false_positives + false_negatives
    assert misplaced(labels, logits, 0) == bool(
        errors and stats.binomtest(false_positives, errors).pvalue <= 0.1
    )


def test_fifty_labels_mend_a_collapse_and_leave_a_sound_model_alone():
    def mean_gain(*world):
        cuts = labelled_threshold(Pool(domain(5000, *world, seed=1)[1]), *domain((500, 50), *world))
        return true_macro_f1(cuts, *world).mean() - true_macro_f1(0, *world), (cuts != 0).mean()

    best = true_macro_f1(np.linspace(-5, 8, 500), 0.25, 0.6, 2).max() - true_macro_f1(0, 0.25, 0.6, 2)
    assert mean_gain(0.25, 0.6, 2)[0] > 0.9 * best > 0.25
    for gap in (1, 2, 4):
        change, moved = mean_gain(0.5, gap, 0)
        assert change > -0.005 and moved <= 0.1


def test_labels_of_one_class_never_move_the_threshold():
    logits = np.linspace(1, 2, 50)
    assert labelled_threshold(Pool(logits), np.zeros(50, int), logits, 0.5) == 0.5


@pytest.mark.parametrize(("ceiling", "rows"), [(0.05, 200), (0.2, 50)])
def test_the_ceiling_is_broken_in_at_most_one_sample_of_twenty(ceiling, rows):
    cuts = lowest_safe_threshold(*domain((4000, rows), 0.3, 2, 1), ceiling)
    assert 0.01 < (stats.norm.sf(cuts) > ceiling).mean() <= 0.05


def test_the_ceiling_needs_enough_negatives_and_then_clears_the_highest():
    assert negatives_needed(0.05) == 59
    labels, logits = np.r_[np.zeros(59, int), 1], np.arange(60.0)
    assert lowest_safe_threshold(labels, logits, 0.05) == pytest.approx(58, abs=1e-3)
    assert np.isnan(lowest_safe_threshold(labels[1:], logits[1:], 0.05))


def test_a_prior_correction_is_bayes_rule():
    # Odds of 4 to 1 under an even prior are even odds where a fifth is positive.
    assert prior_threshold(0.5, 0.2) == pytest.approx(np.log(4))
    assert (prior_threshold(0.3, 0), prior_threshold(0.3, 1)) == (np.inf, -np.inf)


def test_the_out_of_bag_interval_covers_the_true_gain_without_optimism():
    world, covered, errors = (0.25, 1.0, 2.0), [], []
    pool = Pool(domain(5000, *world, seed=999)[1])
    for seed in range(60):
        threshold, gain = adapt_threshold(pool, *domain(50, *world, seed=seed), 0.0)
        truth = true_macro_f1(threshold, *world) - true_macro_f1(0, *world)
        covered.append(gain.low <= truth <= gain.high)
        errors.append(gain.value - truth)
    assert np.mean(covered) >= 0.95 and -0.04 < np.mean(errors) < 0.015


def test_the_worked_macro_f1_is_scikit_learns():
    labels, logits = domain(100_000, 0.25, 1, 2)
    assert true_macro_f1(2, 0.25, 1, 2) == pytest.approx(
        f1_score(labels, logits > 2, average="macro"), abs=0.005
    )


@pytest.mark.parametrize("positives", [0, 1, 2, 3])
def test_the_gain_is_unknown_with_under_three_labels_of_a_class(positives):
    logits = np.linspace(1, 2, 50)
    threshold, gain = adapt_threshold(
        Pool(logits), (np.arange(50) >= 50 - positives).astype(int), logits, 0, 0.2
    )
    assert threshold > 1 and (gain.value > 0.3 if positives == 3 else np.isnan(gain).all())
