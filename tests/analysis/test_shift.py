import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import jensenshannon
from scipy.special import expit, logit

from offdomain.analysis import shift
from offdomain.analysis.metrics import Confusion, macro_f1


def domain(prior, *, real_mean=-1.0, n=20_000, seed=0):
    """Logits that are calibrated for balanced classes, while the real class keeps its mean of -1."""
    random = np.random.default_rng(seed)
    labels = (random.random(n) < prior).astype(int)
    return labels, 2 * (np.where(labels, 1, real_mean) + random.normal(size=n))


def test_distances_equal_scipy():
    random = np.random.default_rng(0)
    a, b = np.round(random.normal(size=200), 1) + 0.01, np.round(random.normal(1, 2, size=90), 1) + 0.01
    p, q = (np.histogram(expit(side), 20, (0, 1))[0] for side in (a, b))
    assert shift.score_distances(a, b) == pytest.approx(
        {
            "ks": stats.ks_2samp(a, b).statistic,
            "wasserstein": stats.wasserstein_distance(a, b),
            "jensen_shannon": jensenshannon(p, q, base=2) ** 2,
        }
    )


def test_em_prior_is_where_the_iteration_of_saerens_settles():
    _, logits = domain(0.2, n=500)
    probability, prior = expit(logits), 0.4
    for _ in range(500):
        positive, negative = probability * prior / 0.4, (1 - probability) * (1 - prior) / 0.6
        prior = np.mean(positive / (positive + negative))
    assert shift.em_prior(logits, 0.4, np.ones(500)) == pytest.approx(prior)
    assert [shift.em_prior(np.array([side * 3.0]), 0.5, np.ones(1)) for side in (-1, 0, 1)] == [0, 0.5, 1]


def test_bbse_of_a_worked_example():
    reference = Confusion(*map(np.asarray, (90, 20, 100, 100)))
    assert shift.bbse_prior(reference, 0.9 * 0.3 + 0.2 * 0.7) == pytest.approx(0.3)
    assert np.isnan(shift.bbse_prior(Confusion(*map(np.asarray, (100, 100, 100, 100))), 1))


def test_prior_correction_works_under_label_shift_and_deepens_a_collapse():
    labels, logits = domain(0.5)
    reference = Confusion.of(labels, logits > 0)

    def estimates(scores):
        return shift.bbse_prior(reference, (scores > 0).mean()), shift.em_prior(
            scores, 0.5, np.ones(len(scores))
        )

    assert estimates(domain(0.2, seed=1)[1]) == pytest.approx((0.2, 0.2), abs=0.02)
    assert shift.em_prior(logits, 0.5, shift.prior_weights(labels, 0.2)) == pytest.approx(0.2, abs=0.02)
    labels, logits = domain(0.2, real_mean=0.6, seed=1)
    for prior in estimates(logits):
        assert prior > 0.8
        assert macro_f1(labels, logits + logit(prior) > 0) < macro_f1(labels, logits > 0) - 0.1


def test_a_domain_classifier_sees_a_marker_and_nothing_in_noise():
    random, is_target = np.random.default_rng(0), np.arange(4000) >= 2000
    noise, first = random.poisson(0.3, size=(4000, 60)), np.arange(4000) % 2 == 0
    assert shift.domain_auroc(sparse.csr_array(noise), is_target, first) == pytest.approx(0.5, abs=0.04)
    marked = sparse.csr_array(np.column_stack([noise, 3 * is_target]))
    assert shift.domain_auroc(marked, is_target, first) > 0.99


def test_worked_odds_ratio_and_its_change():
    counts, labels = sparse.csr_array(np.array([[2], [1], [1], [0], [1], [0], [0], [0]])), np.arange(8) < 4
    ratio, variance = shift.log_odds_ratios(counts, labels)
    assert (ratio[0], variance[0]) == pytest.approx((np.log(3.5**2 / 1.5**2), 2 / 3.5 + 2 / 1.5))
    z, q = shift.association_changes((ratio, variance), shift.log_odds_ratios(counts, ~labels))
    assert z[0] == pytest.approx(-2 * ratio[0] / np.sqrt(2 * variance[0]))
    assert q[0] == pytest.approx(2 * stats.norm.cdf(z[0]))
