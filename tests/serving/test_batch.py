import csv
import gzip
import json
import os
import tracemalloc
from dataclasses import replace
from itertools import count

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checkpoints import VALIDATION, make_checkpoint
from services import behind_a_filter

from offdomain import Detector, cli
from offdomain.checkpoint import Checkpoint
from offdomain.corpora import cells, content
from offdomain.corpora.read import read_corpus
from offdomain.errors import OffdomainError
from offdomain.serving import batch_input
from offdomain.serving.batch import predict_file, read_texts
from offdomain.spec.corpus import CorpusSpec

FAKE, REAL = (VALIDATION.texts[list(VALIDATION.labels).index(label)] for label in (1, 0))
ADDED = ["prediction", "probability", "threshold"]
ARTICLES = 'id\ttext\r\n1\t"a\nb\nc"\r\n2\t"d\ne\nf"\r\n'


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return make_checkpoint(tmp_path_factory.mktemp("batch") / "model")


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="in.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return saved


@pytest.fixture
def texts_of(checkpoint, saved):
    def texts_of(table, name="in.csv", trained_on=("text",), others=(), **options):
        manifest = replace(checkpoint.manifest, text_columns=trained_on, other_text_columns=others)
        return [one for chunk in read_texts(saved(table, name), manifest, **options) for one in chunk.texts]

    return texts_of


