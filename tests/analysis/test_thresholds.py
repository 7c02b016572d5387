from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from threshold_reference import crossfit_by_loop

from offdomain.analysis.metrics import macro_f1
from offdomain.analysis.resampling import Resamples, can_resample, halves
from offdomain.analysis.thresholds import compensate, crossfit, decisions, decompose, ranking


def sample(n, *, gap=1.5, shift=1.0, decimals=8, seed=0):
    random = np.random.default_rng(seed)
    labels = (np.arange(n) % 4 == 0).astype(np.int8)
    return labels, np.round(gap * labels + shift + random.normal(size=n), decimals), random


@pytest.mark.parametrize(
    ("n", "decimals", "group_size"),
    [(60, 8, 1), (60, 0, 1), (8, 8, 1), (90, 8, 3), (700, 8, 1)],
    ids=["plain", "ties", "halves that lose a class", "groups", "more scores than candidates"],
)
def test_crossfit_equals_a_scikit_learn_loop_on_every_resample(n, decimals, group_size):
    labels, logits, random = sample(n, decimals=decimals)
    units = np.arange(n) // group_size
    rows, first_half = Resamples.draw(labels, units, random, draws=5), halves(labels, units, random, 3)
    found = np.column_stack(list(crossfit(labels, logits, first_half, rows).values()))
    assert found == pytest.approx(crossfit_by_loop(labels, logits, first_half, rows), abs=1e-12)


def test_statistics_of_a_resample_are_those_of_its_repeated_rows():
    labels, logits, random = sample(50, decimals=1)
    rows = Resamples.draw(labels, np.arange(50), random, draws=40)
    found = decisions(labels, logits, rows) | ranking(labels, logits, rows)
    for line in (0, 40):
        truth, scores = (np.repeat(column, rows.counts[line]) for column in (labels, logits))
        assert {name: values[line] for name, values in found.items()} == pytest.approx(
            {
                "macro_f1": metrics.f1_score(truth, scores > 0, average="macro"),
                "balanced_accuracy": metrics.balanced_accuracy_score(truth, scores > 0),
                "auroc": metrics.roc_auc_score(truth, scores),
                "oracle_macro_f1": max(macro_f1(truth, scores > cut) for cut in [-np.inf, *scores]),
            }
        )


def test_crossfit_finds_no_skill_in_noise_where_the_oracle_does():
    fitted, oracle = [], []
    for seed in range(40):
        labels, logits, random = sample(40, gap=0, seed=seed)
        rows = Resamples.draw(labels, np.arange(40), random, draws=10)
        fitted.append(
            crossfit(labels, logits, halves(labels, rows.units, random, 5), rows)["balanced_accuracy"]
        )
        oracle.append(ranking(labels, logits, rows)["oracle_macro_f1"][0])
    # Copies of a row on both sides of a split would lift the resamples well above 0.5.
    assert np.mean(fitted) == pytest.approx(0.5, abs=0.025)
    assert np.mean(oracle) > 0.54


def test_the_grid_of_candidates_costs_little_even_for_a_rare_class():
    random = np.random.default_rng(0)
    labels = (np.arange(20_000) < 200).astype(np.int8)
    logits, rows = 5 + 3 * labels + random.normal(size=20_000), Resamples.actual(20_000)
    fitted = crossfit(labels, logits, halves(labels, rows.units, random, 5), rows)["macro_f1"][0]
    assert fitted == pytest.approx(ranking(labels, logits, rows)["oracle_macro_f1"][0], abs=0.02)


def test_a_perfect_model_gains_exactly_nothing():
    labels, logits, random = sample(40, gap=20, shift=-10)
    rows = Resamples.draw(labels, np.arange(40), random, draws=50)
    assert (crossfit(labels, logits, halves(labels, rows.units, random, 4), rows)["macro_f1"] == 1).all()


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 12)), min_size=4, max_size=60))
def test_draws_and_halves_keep_groups_whole_and_classes_present(pairs):
    labels, groups = np.array(pairs).T
    units, random = np.unique(groups, return_inverse=True)[1], np.random.default_rng(0)
    counts = Resamples.draw(labels, units, random, draws=30).counts
    assert (counts[0] == 1).all() and (counts.sum(axis=1) == units.max() + 1).all()
    assert all(set(labels[line[units] > 0]) == set(labels) for line in counts)
    for first in halves(labels, units, random, 3):
        assert not set(units[first]) & set(units[~first])


def test_halves_are_stratified_and_differ_between_repeats():
    labels, _, random = sample(100)
    first = halves(labels, np.arange(100), random, 20)
    assert set(first @ labels.astype(int)) == {12, 13}
    assert set(first @ (1 - labels.astype(int))) == {37, 38}
    assert len(np.unique(first, axis=0)) == 20


def test_a_class_inside_one_group_cannot_be_resampled():
    labels = np.array([1, 1, 0, 0])
    assert can_resample(labels, np.arange(4))
    assert not can_resample(labels, np.array([0, 0, 1, 2]))


scored_rows = st.lists(st.tuples(st.integers(0, 1), st.integers(-6, 6)), max_size=30).map(
    lambda rows: np.array([(0, 1), (1, 2), *rows]).T
)


@given(scored_rows, scored_rows)
def test_the_four_parts_sum_to_the_loss(source, target):
    parts = decompose(*source, *target)
    loss = macro_f1(source[0], source[1] > 0) - macro_f1(target[0], target[1] > 0)
    assert sum(astuple(parts)) == pytest.approx(loss, abs=1e-14)
    assert parts.source_threshold <= 0 <= parts.target_threshold


def test_each_kind_of_shift_lands_in_its_own_part():
    labels, logits, _ = sample(200, shift=-0.75)
    moved = decompose(labels, logits, labels, logits + 3)
    assert (moved.prior, moved.discrimination) == pytest.approx((0, 0)) and moved.target_threshold > 0.4
    copies = np.where(labels, 1, 6)
    rarer = decompose(labels, logits, np.repeat(labels, copies), np.repeat(logits, copies))
    assert rarer.discrimination == pytest.approx(0) and rarer.prior > 0.02


def test_compensation_divides_by_the_class_weights_and_renormalises():
    probability, weights = expit(1.3), {"positive": 1 / (2 * 0.2), "negative": 1 / (2 * 0.8)}
    positive, negative = probability / weights["positive"], (1 - probability) / weights["negative"]
    assert expit(compensate(np.array(1.3), 0.2)) == pytest.approx(positive / (positive + negative))
