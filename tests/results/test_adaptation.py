from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_predictions import cell, fits_of, joined
from sklearn.metrics import f1_score

from offdomain.report.adaptation_section import verdicts
from offdomain.results.adaptation import _Folds
from offdomain.results.analyse import analyse
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import scenarios_of


@pytest.fixture(scope="module")
def evidence():
    predictions = joined(
        cell("a", "a", prior=0.3),
        cell("a", "displaced", n=600, prior=0.3, shift=3),
        cell("a", "rare", n=600, prior=0.05, gap=2, wobble=0).eval("logit = 2 * logit"),
        cell("a", "alike", n=1500),
        cell("a", "unranked", n=4000, gap=0, shift=3),
        cell("a", "small", n=60, gap=2),
    )
    validation = cell("a", "validation", n=2000, prior=0.3, gap=2, wobble=0).drop(columns="target")
    return Evidence(predictions, fits=fits_of(predictions), validation=validation)


@pytest.fixture(scope="module")
def results(evidence):
    return analyse(evidence)


@pytest.fixture(scope="module")
def rules(results):
    return results.tables["adaptation"].set_index(["target", "rule", "labels"]).sort_index()


def test_zero_shot_rules_agree_with_the_other_tables(results, rules):
    compensation = results.tables["compensation"].set_index("target").drop("a")
    for target, row in compensation.iterrows():
        assert rules.loc[(target, "untouched", 0), "macro_f1"] == pytest.approx(row["macro_f1"])
        assert rules.loc[(target, "compensation", 0), "macro_f1"] == pytest.approx(
            row["compensated_macro_f1"]
        )
    assert set(rules[rules["kind"] == "zero-shot"].index.get_level_values("rule")) == {
        "untouched",
        "compensation",
    }


def test_each_rule_mends_the_shift_that_it_assumes(rules):
    displaced, rare = rules.loc["displaced"], rules.loc["rare"]
    for rule in [("source_prior_quantile", 0), ("labels", 50), ("labels", 200)]:
        assert displaced.loc[rule, "gain"] > 0.9 * displaced.loc[rule, "crossfit_gain"] > 0.4
    assert displaced.loc[("em", 0), "gain"] <= 0 and displaced.loc[("bbse", 0), "gain"] <= 0
    assert min(rare.loc[("em", 0), "gain"], rare.loc[("bbse", 0), "gain"]) > 0.03
    assert rare.loc[("source_prior_quantile", 0), "gain"] < 0
    assert rules.loc[("alike", "labels", 50), "gain"] > -0.005
    assert (rules["gain_low"] <= rules["gain"] + 1e-9).all() and (
        rules["gain"] <= rules["gain_high"] + 1e-9
    ).all()


def test_a_threshold_is_scored_on_the_rows_outside_its_pool_as_scikit_learn_does():
    predictions = cell("a", "b", n=80, shift=1).assign(group=lambda frame: (frame.index // 2).astype(str))
    (scenario,) = scenarios_of(predictions, Evidence(predictions))
    folds, logits = _Folds(scenario), scenario.models["m"].logits[0]
    thresholds = np.random.default_rng(0).choice(logits, (len(folds.pools), 2))
    expected = []
    for pool, cuts in zip(folds.pools, thresholds, strict=True):
        scored = ~np.isin(scenario.units, scenario.units[pool])
        assert scored.sum() + len(pool) == 80
        before, *after = (
            f1_score(scenario.labels[scored], logits[scored] > cut, average="macro") for cut in (0, *cuts)
        )
        expected.append(np.array(after) - before)
    assert folds.gains(logits, thresholds)[:, 0] == pytest.approx(np.mean(expected, axis=0))


def test_a_small_target_gets_only_the_label_counts_that_fit(results, rules):
    assert list(rules.loc["small", "labels"].index) == [20]
    assert any("too small" in reason and "a → small" in reason for reason in results.left_out)


def test_a_file_of_predictions_gets_the_rules_that_need_no_training_prior(evidence, rules):
    kept = evidence.predictions[evidence.predictions["target"].isin(["a", "displaced"])]
    alone = analyse(replace(evidence, predictions=kept, fits=None, validation=None)).tables["adaptation"]
    assert set(alone["rule"]) == {"untouched", "source_prior_quantile", "labels"}
    alone = alone.set_index(["rule", "labels"])["macro_f1"]
    pd.testing.assert_series_equal(alone, rules.loc["displaced", "macro_f1"].loc[alone.index])


def test_the_report_says_when_no_threshold_can_help(results):
    said = {callout.subject: callout.tag for callout in verdicts(results.tables["adaptation"])}
    assert said["a → displaced"] == "a threshold helps"
    assert said["a → alike"] == said["a → unranked"] == "no threshold can help"
    assert said["a → small"] == "cannot tell"


def test_one_models_reversed_ranking_does_not_hide_that_a_threshold_helps_another():
    predictions = joined(cell("a", "b", "good", shift=3), cell("a", "b", "reversed", gap=-3, shift=3))
    said = verdicts(analyse(Evidence(predictions)).tables["adaptation"])
    assert [(one.tag, "good:" in one.text) for one in said] == [
        ("a threshold helps", True),
        ("no threshold can help", False),
    ]
