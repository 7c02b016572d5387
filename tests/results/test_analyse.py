from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_predictions import cell, fits_of, joined, small_study
from scipy import stats
from sklearn.metrics import f1_score

from offdomain.analysis.scores import CERTAIN
from offdomain.errors import OffdomainError
from offdomain.results.analyse import analyse
from offdomain.results.evidence import Evidence


@pytest.fixture(scope="module")
def study():
    return small_study()


@pytest.fixture(scope="module")
def tables(study):
    return analyse(study).tables


def one(frame, **where):
    rows = frame[(frame[list(where)] == pd.Series(where)).all(axis=1)]
    assert len(rows) == 1
    return rows.iloc[0]


def macro_f1_by_seed(predictions, source, target, model, ablation="base"):
    rows = predictions.query(
        "source == @source and target == @target and model == @model and ablation == @ablation"
    )
    return np.array(
        [f1_score(fit["label"], fit["logit"] > 0, average="macro") for _, fit in rows.groupby("seed")]
    )


def said(results, *words):
    return any(all(word in reason for word in words) for reason in results.left_out)


def test_summary_and_degradation_follow_from_scikit_learn_scores(study, tables):
    home, away = (macro_f1_by_seed(study.predictions, "politics", t, "bert") for t in ("politics", "gossip"))
    where = {"source": "politics", "target": "gossip", "model": "bert", "ablation": "base"}
    row = one(tables["summary"], **where)
    assert (row["seeds"], row["in_domain"], row["n"]) == (3, False, 150)
    assert (row["macro_f1_mean"], row["macro_f1_sd"]) == pytest.approx((away.mean(), away.std(ddof=1)))
    assert (row["majority_macro_f1"], row["coin_macro_f1"]) == pytest.approx((4 / 9, 0.5))
    row = one(tables["degradation"], **where)
    assert (row["drop_mean"], row["retention_mean"]) == pytest.approx(
        ((home - away).mean(), (away / home).mean())
    )
    assert one(tables["scores"], **where, seed=2)["macro_f1"] == pytest.approx(away[1])


def test_thresholds_average_the_encoders_and_the_parts_sum_to_their_loss(study, tables):
    where = {"source": "politics", "target": "gossip", "ablation": "base"}
    row, parts = one(tables["thresholds"], **where), one(tables["decomposition"], **where)
    home, away = (
        np.mean([macro_f1_by_seed(study.predictions, "politics", target, m) for m in ("bert", "roberta")])
        for target in ("politics", "gossip")
    )
    assert row["fits"] == 6 and row["loss"] == pytest.approx(home - away)
    assert parts[["source_threshold", "prior", "discrimination", "target_threshold"]].sum() == pytest.approx(
        row["loss"]
    )
    assert 0.5 < row["gain_low"] < row["crossfit_gain"] < min(row["gain_high"], row["oracle_gain"])
    assert row["share"] == pytest.approx(row["crossfit_gain"] / row["loss"])
    assert one(tables["threshold_tests"], **where, quantity="Macro-F1 gain")["p"] == 1 / 2**6


def test_a_deterministic_baseline_is_one_replicate_without_a_deviation(tables):
    rows = tables["summary"].query("model == 'tfidf-logistic'")
    assert (rows["seeds"] == 1).all() and rows["deterministic"].all() and rows["macro_f1_sd"].isna().all()
    assert (
        dict(zip(tables["mean_ranks"]["model"], tables["mean_ranks"]["blocks"], strict=True))[
            "tfidf-logistic"
        ]
        == 4
    )


def test_no_skill_rows_stand_beside_the_models_but_not_in_scores(tables):
    assert set(tables["scores"]["model"]) == {"bert", "roberta", "tfidf-logistic"}
    for name in ("in_domain", "transfer", "whole_target"):
        assert tables[name].query("no_skill")["model"].tolist() == ["majority", "biased coin"] * 2


def test_whole_targets_have_all_rows_and_never_a_corpus_of_the_source(tables):
    assert one(tables["whole_target"], target="gossip", model="bert")["n"] == 300
    predictions = joined(cell("a+b", "a+b", n=20), cell("a+b", "a", n=20))
    seen = predictions.assign(id="train-" + predictions["id"])
    assert "whole_target" not in analyse(Evidence(predictions, other_target_rows=seen)).tables


def test_an_ablation_is_paired_on_shared_seeds_and_enters_no_ranking(study, tables):
    base, ablated = (
        macro_f1_by_seed(study.predictions, "politics", "gossip", "bert", a) for a in ("base", "unweighted")
    )
    row = one(tables["ablations"], target="gossip")
    assert (row["pairs"], row["verdict"]) == (2, "higher")
    assert row["difference"] == pytest.approx((ablated - base[:2]).mean())
    assert row["predicted_positive_share_change"] < -0.3
    assert one(tables["ablations"], target="politics")[["difference", "p"]].tolist() == [0, 1]
    assert (len(tables["comparisons"]), set(tables["wilcoxon"]["blocks"])) == (12, {4, 12})


