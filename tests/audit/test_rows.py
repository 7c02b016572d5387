import random
from dataclasses import replace
from itertools import combinations

import pandas as pd
import pytest
from generated_texts import edited, jaccard, prose
from hypothesis import given, settings
from hypothesis import strategies as st

from offdomain.audit.digests import rows_digest
from offdomain.audit.rows import prepare_rows
from offdomain.corpora.corpus import Corpus
from offdomain.corpora.read import read_corpus
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec
from offdomain.text.cleaner import Cleaner

PAGE = prose("page", 120)


def row(text, label, split="", group=""):
    return {"raw_text": text, "label": label, "split": split, "group": group}


def filler(count, seed="filler", split=""):
    return [row(prose(f"{seed}{n}", 20), n % 2, split) for n in range(count)]


def corpus(name, rows, unlabelled=()):
    table = pd.DataFrame(rows, columns=["raw_text", "label", "split", "group"]).astype({"label": "int8"})
    table["id"] = [f"{name}:{n + 1}" for n in range(len(rows))]
    return Corpus(name, table.assign(by=""), pd.DataFrame(unlabelled, columns=["id", "reason"]), {})


def prepare(*corpora, sources=None):
    names = [corpus.name for corpus in corpora] if sources is None else sources
    return prepare_rows(corpora, Cleaner(), (0.7, 0.15, 0.15), names)


def drops(prepared):
    return prepared.dropped[["id", "reason", "kept_id"]].fillna("").to_numpy().tolist()


def split_of_text(prepared):
    return dict(zip(prepared.rows["raw_text"], prepared.rows["split"], strict=True))


def test_each_dropped_row_has_its_reason():
    rows = [
        row(PAGE, 1),
        row(f"<p>{PAGE}</p>", 1),
        row(" ", 0),
        row("Watch:", 1),
        row("cat", 0),
        row("dog", 0),
    ]
    rows += [row("Both ways", 0), row("Both  ways", 1), row("Both ways", 0), row("cat", 0)]
    prepared = prepare(corpus("a", rows, [("a:11", "no_label")]), sources=[])
    first, *others = drops(prepared)
    assert first in (["a:1", "exact_duplicate", "a:2"], ["a:2", "exact_duplicate", "a:1"])
    assert [other[:2] for other in others] == [
        ["a:3", "empty"],
        ["a:4", "junk"],
        *([f"a:{n}", "conflicting_labels"] for n in (7, 8, 9)),
        ["a:10", "exact_duplicate"],
        ["a:11", "no_label"],
    ]
    assert others[2][2] == others[4][2] == "a:8"
    assert others[3][2] in ("a:7", "a:9")
    assert list(prepared.rows["text"]) == [PAGE, "cat", "dog"]
    assert set(prepared.rows["split"]) == {"test"}
    assert len(prepared.read) == 10


def test_the_earlier_corpus_keeps_its_row_whatever_the_label():
    near = edited(PAGE)
    prepared = prepare(
        corpus("a", [row(PAGE, 1)]), corpus("b", [row(PAGE, 1), row(near, 0), row(near, 0)]), sources=[]
    )
    assert drops(prepared) == [
        ["b:1", "exact_duplicate", "a:1"],
        ["b:2", "near_duplicate", "a:1"],
        ["b:3", "near_duplicate", "a:1"],
    ]
    assert list(prepared.dropped["similarity"]) == [1, jaccard(PAGE, near), jaccard(PAGE, near)]
    assert 0.85 < prepared.dropped["cosine"][1] < 1


@pytest.mark.parametrize("text", [PAGE, "Straße in Köln gesperrt", "Москва закрыла мосты"])
@pytest.mark.parametrize("recased", [str.upper, str.title])
def test_a_copy_in_another_case_is_a_near_duplicate(text, recased):
    prepared = prepare(corpus("a", [row(text, 1)]), corpus("b", [row(recased(text), 1)]), sources=[])
    assert drops(prepared) == [["b:1", "near_duplicate", "a:1"]]
    assert list(prepared.dropped["similarity"]) == [1]
    assert list(prepared.rows["text"]) == [text]


