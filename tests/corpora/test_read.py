import json
import os
import shutil

import datasets
import pandas as pd
import pytest

from offdomain.corpora.piece import MAX_TEXT_CHARACTERS
from offdomain.corpora.read import fingerprint
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec

NEWS = "text,label\na,fake\nb,real\n"


def shown(corpus, *columns):
    return [tuple(row) for row in corpus.rows[["raw_text", *columns]].to_numpy()]


def labelled(*labels):
    return pd.DataFrame({"text": "a", "label": list(labels)})


def test_every_record_is_a_row_or_listed_with_its_reason(write, read):
    write({"a.csv": "text,label\na,FAKE\nb, \n,real\n\nd,Satire\ne, Fake \n"})
    corpus = read(path="a.csv", positive="fake", drop="satire")
    assert shown(corpus, "id", "label") == [("a", "c:1", 1), ("", "c:3", 0), ("e", "c:5", 1)]
    assert corpus.unlabelled.to_numpy().tolist() == [["c:2", "no label"], ["c:4", "dropped label"]]
    assert corpus.rows["label"].dtype == "int8"


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["1.0", "0.0", "1"], 1),
        (["1,0", "0", "1.000000e+00"], "1.0"),
        ([1.0, 0.0, 1.0], 1),
        (["-1", "1", "-1"], -1),
        ([True, False, True], "TRUE"),
        (["Pants Fire", "true", "pants_fire"], "pants-fire"),
    ],
)
def test_labels_match_however_they_are_spelt(read, labels, positive):
    assert read(labelled(*labels), positive=positive).rows["label"].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        (["fake", "real"], {}, r"2 values \(fake, real\).* under positive:"),
        (["fake", "real"], {"positive": "fak"}, '"fak", named under positive:, is not among them'),
        (["fake", "false"], {"positive": ["fake", "fasle"]}, '"fasle"'),
        (["fake", "real", "real", "NA"], {"positive": "fake"}, '3 values.*"NA" is first in .*position 3'),
        (["fake", "true"], {"positive": "fake", "negative": "real"}, '"true" is first in'),
        (["fake"], {"positive": "fake", "negative": "FAKE"}, "more than one of"),
        ([None, ""], {"positive": "fake", "negative": "real"}, "gives no row a class"),
        ([[1], [0]], {"positive": 1}, "position 0.*type list"),
        (["fake", "real"], {"positive": "fake", "text": ["text", "Label"]}, "both the label and part of"),
    ],
)
def test_labels_are_never_guessed(read, labels, keys, message):
    with pytest.raises(OffdomainError, match=message):
        read(labelled(*labels), **keys)


def test_a_corpus_may_have_one_class(write, read):
    write({"a.csv": "text\na\n"})
    assert shown(read(path={"negative": "a.csv"}), "label") == [("a", 0)]
    assert shown(read(labelled("real"), negative="real"), "label") == [("a", 0)]


@pytest.mark.parametrize(
    ("title", "body", "joined"),
    [
        ("Rain falls ", " It is\r\nwet.", "Rain falls. It is\nwet."),
        ("Rain falls.", "Wet", "Rain falls. Wet"),
        ("“Rain?”", "Wet", "“Rain?” Wet"),
        ("بارش۔", "پانی", "بارش۔ پانی"),
        ("Rain falls", " ", "Rain falls"),
        (None, "Wet", "Wet"),
        ("", "", ""),
    ],
)
def test_joining_leaves_no_doubled_or_dangling_stop(read, title, body, joined):
    data = pd.DataFrame({"title": [title], "body": [body], "label": [1]})
    assert shown(read(data, text=["title", "body"], positive=1)) == [(joined,)]


def test_a_text_over_the_limit_is_refused(write, read):
    write({"a.csv": f"text,label\n{'é' * MAX_TEXT_CHARACTERS},1\n{'a' * (MAX_TEXT_CHARACTERS + 1)},0\n"})
    with pytest.raises(OffdomainError, match=r"line 3: the text has 1,000,001 characters"):
        read(path="a.csv", positive=1)


def test_a_file_without_a_header_keeps_its_first_row(write, read):
    write({"a.tsv": "a\t1\t\t\nb\t0\tx\ty\nc\t0\tx\ty\n"})
    corpus = read(path="a.tsv", columns=["text", "label", "one", "two"], positive=1)
    assert shown(corpus, "label") == [("a", 1), ("b", 0), ("c", 0)]