def test_compensation_follows_the_training_prior_and_over_prediction(study, tables):
    moved = study.predictions.assign(logit=study.predictions["logit"] + np.log(0.3 / 0.7))
    row = one(tables["compensation"], source="politics", target="gossip", model="bert")
    assert row["compensated_macro_f1"] == pytest.approx(
        macro_f1_by_seed(moved, "politics", "gossip", "bert").mean()
    )
    assert one(tables["compensation_strata"], over_prediction="all")["spearman"] > 0.5


def test_calibration_ratios_are_of_the_summarys_means(tables):
    home, away = (
        one(tables["calibration"], source="politics", target=t, model="bert") for t in ("politics", "gossip")
    )
    row = one(tables["calibration_ratios"], source="politics", model="bert", measure="ece")
    assert 1 < row["ratio_low"] < row["ratio"] == pytest.approx(away["ece_mean"] / home["ece_mean"])
    assert one(tables["model_calibration_ratios"], model="bert", measure="brier")["directions"] == 2


def test_shift_tables_find_what_was_planted(tables):
    where = {"source": "politics", "model": "bert"}
    row = one(tables["score_shift"], **where, true_class="negative")
    assert row["target_logit"] - row["source_logit"] == pytest.approx(3, abs=0.4) and row["ks"] > 0.8
    row = one(tables["label_shift"], **where)
    assert row["control_bbse_error"] < 0.05 and min(row["bbse_error"], row["em_error"]) > 0.5
    assert (tables["domain_classifiers"]["auroc"] > 0.99).all()
    assert set(tables["associations"]["term"]) == {"shocking", "said"}


def test_results_do_not_depend_on_row_order_or_categories(study, tables):
    def scrambled(frame):
        names = frame.columns.intersection(["source", "target", "model", "ablation", "id", "corpus"])
        return frame.sample(frac=1, random_state=0).astype(dict.fromkeys(names, "category"))

    parts = ("predictions", "other_target_rows", "fits", "validation", "rows")
    again = analyse(replace(study, **{part: scrambled(getattr(study, part)) for part in parts})).tables
    assert again.keys() == tables.keys()
    for name, table in tables.items():
        pd.testing.assert_frame_equal(again[name], table, check_exact=True)


@pytest.mark.parametrize(
    ("diagnosis", "home", "target"),
    [
        ("holds", {"n": 600}, {"n": 600}),
        ("cannot tell", {"n": 30}, {"n": 30}),
        ("threshold misplaced", {}, {"shift": 2.5}),
        ("threshold misplaced", {}, {"shift": -9}),
        ("ranking lost", {}, {"gap": 1}),
        ("collapsed to one class", {}, {"gap": 0, "shift": 9}),
        ("labels probably reversed", {}, {"gap": -3}),
        ("no better than chance", {}, {"gap": 0}),
        ("no better than chance", {}, {"gap": 0.1, "shift": 1.2, "n": 12_000}),
        (
            "class balance changed",
            {"n": 2000, "gap": 1.5},
            {"n": 4000, "gap": 1.5, "prior": 0.02, "shift": -1.4},
        ),
        ("one-class target", {}, {"prior": 0}),
        ("mixed causes", {"n": 3000, "gap": 2}, {"n": 6000, "gap": 1.7, "prior": 0.05, "shift": -0.45}),
        ("cannot tell", {"n": 4, "gap": 9}, {"n": 4, "gap": 9}),
        ("cannot tell", {"n": 4, "gap": 9}, {"n": 4, "gap": -9}),
        ("cannot tell", {"n": 12, "gap": 9}, {"n": 12, "gap": 9}),
        ("cannot tell", {"n": 4, "gap": 9}, {"gap": 9}),
    ],
)
def test_a_planted_fault_gets_its_diagnosis(diagnosis, home, target):
    found = analyse(Evidence(joined(cell("a", "a", **home), cell("a", "b", **target)))).tables
    row, scores = found["diagnoses"].iloc[0], one(found["scores"], target="b")
    assert row["diagnosis"] == diagnosis
    number = f"{scores['error_rate']:.1%}" if diagnosis == "one-class target" else f"{scores['macro_f1']:.2f}"
    assert number in row["sentence"] and "nan" not in row["sentence"]
    if diagnosis in ("holds", "cannot tell", "one-class target"):
        assert found["thresholds"]["share"].isna().all()


