import json
from pathlib import Path

import pandas as pd
import pytest

from offdomain.corpora.presets import PRESETS
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import as_paths

MANUAL = Path(__file__).parents[2] / "docs" / "corpora.md"


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_is_complete_and_says_where_to_get_missing_files(read, name):
    preset = PRESETS[name]
    layouts = [as_paths(layout) for layout in preset.layouts]
    by_class = all(isinstance(paths, dict) and set(paths) <= {"positive", "negative"} for paths in layouts)
    assert by_class != bool(preset.spec.positive and preset.spec.negative)
    assert f"`{name}`" in MANUAL.read_text(encoding="utf-8")
    with pytest.raises(OffdomainError) as raised:
        read(preset=name, path=".")
    assert f"{preset.citation} come from {preset.origin}" in str(raised.value)


def test_a_misspelt_preset_gets_the_closest(read):
    with pytest.raises(OffdomainError, match='Did you mean "welfake"'):
        read(preset="wellfake", path=".")


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ({}, [1, 1, 0, 0]),
        ({"positive": ["false", "pants-fire"]}, [1, 0, 0, 0]),
        ({"negative": "true"}, [1, 1, 1, 0]),
        ({"drop": "half-true"}, [1, 1, 0]),
    ],
)
def test_a_users_labels_override_the_presets(read, keys, labels):
    data = pd.DataFrame({"statement": "a", "label": ["false", "barely-true", "half-true", "true"]})
    assert read(data, preset="liar", **keys).rows["label"].tolist() == labels


def test_welfake_can_be_declared_the_other_way_round(write, read):
    write({"WELFake_Dataset.csv": ",title,text,label\n0,A,b,1\n1,C,d,0\n"})
    assert read(preset="welfake", path=".").rows["label"].tolist() == [1, 0]
    assert read(preset="welfake", path="WELFake_Dataset.csv", positive=0).rows["label"].tolist() == [0, 1]


def test_a_presets_file_keeps_the_class_that_its_name_gives(write, read):
    write({"True.csv": "title,text\nA,b\n", "Fake.csv": "title,text\nC,d\n"})
    rows = read(preset="isot", path=["True.csv", "Fake.csv"]).rows
    assert rows[["raw_text", "label"]].to_numpy().tolist() == [["A. b", 0], ["C. d", 1]]


@pytest.mark.parametrize("path", ["crawl", "crawl/politifact"])
def test_fakenewsnets_own_layout_is_read_without_its_tweets(write, read, path):
    article = json.dumps({"title": "A", "text": "b", "images": ["x"], "meta_data": {}})
    write({f"crawl/politifact/{label}/1/news content.json": article for label in ("fake", "real")})
    write({"crawl/politifact/fake/1/tweets/2.json": '{"text": "a tweet"}'})
    rows = read(preset="politifact", path=path).rows
    assert rows[["raw_text", "label"]].to_numpy().tolist() == [["A. b", 1], ["A. b", 0]]


def test_pairs_are_found_from_file_names(write, read):
    write({"fake/biz01.fake.txt": "a", "legit/biz01.legit.txt": "b", "legit/002legit.txt": "c"})
    assert read(preset="perez_rosas", path=".").rows["group"].tolist() == ["biz01", "002", "biz01"]


def test_presets_without_public_files_read_files_of_their_shape(write, read, tmp_path):
    write({"urdu.csv": "Sr. No.,News Items,Label\n1,a,FAKE\n2,b,TRUE\n"})
    table = pd.DataFrame({"Headline": "A", "News_Text": "b", "Label": ["Unreal", "Real"]})
    table.to_excel(tmp_path / "notri.xlsx")
    for preset in ("ax_to_grind_official", "notri_fact"):
        assert read(preset=preset, path=".").rows["label"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("preset", "values", "splits", "subset"),
    [
        ("mmsoc_politifact", [1, 0], {""}, None),
        ("mmsoc_gossipcop", [1, 0], {""}, None),
        ("liar_hub", [4, 1], {"train", "test"}, None),
        ("gonzaloa_fake_news", [0, 1], {"train", "test"}, None),
        ("welfake", [1, 0], {"train", "test"}, None),
        ("tweeteval_irony", [1, 0], {"train", "test"}, "irony"),
    ],
)
def test_hub_presets_load_a_pinned_revision(read, downloaded, preset, values, splits, subset):
    table = pd.DataFrame({"title": "A", "text": "b", "statement": "c", "label": values})
    pinned = PRESETS[preset].spec.hub
    hub = pinned or f"a/b@{'0' * 40}"
    downloaded(hub, {"train": table, "test": table}, subset)
    rows = read(preset=preset, hub=None if pinned else hub).rows
    assert (rows["label"].tolist(), set(rows["split"])) == ([1, 0, 1, 0], splits)


REAL_COUNTS = {
    "ax_to_grind": (5053, 5030),
    "bbc": (0, 2225),
    "bend_the_truth": (400, 500),
    "combined_corpus": (490, 491),
    "constraint_covid": (5100, 5600),
    "fact_opinion": (26, 26),
    "fakenewsnet": (397 + 4907, 558 + 11472),
    "fakenewsnet_official": (432, 0),
    "isot": (3489, 3381),
    "isot_titles": (23471, 21417),
    "newssd_subjectivity": (411, 638),
    "perez_rosas": (490, 490),
    "sarcasm_v2": (4693, 4693),
    "tweeteval_irony": (2212, 2389),
    "welfake": (534, 466),
}


@pytest.mark.parametrize("name", REAL_COUNTS)
def test_real_corpora_have_their_known_counts(read, real_data, name):
    labels = read(preset=name, path=real_data / name).rows["label"]
    assert ((labels == 1).sum(), (labels == 0).sum()) == REAL_COUNTS[name]


def test_liar_loses_no_row_to_its_stray_quotes(read, real_data):
    splits = read(preset="liar", path=real_data / "liar").rows["split"]
    assert splits.value_counts().to_dict() == {"train": 10269, "validation": 1284, "test": 1283}


def test_the_cut_shard_of_the_combined_corpus_is_explained(read, real_data):
    with pytest.raises(OffdomainError, match=r"line 5: .*middle of a quoted text.*Delete lines 2 to 173"):
        read(preset="combined_corpus", path=real_data / "combined_corpus" / "Train")