def rows_in(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


WRITERS = {
    "in.csv": lambda frame, path: frame.to_csv(path, index=False),
    "in.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "in.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "in.json": lambda frame, path: frame.to_json(path, orient="records"),
    "in.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=4),
    "in.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("columns", [["id", "Text", "note"], ["Text"]], ids=len)
def test_every_row_comes_back_in_order_with_its_verdict(checkpoint, tmp_path, monkeypatch, name, columns):
    monkeypatch.setattr(batch_input, "CHUNK_ROWS", 3)
    monkeypatch.setattr(cells, "BATCH_ROWS", 5)
    texts = [FAKE, "", f'"{REAL}",\nmore', "NA", " ", FAKE, REAL]
    frame = pd.DataFrame({"id": [f"00{row}" for row in range(7)], "Text": texts, "note": "null"})[columns]
    if name == "in.xlsx":
        frame = frame.replace(" ", "")
    WRITERS[name](frame, tmp_path / name)
    summary = predict_file(checkpoint, tmp_path / name, tmp_path / "out.csv")

    header, *rows = rows_in(tmp_path / "out.csv")
    assert header == [*columns, *ADDED]
    assert [row[:-3] for row in rows] == frame.to_numpy().tolist()
    expected = checkpoint.predict(texts)
    assert [row[-3] for row in rows] == expected["prediction"].fillna("").tolist()
    assert (rows[0][-3], rows[1][-3:], rows[6][-3]) == ("fake", ["", "", ""], "real")
    assert [float(row[-2] or "nan") for row in rows] == pytest.approx(expected["probability"], nan_ok=True)
    assert "Wrote 7 rows" in str(summary)
    assert "2 without a verdict" in str(summary)


def test_texts_are_those_that_the_audit_reads(texts_of, tmp_path):
    table = 'Title,body,label\nRain,It fell,1\nRain?," It\r\nfell ",0\n,Alone,1\nAlone,,0\n'
    texts = texts_of(table, trained_on=("title", "body"))
    corpus = read_corpus("c", CorpusSpec(path="in.csv", text=["title", "body"], positive="1"), tmp_path)
    assert texts == corpus.rows["raw_text"].tolist() == ["Rain. It fell", "Rain? It\nfell", "Alone", "Alone"]


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ("id,text\n1,a b\n", {"trained_on": ("title", "body")}, ["a b"]),
        ("title,text\nT,a b\n", {"trained_on": ("title",)}, ["T"]),
        ("Our export\n\nid;text\n1;a b\n", {"trained_on": ("tweet",)}, ["a b"]),
        ("Tweet text\na; b\nc d\n", {}, ["a; b", "c d"]),
        ("title,body\nT,a b\n", {"text": ["body", "title"]}, ["a b. T"]),
        ("title,body\n,\nT,a\n\n", {"trained_on": ("title", "body")}, ["", "T. a"]),
        ("text\ncafé\n".encode("utf-16"), {"encoding": "utf-16"}, ["café"]),
        ('Rain, at last\n\n"Open\ntext\n', {"name": "a.txt"}, ["Rain, at last", "", '"Open', "text"]),
        (gzip.compress(b"a b\r\nc"), {"name": "a.txt.gz", "trained_on": ("title", "body")}, ["a b", "c"]),
        ("a b\n\n\n", {"name": "a.txt"}, ["a b"]),
        ('text\na\n\nb\n""\n\n', {}, ["a", "", "b", ""]),
        ("id\ttext\n1\ta, b\n", {"name": "a.txt"}, ["a, b"]),
        ("id,text\n1,a b\n", {"name": "a.txt"}, ["a b"]),
        ('{"id": 1}\n{}\n{"text": "a"}', {"name": "a.jsonl"}, ["", "", "a"]),
        ('{"text": "a"}\n{"TEXT": "b"}', {"name": "a.jsonl"}, ["a", "b"]),
        ('["a", null, "b"]', {"name": "a.json"}, ["a", "", "b"]),
        ('{"headline": {"0": "a", "1": "b"}}', {"name": "a.json"}, ["a", "b"]),
        (",headline\n0,a\n", {}, ["a"]),
        ('id,text\n1,a\n2,"Share\nTweet\nb"\n', {"trained_on": ("tweet",)}, ["a", "Share\nTweet\nb"]),
        ("message\na\nb\nText\nc\n", {}, ["a", "b", "Text", "c"]),
        ("headline\nRain | CNN\nSun | BBC\n", {}, ["Rain | CNN", "Sun | BBC"]),
        ("headline\na | Text | b\nc | d | e\n", {}, ["a | Text | b", "c | d | e"]),
        ("By Ann, 2024\ntitle,body\nT,a\n", {"trained_on": ("title", "body")}, ["T. a"]),
        ('text\r\nJa, gut\r\nNein\r\n"a; b"\r\n', {}, ["Ja, gut", "Nein", "a; b"]),
        ("text\n" + "a\n" * 60 + "b, c; d\n", {}, ["a"] * 60 + ["b, c; d"]),
        (ARTICLES.encode("utf-16"), {"name": "a.txt", "encoding": "utf-16"}, ["a\nb\nc", "d\ne\nf"]),
        ("id,date (UTC),text\n1,2020,a\n", {"name": "a.txt"}, ["a"]),
        ("Our export\nid, text\n1, a\n", {"name": "a.txt"}, ["a"]),
        ('text\n"Open\na, b\n', {"name": "a.txt"}, ['"Open', "a, b"]),
        ("Obama,Biden meet Xi\nRain\n", {"name": "a.txt"}, ["Obama,Biden meet Xi", "Rain"]),
        ("Rain, at last\nSun, again\n", {"name": "a.txt"}, ["Rain, at last", "Sun, again"]),
        ("Tweet, then rain\nSun\nSnow\n", {"name": "a.txt"}, ["Tweet, then rain", "Sun", "Snow"]),
    ],
    ids=count(),
)
def test_the_text_columns_are_found(texts_of, table, options, expected):
    assert texts_of(table, **options) == expected


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id,tweet\n1,a b\n", {}, "It has id, tweet.*--text"),
        ("1\ta b\n2\tc d\n", {"name": "a.txt"}, "--text.*add a header"),
        ("title\nT u\n", {"trained_on": ("title", "body")}, r"trained on title \+ body.*--text"),
        ("title,text\nT,a\n", {"trained_on": ("title", "body")}, "It has title, text.*--text"),
        ("id\nabc\n", {}, "It has id.*--text"),
        ("Vaccines cause autism\nSun shone\n", {}, "It has Vaccines cause autism.*add a header"),
        ("市议会通过预算\n今天下雨\n", {}, "--text.*add a header"),
        ('id,body\n1,a\n2,"Share\nText\nb"\n', {}, "It has id, body.*--text"),
        ('id,body\n1,"a\nText|b\nc|d\ne|f\ng|h"\n', {}, "It has id, body.*--text"),
        ("id,headline\n1,a\n2,b | Text | c\n3,d | e | f\n4,g | h | i\n", {}, "It has id, headline"),
        ("blurb\na\nb\nText\nc\n", {}, "It has blurb"),
        ("blurb\na\nb | Text | c\nd | e | f\n", {}, "It has blurb"),
        ("id,blurb\n1,a\n", {"name": "a.txt"}, "It has id, blurb"),
        ("text\n1,a\n2,b\n", {}, "line 2: 2 fields"),
        ("Content\nid;text\n1;a\n", {}, "line 2: 2 fields"),
        ("text,text\na,b\n", {}, "columns 1 and 2"),
        ('{"text": ["a"]}\n{"text": "b"}', {"name": "a.jsonl"}, "holds a list"),
        ("id,text\n1,a\n", {"text": ["txt"]}, 'no column "txt". Did you mean "text"'),
        ("Our export\n\ntweet\na b\n", {}, "It has Our export.*delete what stands above"),
        ("text\n", {}, "no rows"),
        ("", {"name": "a.txt"}, "is empty"),
        ("text\na\n", {"encoding": "utf-9"}, "not a text encoding"),
        (b"text\ncaf\xe9\n", {}, "line 2.*--encoding"),
        ("text\n" + "a" * 1_000_001, {}, "line 2: the text has 1,000,001 characters"),
    ],
    ids=count(),
)
def test_a_file_that_leaves_doubt_is_refused(texts_of, table, options, message):
    with pytest.raises(OffdomainError, match=message):
        texts_of(table, **options)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [(["text", "Title"], "Rain. It fell"), (["Title", "body"], "Rain. Hail"), (["id", "text"], "It fell")],
)
def test_a_file_and_a_table_give_the_widest_columns_of_training(checkpoint, tmp_path, columns, expected):
    manifest = replace(checkpoint.manifest, other_text_columns=(("title", "text"), ("title", "body")))
    pooled = Detector.load(checkpoint.copy(tmp_path / "pooled", manifest).folder)
    table = pd.DataFrame({"id": 1, "Title": "Rain", "text": " It fell", "body": "Hail"}, index=[7])[columns]
    table.to_csv(tmp_path / "in.csv", index=False)
    for pool in (table, table.to_dict("list"), table.loc[7].to_dict(), tmp_path / "in.csv"):
        assert pooled.sample(pool)["text"].tolist() == [expected]
    assert pooled.sample(table, text=columns[1])["text"].tolist() == [table.loc[7, columns[1]].strip()]
    assert "though" not in str(pooled.predict_file(tmp_path / "in.csv", tmp_path / "out.csv"))


