import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import make_tiny_encoder
from tokenizers import AddedToken, Tokenizer, models
from transformers import AutoTokenizer, BertweetTokenizer

from offdomain import OffdomainError
from offdomain.models import window as window_module
from offdomain.models.tokens import head_encodings
from offdomain.models.window import Window, window_of

PIECES = [
    *(
        "the",
        "officials",
        "shocking",
        "'ll",
        "'",
        ".",
        "1234",
        "a" * 120,
        "é",
        "e\u0301",
        "中文",
        "خَبَر",
        "😀",
    ),
    *(
        " ",
        " ",
        " ",
        " " * 60,
        "\n",
        "\x00" * 50,
        "\u200b",
        "<mask>",
        "[MASK]",
        "</s>",
        "the secret of the news",
    ),
]
texts = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def windows(request, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    tokenizer = AutoTokenizer.from_pretrained(tiny(request.param))
    tokenizer.add_tokens([AddedToken("the secret of the news", lstrip=True)])
    tokenizer.save_pretrained(folder)
    return tokenizer, {size: Window(folder, size) for size in (3, 4, 6, 11, 20)}


@given(batch=st.lists(texts, min_size=1, max_size=6))
def test_tokenising_the_head_gives_the_ids_of_tokenising_it_all(windows, batch):
    tokenizer, by_size = windows
    for size, window in by_size.items():
        expected = tokenizer(batch, truncation=True, max_length=size)["input_ids"]
        assert [ids.tolist() for ids in window.ids(batch)] == expected


@pytest.mark.parametrize("ending", ["the secret of the news", "<mask>", "officials", "a" * 101])
def test_a_cut_at_any_place_in_a_token_changes_no_id(windows, ending):
    tokenizer, by_size = windows
    batch = [f"a{' ' * gap}{ending} and the news" for gap in range(60)]
    expected = tokenizer(batch, truncation=True, max_length=4)["input_ids"]
    assert [ids.tolist() for ids in by_size[4].ids(batch)] == expected


def test_only_the_head_of_a_long_article_is_tokenised(tiny):
    tokenizer = Tokenizer.from_file(str(tiny() / "tokenizer.json"))
    (encoding,) = head_encodings(tokenizer, ["officials said " * 100_000], 30)
    assert 30 < len(encoding) < 150


def test_a_tokenizer_that_does_not_split_words_reads_the_whole_text():
    tokenizer = Tokenizer(models.BPE({"a": 0}, []))
    assert [len(encoding) for encoding in head_encodings(tokenizer, ["a" * 500], 4)] == [500]


def test_the_start_is_kept_whatever_the_tokenizers_config_says(tiny, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(make_tiny_encoder(tmp_path), truncation_side="left")
    tokenizer.backend_tokenizer.enable_truncation(4, direction="left")
    tokenizer.backend_tokenizer.enable_padding(direction="left", length=40)
    tokenizer.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "tokenizer_config.json").read_text())["truncation_side"] == "left"
    window = Window(tmp_path, 5)
    long, short = map(tokenizer.convert_ids_to_tokens, window.ids(["the secret hoax of the council", "a"]))
    assert (long, short) == (["[CLS]", "the", "secret", "hoax", "[SEP]"], ["[CLS]", "a", "[SEP]"])
    window.tokenizer.save_pretrained(tmp_path / "saved")
    saved = AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert saved.convert_ids_to_tokens(saved("the secret hoax of the", truncation=True)["input_ids"]) == long


def test_a_tokenizer_written_in_python_is_used_as_it_is(tmp_path):
    (tmp_path / "vocab.txt").write_text("a 1\nb 1\n")
    (tmp_path / "bpe.codes").write_text("a b 1\n")
    tokenizer = BertweetTokenizer(str(tmp_path / "vocab.txt"), str(tmp_path / "bpe.codes"))
    tokenizer.save_pretrained(tmp_path / "saved")
    (ids,) = Window(tmp_path / "saved", 4).ids(["a b b a"])
    assert tokenizer.convert_ids_to_tokens(ids) == ["<s>", "a", "b", "</s>"]


def test_half_a_surrogate_pair_is_read_as_a_question_mark(tiny):
    (broken,), (mended,) = (Window(tiny(), 8).ids([text]) for text in ("the \ud83d", "the ?"))
    assert broken.tolist() == mended.tolist()


def test_a_text_is_tokenised_once_until_the_cache_is_full(tiny, monkeypatch):
    monkeypatch.setattr(window_module, "BYTES_KEPT", 1000)
    window = Window(tiny(), 8)
    (first,) = window.ids(["the news"])
    assert window.ids(["a", "the news", "of", "and"])[1] is first
    (again,) = window.ids(["the news"])
    assert again is not first
    assert again.tolist() == first.tolist()


def test_a_changed_tokenizer_is_not_served_from_the_cache(tmp_path):
    before = window_of(make_tiny_encoder(tmp_path), 16)
    assert window_of(tmp_path, 16) is before
    after = window_of(make_tiny_encoder(tmp_path, texts=["zebra"]), 16)
    assert (len(before.ids(["zebra"])[0]), len(after.ids(["zebra"])[0])) == (7, 3)


def test_a_window_with_no_room_for_text_is_refused(tiny):
    with pytest.raises(OffdomainError, match="max_tokens is 2"):
        Window(tiny(), 2)
