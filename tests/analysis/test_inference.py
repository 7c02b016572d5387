import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from offdomain.analysis.estimate import VERDICT_ALPHA, Estimate, effective_units
from offdomain.analysis.rank_tests import block_ranks, friedman, holm, rank_biserial, spearman, wilcoxon
from offdomain.analysis.resampling import Resamples
from offdomain.analysis.thresholds import decisions


def steady(values, seeds="a"):
    """An estimate that varies with the seed alone."""
    return Estimate.over_seeds(np.tile(np.array(values)[:, None], 1001), seeds, units=1e9)


@pytest.mark.parametrize(
    ("n", "decimals"), [(20, 8), (7, 0), (80, 1)], ids=["exact", "ties and zeros", "large"]
)
@pytest.mark.parametrize("greater", [False, True])
def test_wilcoxon_equals_scipy(n, decimals, greater):
    differences = np.round(np.random.default_rng(n).normal(0.5, 2, size=n), decimals)
    expected = stats.wilcoxon(differences, alternative="greater" if greater else "two-sided").pvalue
    assert wilcoxon(differences, greater=greater) == pytest.approx(expected)


def test_all_tied_scores_give_a_p_of_one_and_not_nan():
    assert (wilcoxon(np.zeros(20)), rank_biserial(np.zeros(20))) == (1, 0)
    assert wilcoxon(np.full(20, 0.1 + 0.2 - 0.3)) == 1
    assert friedman(np.full((20, 4), 0.7)) == (0, 1)


def test_five_seeds_cannot_reach_a_two_sided_p_of_five_percent():
    assert wilcoxon([1, 2, 3, 4, 5]) == 2 / 32


def test_friedman_equals_scipy_and_ranks_the_best_first():
    scores = np.round(np.random.default_rng(0).random((12, 4)), 1)
    assert friedman(scores) == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))
    assert block_ranks(np.array([[0.9, 0.5, 0.5]])).tolist() == [[1, 2.5, 2.5]]


def test_worked_effect_size_correction_and_correlation():
    assert rank_biserial([3, -1, 2, 0]) == pytest.approx((5 - 1) / 6)
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert spearman([1, 2, 3, 4], [1, 3, 2, 9]) == pytest.approx(1 - 6 * 2 / (4 * 15))
    assert np.isnan(spearman([1, 2, 3], [5, 5, 5]))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_holm_lies_between_no_correction_and_bonferroni(raw):
    assert (holm(raw) >= raw).all()
    assert (holm(raw) <= np.minimum(np.array(raw) * len(raw), 1)).all()


def test_with_seeds_alone_the_interval_for_verdicts_is_welchs():
    a, b = [0.70, 0.74, 0.71, 0.78], [0.69, 0.70, 0.68]
    found = (steady(a, "a") - steady(b, "b")).cautious_interval(comparisons=3)
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval(1 - VERDICT_ALPHA / 3)
    assert found[1:] == pytest.approx(tuple(expected), abs=0.001)


def test_few_seeds_stretch_the_percentile_interval_to_students():
    values = [0.70, 0.74, 0.71, 0.78, 0.75]
    assert steady(values).interval()[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(), abs=0.005
    )


def test_the_same_seeds_are_paired():
    difference = steady([0.9, 0.5, 0.7]) - steady([0.8, 0.4, 0.6])
    assert difference.interval() == pytest.approx((0.1, 0.1, 0.1))
    assert (steady([0.9, 0.5, 0.7]) / steady([0.45, 0.25, 0.35])).interval() == pytest.approx((2, 2, 2))


def test_with_rows_alone_the_interval_is_scipys_percentile_bootstrap():
    random = np.random.default_rng(0)
    labels = np.arange(400) % 2
    logits = labels - 0.5 + random.normal(size=400)
    rows = Resamples.draw(labels, np.arange(400), random)
    found = Estimate.over_seeds(
        decisions(labels, logits, rows)["balanced_accuracy"][None], "a", 200
    ).interval()
    expected = stats.bootstrap(
        [(logits > 0) == labels], np.mean, method="percentile", rng=0
    ).confidence_interval
    assert found[1:] == pytest.approx(tuple(expected), abs=0.006)


def test_without_draws_there_is_a_value_and_no_interval():
    estimate = Estimate.over_seeds(np.array([[0.5], [0.7]]), "a", 1) - steady([0.1])
    for value, *ends in (estimate.interval(), estimate.cautious_interval()):
        assert value == pytest.approx(0.5) and np.isnan(ends).all()


def test_large_groups_count_as_few_units():
    labels = np.array([0] * 10 + [1] * 4)
    assert effective_units(labels, np.arange(14)) == 4
    assert effective_units(labels, np.array([0] * 9 + [1, 2, 3, 4, 5])) == pytest.approx(100 / 82)


def test_equal_models_fool_a_test_over_seeds_but_not_the_bootstrap_over_seeds_and_rows():
    random, labels = np.random.default_rng(0), np.arange(100) % 2
    rows, naive, ours = Resamples.draw(labels, np.arange(100), random, draws=200), 0, 0
    for _ in range(100):
        fits = labels - 0.5 + random.normal(size=(2, 1, 100)) + 0.3 * random.normal(size=(2, 5, 100))
        a, b = (np.array([decisions(labels, line, rows)["macro_f1"] for line in model]) for model in fits)
        naive += stats.ttest_ind(a[:, 0], b[:, 0]).pvalue < 0.05
        ours += (
            (Estimate.over_seeds(a, "a", 50) - Estimate.over_seeds(b, "b", 50))
            .cautious_interval()
            .excludes_zero
        )
    assert ours <= 5 and naive > 17
