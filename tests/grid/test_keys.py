from dataclasses import fields, replace

import pytest

from offdomain.grid.keys import fit_key, scoring_key
from offdomain.models.protocol import Model, Settings
from offdomain.spec.budget import Budget
from offdomain.spec.schema import Ablation, StudySpec

ENCODER = Model("a/b", "encoder", "a/b", "0123abc", 1000, 512)
BASELINE = Model("tfidf-logistic", "tfidf-logistic", "", "", 0, None)
SETTINGS = Settings(2e-5, 128, 16, 3, 2, 0.1, 0.01, True, "float32")


def key(model=ENCODER, settings=SETTINGS, seed=42, training="t", validation="v"):
    return fit_key(model, settings, seed, training, validation)


def test_keys_are_pinned():
    """Users' stores are addressed by these: a change here orphans every stored fit."""
    assert key() == "999ff25edc99945cb7b6fce0"
    assert key(BASELINE) == "2077f4de46c1da864140a903"
    assert scoring_key("encoder", SETTINGS, "w", "r") == "cb05c29950ab10b446d08d0e"


def test_every_setting_is_classed_as_in_the_key_or_out_of_it():
    through_the_rows = {"corpora", "splits", "sample", "cleaning", "text", "max_words", "length_matched"}
    through_the_rows |= {"opinion_filter", "opinions"}
    directly = {"budget", "models", "seeds"}
    left_out = {"version", "train", "sources", "ablations", "classes", "whole_targets", "probes"}
    assert {*StudySpec.model_fields, *Ablation.model_fields} == through_the_rows | directly | left_out
    assert set(Budget.model_fields) == {field.name for field in fields(Settings)}


@pytest.mark.parametrize("name", Budget.model_fields)
def test_a_budget_setting_changes_the_keys_of_the_families_that_use_it(name):
    other = {"precision": "bfloat16", "class_weights": False}.get(name, 7)
    changed = replace(SETTINGS, **{name: other})
    assert key(settings=changed) != key()
    assert (key(BASELINE, changed) != key(BASELINE)) == (name == "class_weights")


def test_content_changes_a_key_and_names_do_not():
    changed = [key(seed=1), key(training="x"), key(validation="x"), key(replace(ENCODER, revision="x"))]
    assert len({key(), *changed}) == 5
    assert key(replace(ENCODER, name="moved", location="/elsewhere")) == key()
