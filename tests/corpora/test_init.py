import pytest
from ruamel.yaml import YAML

from offdomain.corpora.init import write_study_file
from offdomain.corpora.read import read_corpus
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec


@pytest.fixture
def init(write, tmp_path):
    return lambda files: YAML(typ="safe").load(write_study_file(tmp_path / "study", write(files)))["corpora"]


def rows_of(entry, tmp_path):
    rows = read_corpus("c", CorpusSpec(**entry), tmp_path / "study").rows
    return rows[["raw_text", "label", "split"]].to_numpy().tolist()


def test_the_positive_label_is_left_for_the_user(init, tmp_path):
    entry = init(
        {"My news #1.csv": "id;Headline;story: full;ruling\n1;A;b c d;FAKE\n2;E;f g;REAL\n3;H;i;REAL\n"}
    )
    assert "from: REAL, FAKE" in (tmp_path / "study/study.yaml").read_text()
    with pytest.raises(OffdomainError, match=r"\(REAL, FAKE\).*under positive:"):
        rows_of(entry["my_news_1"], tmp_path)
    assert rows_of(entry["my_news_1"] | {"positive": "FAKE"}, tmp_path)[0] == ["A. b c d", 1, ""]


def test_splits_and_classes_in_file_names_make_one_corpus(init, tmp_path):
    names = ("train_fake", "train_real", "test_fake")
    corpora = init({f"health/{name}.csv": f"text\n{name}\n" for name in names})
    expected = [["train_fake", 1, "train"], ["train_real", 0, "train"], ["test_fake", 1, "test"]]
    assert rows_of(corpora["health"], tmp_path) == expected


def test_a_label_column_outranks_a_files_name(init):
    corpora = init({"x_fake.csv": "text,label\na,0\n", "x_real.csv": "text,label\nb,1\n"})
    assert (corpora["x"]["path"], corpora["x"]["positive"]) == (["../x_fake.csv", "../x_real.csv"], None)


def test_a_known_corpus_gets_its_preset(init):
    corpora = init({"d/Fake.csv": "title,text\nA,b\n", "d/True.csv": "title,text\nC,d\n"})
    assert corpora == {"isot": {"preset": "isot", "path": "../d"}}


def test_files_of_the_same_name_are_separate_corpora(init):
    assert list(init(dict.fromkeys(("a/news.csv", "b/news.csv"), "text,label\na,1\n"))) == ["news", "news_2"]


def test_an_existing_study_is_left_alone(write, tmp_path):
    study, news = write({"study.yaml": "mine", "news.csv": "text,label\na,1\n"})
    with pytest.raises(OffdomainError, match="already exists"):
        write_study_file(tmp_path, [news])
    assert study.read_text() == "mine"