def test_a_model_that_departs_from_the_diagnosis_is_named():
    frames = [
        cell("a", t, m, n=100, gap=-3 if (m, t) == ("lstm", "b") else 3)
        for m in ("bert", "lstm")
        for t in "ab"
    ]
    assert (
        "lstm (labels probably reversed)"
        in analyse(Evidence(joined(*frames))).tables["diagnoses"]["sentence"][0]
    )


def test_members_of_a_pool_are_in_domain_and_not_ranked_twice():
    frames = [cell("a+b", t, m, n=40) for m in "xyz" for t in ("a+b", "a", "b", "c")]
    found = analyse(Evidence(joined(*frames))).tables
    assert found["thresholds"]["target"].tolist() == ["c"]
    assert found["friedman"]["blocks"].tolist() == [2]


def test_friedman_and_wilcoxon_equal_scipy_on_scenario_by_seed_blocks():
    gaps = {"x": 1, "y": 2, "z": 4}
    predictions = joined(
        *(cell(s, s, m, n=200, seeds=range(5), gap=gap) for m, gap in gaps.items() for s in "ab")
    )
    found = analyse(Evidence(predictions)).tables
    columns = [np.concatenate([macro_f1_by_seed(predictions, s, s, m) for s in "ab"]) for m in gaps]
    assert found["friedman"].loc[0, ["chi_squared", "p"]].tolist() == pytest.approx(
        list(stats.friedmanchisquare(*columns))
    )
    assert found["mean_ranks"]["model"].tolist() == ["z", "y", "x"]
    row = one(found["wilcoxon"], model_a="x", model_b="z")
    assert (row["p"], row["p_holm"], row["rank_biserial"], row["significant"]) == (
        2 / 2**10,
        6 / 2**10,
        -1,
        True,
    )
    assert one(found["comparisons"], source="a", model_a="x", model_b="z")["verdict"] == "z is better"


def test_a_ranking_that_reverses_with_direction_is_shown():
    gaps = {("a", "b", "x"): 4, ("a", "b", "y"): 1, ("b", "a", "x"): 1, ("b", "a", "y"): 4}
    results = analyse(Evidence(joined(*(cell(*key, gap=gap, n=200) for key, gap in gaps.items()))))
    row = results.tables["reversals"].iloc[0]
    assert row["difference"] > 0 > row["difference_back"] and row["certain"]
    assert (
        said(results, "in-domain rows", "a → b; b → a") and results.tables["thresholds"]["loss"].isna().all()
    )


def test_a_diverged_fit_is_shown_and_its_comparisons_refused_by_name():
    planned = joined(*(cell("a", t, m, n=40, seeds=(1, 2, 3)) for m in "wxyz" for t in "ab"))
    fits = fits_of(planned)
    fits.loc[fits.eval("model == 'w' or (model == 'z' and seed == 2)"), "outcome"] = "diverged"
    fits.loc[fits.eval("model == 'x' and seed == 1"), "outcome"] = "collapsed"
    results = analyse(Evidence(planned.query("model != 'w' and not (model == 'z' and seed == 2)"), fits=fits))
    rows = results.tables["summary"].query("target == 'b'")
    assert rows[["seeds", "collapsed", "diverged"]].to_numpy().tolist() == [
        [0, 0, 3],
        [3, 1, 0],
        [3, 0, 0],
        [2, 0, 1],
    ]
    assert "friedman" not in results.tables and said(results, "Friedman", "z, a → b, seed 2")
    assert set(results.tables["comparisons"]["model_b"]) == {"y"}
    assert len(results.tables["diagnoses"]) == 1


def test_unlike_seeds_can_be_bootstrapped_but_not_blocked():
    results = analyse(Evidence(joined(cell("a", "a", "x", seeds=(1, 2)), cell("a", "a", "y", seeds=(3, 4)))))
    assert len(results.tables["comparisons"]) == 1 and said(results, "Friedman", "x, a → a, seed 3, 4")


def test_copies_within_a_group_do_not_narrow_an_interval():
    few = joined(cell("a", "a", n=40), cell("a", "b", n=40, gap=1))
    copies = joined(*(few.assign(group=few["id"], id=few["id"] + f"-{copy}") for copy in range(9)))
    rows = copies[["id", "group", "label"]].assign(corpus=copies["target"], text="word")
    plain = copies.drop(columns="group")

    def width(evidence):
        return analyse(evidence).tables["thresholds"].eval("loss_high - loss_low")[0]

    assert width(Evidence(copies)) == width(Evidence(plain, rows=rows)) == pytest.approx(width(Evidence(few)))
    assert width(Evidence(plain)) < width(Evidence(few)) / 2