def test_groups_and_splits_come_from_columns(write, read):
    write({"a.csv": "text,label,site,part\na,1,CNN ,Train\nb,0,cnn,dev\nc,0,,test\n"})
    keys = {"path": "a.csv", "positive": 1, "group": "site"}
    expected = [("a", "cnn", "train"), ("b", "cnn", "validation"), ("c", "", "test")]
    assert shown(read(**keys, split="part"), "group", "split") == expected
    assert set(read(**keys, split="part", official_splits=False).rows["split"]) == {""}
    with pytest.raises(OffdomainError, match='line 2: the split is "CNN"'):
        read(**keys, split="site")


def test_a_column_may_serve_twice_in_two_spellings(read):
    assert shown(read(labelled(1), group="TEXT", positive=1), "group") == [("a", "a")]


@pytest.mark.parametrize(
    "path",
    [
        "d [1]",
        "d [1]/*.csv",
        "**/?.csv",
        ["d [1]/a.csv", "d [1]/*.csv"],
        "$HERE/d [1]",
        "${HERE}/*/*",
        "~/d [1]",
    ],
)
def test_each_form_of_path_reads_each_file_once(write, read, tmp_path, monkeypatch, path):
    write({"d [1]/b.csv": "Label,text\nreal,c\n", "d [1]/a.csv": NEWS, "d [1]/README.txt": "About"})
    monkeypatch.setenv("HERE", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    corpus = read(path=path, positive="fake")
    assert shown(corpus, "id") == [("a", "c:1"), ("b", "c:2"), ("c", "c:3")]
    assert str(tmp_path) not in json.dumps(corpus.provenance)


def test_classes_and_splits_nest_either_way(write, read):
    write({f"{name}.csv": f"text\n{name}\n" for name in "abc"})
    by_split = {"test": {"positive": "c.csv"}, "train": {"negative": "b.csv", "positive": "a.csv"}}
    by_class = {"positive": {"train": "a.csv", "test": "c.csv"}, "negative": {"train": "b.csv"}}
    expected = [("a", 1, "train"), ("b", 0, "train"), ("c", 1, "test")]
    assert shown(read(path=by_split), "label", "split") == expected
    assert sorted(shown(read(path=by_class), "label", "split")) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"path": "new.csv"}, 'new.csv does not exist. Did you mean "news.csv"'),
        ({"path": "*.tsv"}, "matches no data file"),
        ({"path": "$NOT_SET_ANYWHERE/news.csv"}, r"\$NOT_SET_ANYWHERE, which is not set"),
        ({"path": {"train": "*.csv", "test": "news.csv"}}, 'both "train" and "test"'),
        ({"path": {"positive": "news.csv"}, "positive": "real"}, "would have no effect"),
        ({"path": "."}, "several kinds"),
        ({"path": "news.csv", "label": "verdict"}, 'no column "verdict".*text, label'),
        ({"path": {"text": "news.csv", "label": "one.txt"}}, "has 3 lines but .* has 1"),
        ({}, "needs path:"),
        ({"path": "news.csv", "data": labelled(1)}, "given from Python"),
        ({"data": ["a"]}, "of type list"),
    ],
)
def test_a_wrong_origin_is_refused_with_the_reason(write, read, keys, message):
    write({"news.csv": NEWS, "one.txt": "1\n"})
    with pytest.raises(OffdomainError, match=message):
        read(**keys)


def test_parallel_files_pair_line_by_line(write, read):
    write({"t.txt": 'one\u2028line\r\n\r\n"c, d\r\n\r\n', "l.txt": "1\n0\n0"})
    corpus = read(path={"text": "t.txt", "label": "l.txt"}, positive=1)
    assert shown(corpus, "label") == [("one\u2028line", 1), ("", 0), ('"c, d', 0)]


def test_a_named_text_file_is_lines_and_a_found_one_is_an_article(write, read):
    write({"fake.txt": "a, b\n\nc\n", "real/1.txt": "d\ne", "real/.hidden.txt": "f"})
    corpus = read(path={"positive": "fake.txt", "negative": "real"})
    assert shown(corpus, "label") == [("a, b", 1), ("c", 1), ("d\ne", 0)]


