import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import euclidean_distances
from threadpoolctl import threadpool_limits

from offdomain import OffdomainError
from offdomain.grid.rowsets import RowSet
from offdomain.probes.controls import control_for, neutral_words
from offdomain.probes.cues import mined_cues
from offdomain.probes.intervals import Sample
from offdomain.probes.representations import domain_auroc, mmd_test
from offdomain.probes.table import PROBES
from offdomain.spec.load import check_spec
from offdomain.spec.probes import Probes
from offdomain.spreadsheet import write_csv


def probes_of(given):
    corpora = {"a": {"path": "a.csv", "text": "text", "label": "label", "positive": "fake"}}
    return check_spec({"corpora": corpora, "probes": given}, "study.yaml").probes


@pytest.mark.parametrize(
    "given", ["chunking", ["chunking"], {"chunking": None}, [{"chunking": {"rows": 300}}]]
)
def test_every_way_to_name_a_probe_asks_for_it(given):
    assert [(name, options.rows) for name, options in probes_of(given).asked()] == [("chunking", 300)]


def test_no_probe_runs_unasked_and_each_can_be_asked():
    assert list(probes_of(None).asked()) == []
    assert list(Probes.model_fields) == list(PROBES)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["counterfactual"], 'Did you mean "counterfactuals"'),
        (["chunking", "chunking"], "listed twice"),
        ({"chunking": {"row": 5}}, 'probes.chunking: unknown key "row"'),
        ({"counterfactuals": {"cues": {"dateline": "x"}}}, "built-in cue"),
        ({"counterfactuals": {"cues": {"mine": " "}}}, "cues.mine.text"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(OffdomainError, match=message):
        probes_of(given)


def test_mined_cues_come_back_as_they_stand_in_the_text(tmp_path):
    cues = ["@", "'-", "NA", "<U+200B>", "007", "weak"]
    kinds = ["character"] * 4 + ["ending", "word"]
    table = pd.DataFrame({"corpus": "a", "cue": cues, "kind": kinds, "label": [1, 0] * 3})
    write_csv(table.assign(example=[f"x {cue}" for cue in cues]), tmp_path / "cues.csv")
    found = list(mined_cues(tmp_path / "cues.csv", "a+b", 5).values())
    assert [cue.text for cue in found] == ["@", "'-", "NA", "\u200b", "007"]
    assert [(cue.toward, cue.place) for cue in found[-2:]] == [("negative", "start"), ("positive", "end")]
    assert mined_cues(tmp_path / "cues.csv", "b", 5) == {}


def test_neutral_words_are_even_between_the_classes_in_any_script():
    rows = pd.DataFrame({"text": ["Name جھوٹ اور .", "Name خبر اور ."] * 9, "label": [1, 0] * 9})
    assert neutral_words(RowSet("", "", rows)) == ["اور"]


def test_a_control_meets_the_cues_length_even_with_long_words():
    def letters(text):
        return len(text.replace(" ", ""))

    assert control_for("1234567", ["abc", "longest"], letters) == "abc abc a"


def test_copies_of_rows_in_one_group_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=40)
    alone = Sample(pd.DataFrame({"label": [0] * 40, "group": ""}))
    copied = Sample(pd.DataFrame({"label": 0, "group": np.repeat(np.arange(40), 5).astype(str)}))
    assert copied.mean(values.repeat(5)) == pytest.approx(alone.mean(values))
    assert copied.share(values.repeat(5) > 0) == pytest.approx(alone.share(values > 0))
    low, high = alone.mean(values)[1:]
    assert (high - low) / 2 == pytest.approx(2.023 * values.std(ddof=1) / 40**0.5, rel=0.1)


def test_mmd_is_the_unbiased_estimate():
    states, is_target = np.random.default_rng(0).normal(size=(25, 4)), np.arange(25) < 10
    squares = euclidean_distances(states, squared=True)
    kernel = np.exp(-squares / np.median(squares[np.triu_indices(25, 1)]))
    np.fill_diagonal(kernel, np.nan)
    expected = np.nanmean(kernel[:10, :10]) + np.nanmean(kernel[10:, 10:]) - 2 * kernel[:10, 10:].mean()
    assert mmd_test(states, is_target)[0] == pytest.approx(expected)


@threadpool_limits.wrap(1)
def test_domains_are_told_apart_only_when_they_differ():
    random, is_target = np.random.default_rng(0), np.arange(60) < 20
    false_alarms = [mmd_test(random.normal(size=(60, 8)), is_target)[1] <= 0.05 for _ in range(200)]
    assert 0.015 <= np.mean(false_alarms) <= 0.09
    wide = random.normal(size=(60, 200))
    assert domain_auroc(wide, is_target) < 0.7
    assert domain_auroc(wide + is_target[:, None], is_target) > 0.99
    assert mmd_test(wide + is_target[:, None], is_target)[1] == 0.001
    assert mmd_test(np.ones((60, 8)), is_target) == (0, 1)
