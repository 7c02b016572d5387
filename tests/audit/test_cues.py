import math

import numpy as np
import pandas as pd
import pytest
from audited import corpus_of, marked, prose
from hypothesis import given
from hypothesis import strategies as st

from offdomain.audit.candidates import MIN_ROWS, find_candidates
from offdomain.audit.cues import mine_cues
from offdomain.audit.tokens import tokenize


def rows_of(corpus, training=0.7):
    rows = corpus.rows.assign(corpus=corpus.name, text=corpus.rows["raw_text"])
    return rows.assign(split=np.where(np.arange(len(rows)) < training * len(rows), "train", "test"))


def planted(cue):
    rows = rows_of(marked("news"))
    halves = zip(prose([8] * len(rows), seed=1), rows["text"], rows["label"], strict=True)
    return rows.assign(text=[f"{one} {cue} {two}" if label else f"{one} {two}" for one, two, label in halves])


@pytest.mark.parametrize(
    ("cue", "kind"),
    [
        ("SHOCKING", "word"),
        ("share this now", "phrase"),
        ("!", "punctuation"),
        ("[URL]", "word"),
        ("☠", "character"),
        ("सनसनीखेज", "word"),
        ("震惊", "phrase"),
        ("افواہ", "word"),
    ],
)
def test_a_planted_cue_comes_first_and_once(cue, kind):
    mined = mine_cues(planted(cue))
    (found,) = [found for found in mined.cues if found["share_in_positive"] == 1]
    assert (found["rank"], found["cue"], found["kind"], found["label"]) == (1, cue, kind, 1)
    assert found["effect"] == pytest.approx(math.pi)
    assert cue in found["example"]
    assert mined.skill.macro_f1 == 1


def test_an_invisible_cue_is_spelt_out():
    assert mine_cues(planted("\x9d")).cues[0]["cue"] == "<U+009D>"


def test_a_word_that_both_classes_use_is_a_cue_by_its_place():
    mined = mine_cues(rows_of(marked("news", positive="Says {}", negative="{} Says")))
    found = {(cue["kind"], cue["label"]) for cue in mined.cues if cue["cue"] == "Says"}
    assert found == {("opening", 1), ("ending", 0)}


def test_held_out_rows_have_no_say_in_the_cues():
    rows = rows_of(marked("news"), training=0.5)
    rows.loc[(rows["split"] == "test") & (rows["label"] == 1), "text"] += " LEAK"
    mined = mine_cues(rows)
    assert mined.cues == []
    assert not mined.skill.beats_chance


def test_a_cue_that_reverses_after_training_scores_nothing():
    rows = planted("SHOCKING")
    rows["label"] = rows["label"].where(rows["split"] == "train", 1 - rows["label"])
    assert mine_cues(rows).skill.macro_f1 == 0


def test_an_external_corpus_is_cross_fitted_with_its_groups_whole():
    rows = rows_of(marked("news", size=360), training=0)
    publishers = np.arange(len(rows)) % 12
    rows["text"] += [f" site{publisher}" for publisher in publishers]
    assert mine_cues(rows).skill.beats_chance
    assert not mine_cues(rows.assign(group=publishers.astype(str))).skill.beats_chance


def test_words_that_only_come_with_length_are_not_cues():
    labels = np.arange(1000) % 2
    mined = mine_cues(rows_of(corpus_of("news", prose(np.where(labels, 150, 50)), labels)))
    assert [cue["cue"] for cue in mined.cues if cue["share_in_positive"] > 0.5] == []


@given(st.lists(st.text("ab é!中", min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=30))
def test_counts_and_quotes_agree_with_a_plain_search(texts):
    tokens = tokenize(texts)
    spelt = pd.Series(tokens.spell(0, len(tokens.ids))).groupby(tokens.rows).agg(list).tolist()
    assert ["".join(words) for words in spelt] == [text.replace(" ", "") for text in texts]
    candidates = find_candidates(texts)
    for column, (kind, counts) in enumerate(
        zip(candidates.kinds, candidates.counts.toarray().T, strict=True)
    ):
        wanted = candidates.spell(column)
        for row, (text, words) in enumerate(zip(texts, spelt, strict=True)):
            places = {"opening": [0], "ending": [max(len(words) - len(wanted), 0)]}.get(
                kind, range(len(words))
            )
            found = sum(words[at : at + len(wanted)] == wanted for at in places)
            assert counts[row] == (text.count(wanted[0]) if kind == "character" else found)
            if counts[row]:
                assert text[slice(*candidates.quote(column, row, text))].replace(" ", "") == "".join(wanted)


def test_a_phrase_needs_enough_rows_and_never_spans_two():
    def phrases(texts):
        candidates = find_candidates(texts)
        return [candidates.spell(column) for column in np.flatnonzero(candidates.kinds == "phrase")]

    assert phrases(["a b"] * 2 * MIN_ROWS) == [["a", "b"]]
    assert phrases(["a b"] * (MIN_ROWS - 1)) == []