@pytest.mark.parametrize("copy", [row(PAGE, 1), row(edited(PAGE), 1), row(edited(PAGE), 0)])
def test_official_splits_stay_and_the_training_copy_goes(copy):
    rows = [copy | {"split": "train"}, row(PAGE, 1, "test")]
    rows += [*filler(20, "a", "train"), *filler(6, "b", "validation"), *filler(6, "c", "test")]
    prepared = prepare(corpus("a", rows))
    assert prepared.dropped[["id", "kept_id"]].to_numpy().tolist() == [["a:1", "a:2"]]
    assert list(prepared.rows["split"]) == [each["split"] for each in rows[1:]]


@pytest.mark.parametrize(("official", "carved"), [("test", "validation"), ("validation", "test")])
def test_a_missing_part_is_carved_from_official_training_rows(official, carved):
    rows = prepare(corpus("a", filler(170, "a", "train") + filler(10, "b", official))).rows
    assert rows["split"].value_counts().to_dict() == {"train": 140, carved: 30, official: 10}
    assert set(rows["split"][170:]) == {official}


def test_splits_are_stratified():
    rows = prepare(corpus("a", [row(prose(n, 20), int(n < 40)) for n in range(200)])).rows
    assert pd.crosstab(rows["split"], rows["label"]).T.to_dict("list") == {
        "train": [112, 28],
        "validation": [24, 6],
        "test": [24, 6],
    }


def test_near_equal_texts_with_different_labels_stay_in_one_split():
    pairs = [row(text, label) for n in range(40) for label, text in enumerate([prose(n), prose(n) + " not"])]
    rows = prepare(corpus("a", pairs + filler(20))).rows
    assert len(rows) == 100
    assert list(rows["split"][0:80:2]) == list(rows["split"][1:80:2])
    assert rows["split"][:80].nunique() == 3


@pytest.mark.parametrize("sizes", [[2] * 100, [40, 40, 40], [90, 30, 20, 10, 10, 8, 6, 6, 4, 4, 4, 4, 4]])
def test_a_group_stays_in_one_split(sizes):
    rows = [each | {"group": f"g{n}"} for n, size in enumerate(sizes) for each in filler(size, f"{n}-")]
    rows = prepare(corpus("a", rows)).rows
    assert (rows.groupby("group")["split"].nunique() == 1).all()
    assert list(rows.groupby("split")["label"].nunique()) == [2, 2, 2]
    if len(sizes) > 3:
        assert (rows["split"] == "train").mean() == pytest.approx(0.7, abs=0.03)


def test_rows_and_splits_depend_on_content_only():
    rows = filler(60) + [row(edited(PAGE, 3, n), n % 2) for n in range(30)]
    rows += [row(prose(n), n % 2, group=f"g{n // 3}") for n in range(60)]
    rows += [row(prose(1), 1, group="g9"), row(f"<b>{prose(2)}", 0)]
    shuffled = random.Random(1).sample(rows, len(rows))
    assert split_of_text(prepare(corpus("a", rows))) == split_of_text(prepare(corpus("z", shuffled)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (filler(5), "2 positive and 3 negative rows.*Add rows"),
        ([each | {"label": 0} for each in filler(30)], '0 positive and 30 negative.*"positive"'),
        ([], "0 positive and 0 negative"),
        (
            [each | {"group": f"g{n // 15}"} for n, each in enumerate(filler(30))],
            'in 2 groups.*finer "group"',
        ),
        (filler(30, split="test"), "train split with no positive row"),
        ([*filler(30), row("One", 1, "validation")], "Mend its official validation file"),
        ([*filler(30), row("One", 1, "train", "g"), row("Two", 1, "test", "g")], '"g" .* train and test'),
    ],
)
def test_a_source_that_cannot_be_split_is_refused_but_may_be_a_target(rows, message):
    with pytest.raises(OffdomainError, match=f'Corpus "a".*{message}'):
        prepare(corpus("a", rows))
    assert len(prepare(corpus("a", rows), sources=[]).rows) == len(rows)


def test_a_source_that_dropping_has_emptied_is_told_where_its_rows_went():
    with pytest.raises(
        OffdomainError, match=r'dropped: 30 as already in "a", 1 as empty. Check that it names'
    ):
        prepare(corpus("a", filler(30)), corpus("b", [*filler(30), row("", 1)]))


def test_three_rows_of_each_class_are_enough():
    assert list(prepare(corpus("a", filler(6))).rows.groupby("split")["label"].nunique()) == [2, 2, 2]