def test_a_table_is_scored_with_its_title(checkpoint, tmp_path):
    titled = checkpoint.copy(tmp_path / "a", replace(checkpoint.manifest, text_columns=("title", "text")))
    table = pd.DataFrame({"title": ["hoax", None], "text": ["news", "news"]})
    pd.testing.assert_frame_equal(titled.predict(table), titled.predict(["hoax. news", "news"]))
    pd.testing.assert_frame_equal(titled.predict(pd.DataFrame(["hoax"])), titled.predict("hoax"))
    with pytest.raises(OffdomainError, match=r"trained on title \+ text"):
        titled.predict(table[["title"]])


def test_a_title_that_json_brings_late_is_joined(texts_of, monkeypatch):
    monkeypatch.setattr(cells, "BATCH_ROWS", 1)
    lines = '{"text": "a"}\n{"Title": "T", "text": "b"}'
    assert texts_of(lines, "a.jsonl", others=(("title", "text"),)) == ["a", "T. b"]


@pytest.mark.parametrize("layout", ["index", "columns", "split"])
def test_json_keeps_the_keys_of_its_rows(checkpoint, saved, tmp_path, layout):
    table = pd.DataFrame({"id": [1, 2], "text": ["a", "b"]}, index=["a17", "b4"])
    predict_file(checkpoint, saved(table.to_json(orient=layout), "a.json"), tmp_path / "out.csv")
    rows = [row[:-3] for row in rows_in(tmp_path / "out.csv")]
    assert rows == [["index", "id", "text"], ["a17", "1", "a"], ["b4", "2", "b"]]


