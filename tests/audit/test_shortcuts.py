import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offdomain.audit.shortcuts import POOLED, may_hold_terms, shortcut_table
from offdomain.audit.skill import folds_of
from offdomain.text.cleaner import Cleaner


def shortcuts(**corpora):
    records = [(name, text, label) for name, rows in corpora.items() for text, label in rows]
    read = pd.DataFrame(records, columns=["corpus", "raw_text", "label"])
    read["text"] = read["raw_text"].map(Cleaner())
    return shortcut_table(read, list(corpora), Cleaner()).set_index(["corpus", "stage"])


def test_a_term_in_one_class_is_a_shortcut_until_it_is_cleaned_away():
    table = shortcuts(wire=[("Rain fell, REUTERS said", 0)] * 60 + [("Rain fell", 1)] * 30)
    before, after = table.loc["wire", "before"], table.loc["wire", "after"]
    assert (before.macro_f1, before.coverage, before.beats_chance) == (1, 2 / 3, True)
    assert (before.top_term, before.top_term_in_negative, before.top_term_in_positive) == ("reuters", 1, 0)
    # Always answering the larger class: F1 is 0.8 for it and 0 for the other.
    assert (after.macro_f1, after.coverage, after.beats_chance) == (pytest.approx(0.4), 0, False)


def test_opposite_shortcuts_cancel_when_pooled():
    table = shortcuts(a=[("Reuters said", 0), ("said", 1)] * 30, b=[("Reuters said", 1), ("said", 0)] * 30)
    assert table.xs("before", level="stage")["beats_chance"].to_dict() == {
        "a": True,
        "b": True,
        POOLED: False,
    }


def test_scores_are_held_out():
    terms = Cleaner().terms[:40]
    table = shortcuts(unique=[(f"so {term} said", n % 2) for n, term in enumerate(terms)])
    assert table.loc["unique", "before"].coverage == 1
    assert table.loc["unique", "before"].macro_f1 <= 0.5


@pytest.mark.parametrize("labels", [[0] * 10, [0] * 10 + [1] * 2])
def test_too_few_rows_of_a_class_leave_the_score_empty(labels):
    row = shortcuts(thin=[("Reuters said", label) for label in labels]).loc["thin", "before"]
    assert np.isnan(row.macro_f1)
    assert row.coverage == 1


def test_folds_are_stratified_and_keep_groups_whole():
    labels = np.arange(90) < 30
    assert pd.crosstab(folds_of(labels, np.arange(90)), labels).to_numpy().tolist() == [[20, 10]] * 3
    groups = np.arange(90) % 10
    assert pd.Series(folds_of(labels, groups)).groupby(groups).nunique().max() == 1


@pytest.mark.parametrize("added", [[], ["o'neil's café", "élan_x", "+plus"], ["ڈان"]])
@given(data=st.data())
def test_screening_passes_every_text_that_holds_a_term(added, data):
    cleaner = Cleaner.edited(add=added)
    term = data.draw(st.sampled_from(added or cleaner.terms))
    spelt = data.draw(st.sampled_from([str.upper, str.title, str]))(term).replace("'", "’")
    spelt = spelt.replace(" ", data.draw(st.sampled_from([" ", "\n ", "\u00a0"])))
    before, after = data.draw(st.tuples(*[st.sampled_from(["", "a ", " a", "(", "-", "据", "۔"])] * 2))
    text = before + spelt + after
    assert may_hold_terms(pd.Series([text]), cleaner.terms)[0] or not cleaner.terms_in(text)