def test_overlap_counts_each_page_once_for_every_pair_of_corpora():
    shared = filler(10, "shared")
    copies = [row(f"{PAGE} {n}", 0) for n in range(30)]
    a, b, c = corpus("a", [*shared, row(PAGE, 1)]), corpus("b", shared[:6] + copies), corpus("c", shared[2:])
    overlap = prepare(a, b, c, corpus("d", filler(4)), sources=[]).overlap.set_index(["corpus_a", "corpus_b"])
    assert list(overlap["shared"]) == [7, 8, 0, 4, 0, 0]
    assert list(overlap["label_agreement"].fillna(-1)) == [6 / 7, 1, -1, 1, -1, -1]


@pytest.mark.parametrize(("shared", "flipped", "stops"), [(20, 11, True), (20, 10, False), (19, 19, False)])
def test_corpora_that_mostly_disagree_on_twenty_texts_stop_the_audit(shared, flipped, stops):
    rows = filler(shared)
    other = [each | {"label": each["label"] ^ (n < flipped)} for n, each in enumerate(rows)]
    if stops:
        with pytest.raises(OffdomainError, match=r'"a" and "b" share 20 texts.* of 11.*labels reversed'):
            prepare(corpus("a", rows), corpus("b", other))
    else:
        assert len(prepare(corpus("a", rows), corpus("b", other), sources=[]).rows) == shared


tangled = st.lists(
    st.builds(
        lambda page, start, label, split: row(
            " ".join(prose(page, 70).split()[start : start + 50]), label, split
        ),
        st.integers(0, 1),
        st.integers(0, 8),
        st.integers(0, 1),
        st.sampled_from(["train", "test"]),
    ),
    min_size=4,
    max_size=16,
)


@settings(max_examples=25)
@given(tangled, tangled)
def test_no_row_vanishes_no_copy_leaks_and_appending_changes_nothing(first, second):
    a, b = corpus("a", first + filler(20, "a", "train")), corpus("b", second + filler(20, "b", "train"))
    prepared = prepare(a, b)
    rows, read = prepared.rows, prepared.read.set_index("id")
    assert sorted([*rows["id"], *prepared.dropped["id"]]) == sorted(read.index)
    for gone in prepared.dropped.itertuples():
        match = read.loc[gone.kept_id]
        assert gone.similarity == jaccard(read.loc[gone.id, "text"], match["text"]) >= 0.85
        if gone.reason == "conflicting_labels":
            assert (match["corpus"], match["label"]) == (gone.corpus, 1 - read.loc[gone.id, "label"])
        else:
            assert gone.kept_id in set(rows["id"])
            assert match["corpus"] <= gone.corpus
    for left, right in combinations(rows[rows["text"].str.count(" ") > 40].itertuples(), 2):
        if jaccard(left.text, right.text) >= 0.85:
            assert (left.corpus, left.split, left.label) == (right.corpus, right.split, 1 - right.label)
    pd.testing.assert_frame_equal(rows[rows["corpus"] == "a"], prepare(a).rows)


def test_the_digest_follows_content_and_ignores_order():
    digest = rows_digest(["a", "bc"], [0, 1])
    assert digest == rows_digest(pd.Series(["bc", "a"]), pd.Series([1, 0], dtype="int8"))
    others = [(["a", "bc"], [1, 0]), (["ab", "c"], [0, 1]), (["a", "a", "bc"], [0, 0, 1])]
    assert digest not in [rows_digest(*other) for other in others]


def test_welfake_contains_isot_and_stops_with_reversed_labels(real_data):
    isot, welfake = (
        read_corpus(name, CorpusSpec(preset=name, path=name), real_data) for name in ("isot", "welfake")
    )
    # Cleaning the rest of ISOT would take most of the time. The headlines tell which rows can match.
    openings = set(welfake.rows["raw_text"].str[:20])
    isot = replace(isot, rows=isot.rows[isot.rows["raw_text"].str[:20].isin(openings)])
    (overlap,) = prepare(isot, welfake).overlap.itertuples()
    assert overlap.shared > 100
    assert overlap.label_agreement == 1
    with pytest.raises(OffdomainError, match="labels reversed"):
        prepare(isot, replace(welfake, rows=welfake.rows.assign(label=1 - welfake.rows["label"])))
