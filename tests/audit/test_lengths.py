import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from offdomain.audit.lengths import TokenWindow, length_bins, length_gaps, length_summary, length_table
from offdomain.audit.tokens import count_words, first_words


def rows_of(words, labels, split="train"):
    texts = [" ".join(["ab"] * count) for count in words]
    return pd.DataFrame({"corpus": "news", "text": texts, "words": words, "label": labels, "split": split})


def test_words_are_counted_in_scripts_without_spaces():
    assert count_words(["one", "two words", "یہ خبر ہے", "今天下雨"]).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "words"),
    [("今天 下雨", 4), ("今 天 下 雨", 4), ("用iPhone拍照", 4), ("see 北京 now", 4), ("ที่นี่", 2)],
)
def test_spaces_and_vowel_signs_add_no_words_and_a_cut_counts_alike(text, words):
    assert count_words(["two words", text]).tolist() == [2, words]
    assert first_words(text, words) == text != first_words(text, words - 1)


@pytest.mark.parametrize("longer", [0, 1])
def test_the_auroc_does_not_depend_on_which_class_is_longer(longer):
    labels = np.arange(600) % 2
    words = np.random.default_rng(0).poisson(np.where(labels == longer, 34, 30))
    summary = length_summary(rows_of(words, labels), None)
    assert summary["length_auroc"] == pytest.approx(roc_auc_score(labels == longer, words))
    assert summary["longer_is_positive_auroc"] == pytest.approx(roc_auc_score(labels, words))
    assert summary["length_beats_chance"]


def test_a_class_that_is_both_shortest_and_longest_is_found():
    summary = length_summary(rows_of([5, 30, 200, 31] * 100, [1, 0] * 200), None)
    assert summary["longer_is_positive_auroc"] == 0.5
    assert (summary["length_auroc"], summary["length_beats_chance"]) == (1, True)


def test_equal_lengths_say_nothing():
    summary = length_summary(rows_of([7] * 200, [0, 1] * 100), None)
    assert (summary["length_auroc"], summary["length_beats_chance"]) == (0.5, False)


@pytest.mark.parametrize(("split", "share"), [(["train", "train", "test", "test"], 0.5), ("test", 0.75)])
def test_truncation_is_measured_on_training_rows_where_there_are_any(split, share):
    window = TokenWindow("spaces", 4, lambda texts: count_words(texts) > 4)
    assert length_summary(rows_of([4, 5, 9, 9], [0, 1, 0, 1], split), window)["truncated_share"] == share


def test_statistics_and_bins_are_per_class():
    rows = rows_of([1, 3, 10, 1000], [0, 0, 1, 1])
    assert length_table(rows)[["label", "mean_words", "mean_characters"]].to_numpy().tolist() == [
        [0, 2, 5],
        [1, 505, 1514],
    ]
    used = length_bins(rows).query("share > 0")
    assert used[["words_from", "share"]].to_numpy().tolist() == [[1, 0.5], [3, 0.5], [10, 0.5], [1000, 0.5]]


def test_the_widest_gap_comes_first():
    corpora = pd.DataFrame({"corpus": list("abcd"), "median_words": [40, 10, 100, np.nan]})
    assert length_gaps(corpora).to_numpy().tolist() == [["c", "b", 10], ["a", "b", 4], ["c", "a", 2.5]]