def test_parquets_maps_are_json_and_its_bytes_are_text(checkpoint, tmp_path):
    tags = pa.array([[("a", b"b")]], pa.map_(pa.string(), pa.binary()))
    pq.write_table(pa.table({"text": ["a"], "tags": tags, "raw": [b"=\xc3\xa9\xff"]}), tmp_path / "a.pq")
    predict_file(checkpoint, tmp_path / "a.pq", tmp_path / "out.csv")
    assert rows_in(tmp_path / "out.csv")[1][1:3] == ['[["a", "b"]]', "'=é\\xff"]


def test_what_an_opinion_filter_catches_is_called_opinion(saved, tmp_path):
    summary = predict_file(behind_a_filter(tmp_path), saved("text\nhoax\ncouncil\n"), tmp_path / "out.csv")
    assert [row[1] for row in rows_in(tmp_path / "out.csv")[1:]] == ["opinion", "fake"]
    assert summary.verdicts == {"fake": 1, "real": 0, "opinion": 1}


def test_a_model_that_is_replaced_before_its_weights_are_read_is_refused(tmp_path):
    folder = behind_a_filter(tmp_path).folder
    unread, half_read = Checkpoint.open(folder), Checkpoint.open(folder)
    assert half_read.classifier
    other = make_checkpoint(tmp_path / "other", model="tfidf-svm")
    Checkpoint.write(folder, other.manifest, other.folder)
    for opened in (unread, half_read):
        with pytest.raises(OffdomainError, match="changed since it was opened"):
            opened.predict("hoax")
    with pytest.raises(OffdomainError, match="changed since it was opened"):
        unread.copy(tmp_path / "copy", unread.manifest)
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize(
    ("command", "kept"), [("predict m a.csv --out b.csv", False), ("adapt m a.csv", False), ("run s", True)]
)
def test_only_a_study_command_says_that_ctrl_c_keeps_its_work(monkeypatch, capsys, command, kept):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sys.argv", ["offdomain", *command.split()])
    monkeypatch.setattr("offdomain.Study.load" if kept else "offdomain.Detector.load", interrupted)
    with pytest.raises(SystemExit, match="130"):
        cli.main()
    said = capsys.readouterr().err
    assert ("Interrupted." in said, "is kept" in said) == (True, kept)


def test_a_pipe_is_refused_and_not_waited_for(checkpoint, tmp_path):
    os.mkfifo(tmp_path / "in.csv")
    with pytest.raises(OffdomainError, match="is a pipe"):
        read_texts(tmp_path / "in.csv", checkpoint.manifest)


def test_the_summary_says_when_other_columns_were_scored(checkpoint, saved, tmp_path):
    other = checkpoint.copy(tmp_path / "other", replace(checkpoint.manifest, text_columns=("title", "text")))
    summary = predict_file(other, saved(f"text\n{FAKE}\n"), tmp_path / "out.csv")
    assert "from text, though the model was trained on title + text" in str(summary)


def test_clashing_columns_are_kept_and_formulas_stay_text(checkpoint, saved, tmp_path):
    file = saved("text,prediction,input_prediction,logit\n=hoax(),mine,older,-1.5\n")
    summary = predict_file(checkpoint, file, tmp_path / "out.csv")
    header, row = rows_in(tmp_path / "out.csv")
    assert header == ["text", "input_input_prediction", "input_prediction", "logit", *ADDED]
    assert row[:4] == ["'=hoax()", "mine", "older", "-1.5"]
    assert '"prediction" is now "input_input_prediction"' in str(summary)


