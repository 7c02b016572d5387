import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offdomain.corpora import cells as cells_module
from offdomain.corpora import content as content_module
from offdomain.corpora.table import read_table
from offdomain.errors import OffdomainError

COLUMNS = ["text", "label"]
ROWS = [["Rain, at last", "1"], ["Café opens", "0"]]
CLEAN = 'text,label\n"Rain, at last",1\nCafé opens,0\n'
RECORDS = [{"text": text, "label": int(label)} for text, label in ROWS]
FRAME = pd.DataFrame(RECORDS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="news.csv", columns=COLUMNS, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, columns=columns, **options)

    return read


def cells(table):
    return table[COLUMNS].to_numpy().tolist()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


SAME = {
    "semicolons.csv": "text;label\nRain, at last;1\nCafé opens;0\n",
    "tabs.csv": "text\tlabel\nRain, at last\t1\nCafé opens\t0\n",
    "pipes.txt": "text|label\nRain, at last|1\nCafé opens|0",
    "commas.tsv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "spelling.csv": CLEAN.replace("text,label", " TEXT ,Label"),
    "padded.csv": 'label, text\n1, "Rain, at last"\n0, Café opens\n',
    "blank_rows.csv": "\n" + CLEAN.replace("1\n", "1\n\n,\n  \n") + ",\n\n",
    "titles.csv": "sep=,\nOur corpus\nExported by Ann, 2024\n\n" + CLEAN,
    "concatenated.csv": CLEAN.replace("1\n", '1\n\ufeff"Text",label\n'),
    "rows_end_in_a_separator.csv": 'text,label\n"Rain, at last",1,\nCafé opens,0,\n',
    "header_ends_in_a_separator.csv": CLEAN.replace("label", "label,"),
    "index_and_repeated_name.csv": ',x,text,label,x\n0,a,"Rain, at last",1,b\n1,a,Café opens,0,b\n',
    "packed.CSV.GZ": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\r\n".join(map(json.dumps, RECORDS)),
    "lines.jsonl.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "spelling.jsonl": '{"text": "Rain, at last", "label": 1}\n{"Label": 0, "TEXT": "Café opens"}',
    "wrapped.json": json.dumps({"version": 2, "articles": RECORDS}, indent=2),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{f"{way}.json": FRAME.to_json(orient=way) for way in ("records", "columns", "index", "split", "table")},
    "book.xlsx": workbook(
        notes=[["Read me"]], data=[["Title"], [], ["Text", "label"], *FRAME.to_numpy().tolist()]
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, name):
    assert cells(read(SAME[name], name)) == ROWS


@pytest.mark.parametrize(
    "name", ["titles.csv", "semicolons.csv", "index_and_repeated_name.csv", "split.json"]
)
def test_the_header_is_found_when_no_column_is_asked_for(read, name):
    content = SAME[name].replace("sep=,\n", "").replace("Ann, ", "Ann ")
    assert cells(read(content, name, columns=())) == ROWS


@pytest.mark.parametrize("last", ["x", '"two\nlines"'])
def test_text_that_pandas_would_convert_stays_as_typed(read, last):
    table = read(f"text,label\nnull,true\nNA,false\nNone,true\n007,false\n 1.50 ,true\n{last},true\n")
    assert table["text"].tolist()[:5] == ["null", "NA", "None", "007", " 1.50 "]
    assert set(table["label"]) == {"true", "false"}


def test_json_values_become_text_as_typed(read):
    table = read(
        '{"text": 1.50, "label": true}\n{"text": "cut \\ud83d", "label": NaN}\n{"label": 1}', "a.jsonl"
    )
    assert cells(table) == [["1.50", "true"], ["cut \ufffd", ""], ["", "1"]]


def test_a_field_longer_than_the_csv_modules_default_is_read(read):
    text = "word\n" * 40_000
    assert cells(read(f'text,label\n"{text}",1\n')) == [[text, "1"]]


@pytest.mark.parametrize("texts", [['"Open', "plain", 'shut"'], ['"Quoted" he said', '"Whole"', '"Open']])
def test_stray_quotes_in_a_tsv_swallow_no_rows(read, texts):
    table = read("text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts), "a.tsv")
    assert table["text"].tolist() == texts


@pytest.mark.parametrize(
    ("content", "lines"),
    [("Title\n\ntext,label\na,1\n\nb,0\n", [4, 6]), ('text,label\r\n"a\r\nb",1\r\n\r\nc,0\r\n', [2, 5])],
)
def test_the_index_is_the_line_on_which_a_row_starts(read, content, lines):
    index = read(content).index
    assert (index.name, index.tolist()) == ("line", lines)


@given(
    texts=st.lists(st.text('ab ,;\t"\n\u2028é😀', max_size=8), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, texts, separator, quoting):
    rows = [[str(number), text, "1"] for number, text in enumerate(texts)]
    path = tmp_path_factory.mktemp("written") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([["id", *COLUMNS], *rows])
    assert read_table(path, columns=COLUMNS).to_numpy().tolist() == rows


@given(
    texts=st.lists(
        st.lists(st.sampled_from(["Text", "a", *",;\t|\n"]), min_size=1, max_size=9).map("".join),
        min_size=1,
        max_size=6,
    ),
    separator=st.sampled_from(",;\t"),
)
def test_no_part_of_a_text_passes_for_the_header(tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("written") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["id", "body"], *enumerate(texts)])
    assert read_table(path, columns=["body"])["body"].tolist() == texts
    with pytest.raises(OffdomainError, match='no column "text"'):
        read_table(path, columns=["text"])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(content_module, "BLOCK_CHARACTERS", 40)
    monkeypatch.setattr(cells_module, "BATCH_ROWS", 7)


PLAIN = [f"text number {number}" for number in range(12)]


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("odd", ['say "hi"', 'a "long"\r\n' * 20, "\n" * 90, "é\t😀,"], ids=range(4))
def test_a_file_of_many_blocks_gives_its_rows_and_their_lines(read, small_blocks, separator, odd):
    rows = [[text, "1"] for text in (*PLAIN, odd, *PLAIN)]
    csv.writer(written := io.StringIO(), delimiter=separator).writerows([COLUMNS, *rows])
    table = read(written.getvalue())
    assert cells(table) == rows
    assert table.index[-1] == written.getvalue().count("\n")


def test_a_late_stray_quote_makes_all_quotes_of_a_tsv_literal(read, small_blocks):
    texts = ['"Whole"', *PLAIN, '"Open', *PLAIN]
    table = read("text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts), "a.tsv")
    assert table["text"].tolist() == texts


@pytest.mark.parametrize(("last", "fault"), [(b"a,1,\n" * 20, "3 fields"), (b"caf\xe9,1\n", "byte 0xe9")])
def test_a_fault_in_a_late_block_is_told_with_its_line(read, small_blocks, last, fault):
    with pytest.raises(OffdomainError, match=f"line 32: {fault}"):
        read(b"text,label\n" + b"some words,1\n" * 30 + last)


def test_json_keys_that_come_late_or_look_alike_keep_their_values(read, small_blocks):
    late = {"text": "b", "label": 1, "user_id": 7, "userId": 8, "tags": [1, "2", {"x": 0.5}]}
    table = read('{"text": "a"}\n' * 9 + json.dumps(late), "a.jsonl")
    assert table.iloc[0].tolist() == ["a", "", "", "", ""]
    assert table.iloc[-1].tolist() == ["b", "1", "7", "8", '[1, "2", {"x": 0.5}]']
    assert set(map(str, table.dtypes)) == {"str"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,tweet,type\n1,Rain,text\n2,Sun,photo\n"),
        ("a.csv", 'id,body\n1,"Share\nText\nRain"\n'),
        ("a.csv", 'id;body\n1;"Share\ntext,label\na,1\nb,0\nc,1"\n'),
        ("a.csv", "id,headline\n1,Rain\n2,Sun | Text | Video\n3,Snow | Sport | BBC\n"),
        ("a.csv", "message\nRain\nText\nSun\nSnow\n"),
        ("a.xlsx", workbook(one=[["message"], ["Rain"], ["Text"], ["Sun"]])),
    ],
    ids=range(6),
)
def test_a_value_that_spells_the_wanted_column_is_not_taken_for_the_header(read, name, content):
    with pytest.raises(OffdomainError, match='no column "text"'):
        read(content, name, columns=["text"])


def test_parquet_keeps_its_types_and_long_ids(tmp_path):
    pq.write_table(pa.table({"Logit ": [0.5, 1.0], "id": [2**60 + 1, None]}), tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet", columns=["logit"])
    assert (table["logit"].dtype, table["id"].tolist()) == ("float64", [2**60 + 1, None])


def test_parquet_of_many_batches_or_none_gives_every_column(tmp_path):
    ids = [*range(2**60, 2**60 + 40_000), None]
    table = pa.table([ids, ["a"] * 40_000 + ["b"], ids], names=["id", "text", "id"])
    pq.write_table(table, tmp_path / "a.parquet")
    pq.write_table(table[:0], tmp_path / "b.parquet")
    whole, empty = (read_table(tmp_path / name, columns=["text"]) for name in ("a.parquet", "b.parquet"))
    assert list(whole) == list(empty) == ["id", "text", "id.3"]
    assert (whole["id.3"].tolist(), whole.loc[40_001, "text"], len(empty)) == (ids, "b", 0)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_only_when_named(read, encoding):
    assert cells(read(CLEAN.encode(encoding), encoding=encoding)) == ROWS
    with pytest.raises(OffdomainError, match=r"line \d: byte .* is not UTF-8 text.*encoding:"):
        read(CLEAN.encode(encoding))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\n7,a,1\n8,b,0\n", "line 2: 3 fields where there should be 2"),
        ("a.csv", "text,label,note\na,1,\nb, c,0,\n", "line 3: 4 fields .* holds the separator"),
        ("a.csv", "text,label\na,1\nb\nc,0\n", "line 3: 1 field .* line break"),
        ("a.csv", 'text,label\na,1\n"b,0\nc,1\n', "line 3: a quote .* never closed"),
        ("a.csv", 'text,label\n"b,0\nc "d" e,1\n', "line 2: a quote .* on line 3"),
        ("a.csv", 'text,label\nso, he, said\n""no""\n",1\n"b",0\n', "middle of a quoted text.* lines 2 to 4"),
        ("a.csv", "text,label\na,1\nlabel,text\n0,b\n", "line 3: .* another order"),
        ("a.csv", "a,1\ntext,label\nb,1\n", "line 1: .* header comes later"),
        ("a.csv", "a,1\nb,2\ntext,label\nc,3\n", "line 1: .* header comes later"),
        ("a.csv", "text,label,text\na,1,b\n", 'columns 1 and 3 are each named "text"'),
        ("a.csv", "Title\ntexts,label\na,1\n", 'no column "text". Did you mean "texts"'),
        ("a.csv", "\n \n", "is empty"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        ("a.jsonl", '{"text": "a", "label": 1}\n\n{"text": "b", "lab', "line 3: not valid JSON"),
        ("a.jsonl", '{"text": "a", "label": 1}\n[1]\n', "line 2: found .* in place of an object"),
        ("a.json", '[{"text": "a", "label": 1, "label": 0}]', 'key "label" twice'),
        ("a.json", '[{"text": ["a"], "label": 1}]', 'record 1: "text" holds a list'),
        ("a.json", "[]", "no records"),
        ("a.parquet", "text,label", "cannot be read"),
        ("a.xlsx", "text,label", "cannot be read"),
        ("a.xlsx", workbook(one=[COLUMNS], two=[COLUMNS]), "sheets one, two"),
        ("a.xls", "", "files are not read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_malformed_file_is_refused_with_its_place_and_cause(read, name, content, message):
    with pytest.raises(OffdomainError, match=f"{name}.*{message}"):
        read(content, name)