def test_a_table_saved_as_txt_is_not_read_as_lines(write, read):
    write({"fake.txt": 'id\tbody\n1\t"a\nb\nc"\n'})
    with pytest.raises(OffdomainError, match='no column "text"'):
        read(path={"positive": "fake.txt"})
    assert shown(read(path={"positive": "fake.txt"}, text="body"), "label") == [("a\nb\nc", 1)]


def test_an_articles_folder_is_its_label(write, read):
    write({"n/fake/1.txt": "a", "n/real/2019/1.txt": "b"})
    assert shown(read(path="n", positive="fake"), "label") == [("a", 1), ("b", 0)]


def test_a_dataset_is_read_by_class_name_or_number_with_its_images_undecoded(read):
    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["real", "fake"])}
    data = datasets.Dataset.from_dict(
        {"text": ["a", "b", "c"], "label": [1, 0, -1], "image": [{"bytes": b"broken", "path": None}] * 3},
        features=datasets.Features(features | {"image": datasets.Image()}),
    )
    for positive in ("fake", 1):
        corpus = read(data.select([1, 0, 2]), positive=positive)
        assert (shown(corpus, "label"), len(corpus.unlabelled)) == ([("b", 0), ("a", 1)], 1)
    splits = read(datasets.DatasetDict(train=data, dev=data), positive=1).rows["split"]
    assert splits.tolist() == ["train"] * 2 + ["validation"] * 2
    assert set(read(datasets.DatasetDict(train=data), positive=1).rows["split"]) == {""}


def test_only_the_pinned_commit_is_read_whatever_else_is_at_hand(
    read, write, downloaded, tmp_path, monkeypatch
):
    old, new, absent = (f"a/b@{digit * 40}" for digit in "123")
    downloaded(old, {"train": labelled(1, 0)})
    downloaded(new, {"train": labelled(0, 1, 1)})
    write({"a/b/train.csv": "text,label\nlocal,1\n"})
    monkeypatch.chdir(tmp_path)
    assert [read(hub=hub, positive=1).rows["label"].tolist() for hub in (new, old)] == [[0, 1, 1], [1, 0]]
    with pytest.raises(OffdomainError, match=f"{absent} could not be loaded"):
        read(hub=absent, positive=1)


@pytest.mark.parametrize("name", ["b.xls", "b.ods", "b.csv.bz2"])
def test_a_table_that_cannot_be_read_is_not_passed_over_in_a_folder(write, read, name):
    write({"shards/a.csv": NEWS, f"shards/{name}": "", "shards/logo.png": "", "shards/all.zip": ""})
    with pytest.raises(OffdomainError, match=f"{name}: .* files are not read"):
        read(path="shards", positive="fake")


def test_the_fingerprint_follows_content_and_settings_not_time_or_place(write, read, tmp_path):
    (file,) = write({"one/a.csv": NEWS})
    spec = CorpusSpec(path="a.csv", positive="fake")
    before = fingerprint("c", spec, file.parent)
    shutil.copytree(file.parent, tmp_path / "two", copy_function=shutil.copyfile)
    assert fingerprint("c", spec, tmp_path / "two") == before
    assert fingerprint("c", CorpusSpec(path="a.csv", positive="real"), file.parent) != before
    assert fingerprint("c", CorpusSpec(path={"test": "a.csv"}, positive="fake"), file.parent) != before

    read(path="one/a.csv", positive="fake")
    stamp = file.stat()
    file.write_text(NEWS.replace("b,", "z,"))
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert fingerprint("c", spec, file.parent) != before
    assert shown(read(path="one/a.csv", positive="fake")) == [("a",), ("z",)]


def test_the_fingerprint_follows_articles_memory_and_the_hub_revision(write, tmp_path):
    def of(data=None, **keys):
        return fingerprint("c", CorpusSpec(positive=1, **keys), tmp_path, data)

    write({"n/1/a.txt": "a"})
    before = of(path="n")
    (tmp_path / "n/1").rename(tmp_path / "n/0")
    assert of(path="n") != before
    assert of(labelled(1, 0)) == of(labelled(1, 0).assign(unused=3)) != of(labelled(0, 1))
    assert of(hub="a/b@0123abc") != of(hub="a/b@0123abd")