def test_typed_and_late_columns_keep_their_values(checkpoint, saved, tmp_path, monkeypatch):
    vector = list(range(2000))
    columns = {"text": [FAKE, None], "id": [2**60 + 1, None], "vector": [vector, None]}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    predict_file(checkpoint, tmp_path / "in.parquet", tmp_path / "out.csv")
    _, first, second = rows_in(tmp_path / "out.csv")
    assert (int(first[1]), json.loads(first[2]), second) == (2**60 + 1, vector, [""] * 6)

    monkeypatch.setattr(cells, "BATCH_ROWS", 1)
    predict_file(
        checkpoint, saved('{"text": "a"}\n{"n": 1.50, "text": "b"}', "a.jsonl"), tmp_path / "out.csv"
    )
    assert [row[:2] for row in rows_in(tmp_path / "out.csv")] == [["text", "n"], ["a", ""], ["b", "1.50"]]


@pytest.mark.parametrize("out", ["in.csv", "link.csv", "folder.csv", "out.xlsx"])
def test_an_unfit_target_is_refused_and_nothing_changes(checkpoint, saved, tmp_path, out):
    file = saved("text\na b\n")
    (tmp_path / "link.csv").symlink_to(file)
    (tmp_path / "folder.csv").mkdir()
    before = sorted(tmp_path.iterdir())
    with pytest.raises(OffdomainError, match="--out"):
        predict_file(checkpoint, file, tmp_path / out)
    assert (sorted(tmp_path.iterdir()), file.read_text()) == (before, "text\na b\n")


def test_a_registered_model_without_an_alias_or_a_number_is_refused():
    with pytest.raises(OffdomainError, match="names no version"):
        Detector.load("models:/demo-politics")


def test_a_fault_in_the_last_row_is_told_before_any_scoring(checkpoint, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "BATCH_ROWS", 2)
    without_weights = Checkpoint(tmp_path / "nowhere", checkpoint.manifest)
    with pytest.raises(OffdomainError, match="line 11: 3 fields"):
        predict_file(without_weights, saved("id,text\n" + "1,a\n" * 9 + "2,b,c\n"), tmp_path / "out.csv")


def test_an_interruption_leaves_the_earlier_output(checkpoint, saved, tmp_path, monkeypatch):
    def interrupted(self, texts, predict=Checkpoint.predict):
        if texts == ["b"]:
            raise KeyboardInterrupt
        return predict(self, texts)

    monkeypatch.setattr(batch_input, "CHUNK_ROWS", 1)
    monkeypatch.setattr(Checkpoint, "predict", interrupted)
    out = saved("earlier", "out.csv")
    with pytest.raises(KeyboardInterrupt):
        predict_file(checkpoint, saved("text\na\nb\n"), out)
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)


@pytest.mark.parametrize(("texts", "warned"), [(VALIDATION.texts, False), ([FAKE] * 90, True)], ids=range(2))
def test_only_scores_unlike_the_sources_get_a_warning(checkpoint, saved, tmp_path, texts, warned):
    summary = predict_file(checkpoint, saved("\n".join(texts), "in.txt"), tmp_path / "out.csv")
    assert ("offdomain adapt" in (summary.warning or "")) == warned


@pytest.mark.parametrize("terminal", ["1", "0"])
def test_progress_is_shown_on_a_terminal_only(checkpoint, saved, monkeypatch, capsys, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("TERM", "xterm")
    file = saved("text\na\nb\n")
    predict_file(checkpoint, file, file.with_name("out.csv"))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert {"2/?" in printed.err, "2/2" in printed.err, bool(printed.err)} == {terminal == "1"}


@pytest.mark.parametrize("name", ["in.csv", "in.tsv.gz", "in.jsonl"])
def test_reading_holds_a_small_part_of_a_file(checkpoint, tmp_path, monkeypatch, name):
    monkeypatch.setattr(content, "BLOCK_CHARACTERS", 30_000)
    monkeypatch.setattr(cells, "BATCH_CHARACTERS", 100_000)
    WRITERS[name](pd.DataFrame({"id": range(200), "text": 'a "word" ' + "x" * 20_000}), tmp_path / name)
    tracemalloc.start()
    in_arrow = [pa.total_allocated_bytes() for _ in read_texts(tmp_path / name, checkpoint.manifest)]
    in_python = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert in_python + max(in_arrow) - pa.total_allocated_bytes() < 200 * 20_000 / 2