def test_verdicts_get_decisions_and_a_diagnosis_but_no_thresholds():
    predictions = joined(cell("a", "a"), cell("a", "b", gap=-3))
    results = analyse(Evidence(predictions.assign(logit=np.sign(predictions["logit"]) * CERTAIN)))
    row = results.tables["thresholds"].iloc[0]
    assert row["loss"] > 0.8 and np.isnan(row["crossfit_gain"]) and "calibration" not in results.tables
    assert results.tables["diagnoses"]["diagnosis"][0] == "labels probably reversed" and said(
        results, "only verdicts"
    )


def test_a_lone_positive_row_gives_scores_without_intervals():
    results = analyse(Evidence(joined(cell("a", "a", n=40), cell("a", "b", n=10, prior=0.1))))
    row = results.tables["thresholds"].iloc[0]
    assert row[["loss_low", "crossfit_gain", "share"]].isna().all() and np.isfinite(row["loss"])
    assert said(results, "two rows", "a → b") and said(results, "texts") and said(results, "training priors")


def test_fits_on_different_rows_are_refused():
    with pytest.raises(OffdomainError, match="a → a: m, seed 1"):
        analyse(Evidence(cell("a", "a", seeds=(1, 2)).iloc[1:]))


def test_one_saturated_fit_counts_and_leaves_its_model_a_scorer():
    predictions = joined(*(cell("a", t, m, n=60, seeds=(1, 2)) for m in "xy" for t in "ab"))
    predictions.loc[predictions.eval("model == 'y' and seed == 2 and target == 'b'"), "logit"] = CERTAIN
    results = analyse(Evidence(predictions))
    found = results.tables
    assert one(found["scores"], model="y", seed=2, target="b")["auroc"] == 0.5
    row = found["thresholds"].iloc[0]
    assert (row["models"], row["fits"]) == ("x, y", 4)
    assert row["auroc"] == pytest.approx(found["scores"].query("target == 'b'")["auroc"].mean())
    assert found["diagnoses"]["diagnosis"][0] != "holds" and not said(results, "only verdicts")


def test_plus_and_minus_one_are_verdicts_even_where_a_target_gets_only_one_of_them():
    predictions = joined(cell("a", "a", n=40), cell("a", "b", n=40, shift=-20))
    results = analyse(Evidence(predictions.assign(logit=np.sign(predictions["logit"]))))
    assert results.tables["scores"][["auroc", "ece"]].isna().all(axis=None) and said(results, "only verdicts")


def test_a_baseline_never_speaks_for_encoders_that_lack_in_domain_rows():
    frames = [cell("a", "b", "bert", n=40), *(cell("a", t, "tfidf-logistic", n=40, gap=1) for t in "ab")]
    found = analyse(Evidence(joined(*frames))).tables
    row = found["thresholds"].iloc[0]
    assert row["models"] == "bert" and np.isnan(row["loss"])
    assert row["macro_f1"] == pytest.approx(one(found["scores"], model="bert")["macro_f1"])


@pytest.mark.parametrize(("home", "away"), [((1, 2), (3, 4)), ((1,), (2,))])
def test_auroc_loss_is_tested_only_on_paired_fits(home, away):
    found = analyse(Evidence(joined(cell("a", "a", n=30, seeds=home), cell("a", "b", n=30, seeds=away))))
    quantities = set(found.tables["threshold_tests"]["quantity"])
    assert quantities == {"Macro-F1 gain", "balanced accuracy gain", "AUROC above 0.5"}


def test_a_pool_scored_only_on_its_members_gets_the_loss_of_the_joined_rows():
    given = joined(
        *(cell("a+b", t, n=40, gap=gap, seeds=(1, 2)) for t, gap in zip("abc", (4, 2, 1), strict=True))
    )
    spelt_out = joined(given, given.query("target != 'c'").assign(target="a+b"))
    expected = analyse(Evidence(spelt_out)).tables["thresholds"]
    pd.testing.assert_frame_equal(analyse(Evidence(given)).tables["thresholds"], expected)
    same_ids = analyse(Evidence(given.assign(id=given["id"].str[2:]))).tables["thresholds"]
    assert same_ids["loss"][0] == pytest.approx(expected["loss"][0])
    assert analyse(Evidence(given.query("target != 'b'"))).tables["thresholds"]["loss"].isna().all()


def test_a_model_under_a_source_of_its_own_leaves_the_rank_tests_as_they_were():
    grid = joined(*(cell("a", t, m, n=30, seeds=(1, 2)) for m in "xyz" for t in "ab"))
    results = analyse(Evidence(joined(grid, cell("none", "b", "llm", n=30))))
    pd.testing.assert_frame_equal(results.tables["wilcoxon"], analyse(Evidence(grid)).tables["wilcoxon"])
    assert said(results, "share no model", ": none.") and not said(results, "missing cell")
