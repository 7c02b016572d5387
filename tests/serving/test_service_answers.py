from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from checkpoints import make_checkpoint
from tiny_models import make_tiny_encoder

from offdomain.models.families import BASELINES
from offdomain.probes import internals
from offdomain.serving import occlusion
from offdomain.serving.answers import explain, predict

ENCODERS = ("bert", "roberta")


@pytest.fixture(scope="module")
def checkpoint_of(tmp_path_factory):
    @cache
    def make(name):
        home = tmp_path_factory.mktemp(name)
        encoder = make_tiny_encoder(home / "tiny", name) if name in ENCODERS else None
        return make_checkpoint(home / "model", encoder, name)

    return make


def carry_on():
    pass


def spelt(explanation):
    return "".join(" " * word.spaced + word.text for word in explanation.words)


@pytest.mark.parametrize("name", [*BASELINES, *ENCODERS])
def test_every_family_explains_the_cleaned_text(checkpoint_of, name):
    found = explain(checkpoint_of(name), "<b>hoax</b>, the  news 新闻", carry_on)
    assert (spelt(found), found.complete) == ("hoax, the news 新闻", True)
    assert found.words[0].attribution != 0
    assert explain(checkpoint_of(name), " ", carry_on).words == []


@pytest.mark.parametrize("name", BASELINES)
def test_a_words_occurrences_share_what_the_logit_loses_without_it(checkpoint_of, name):
    checkpoint = checkpoint_of(name)
    first, unknown, _, mark, second = explain(checkpoint, "Hoax unheard news, hoax", carry_on).words
    whole, without = checkpoint.predict(["hoax unheard news hoax", "xyz unheard news xyz"])["logit"]
    assert first.attribution == second.attribution == pytest.approx((whole - without) / 2, abs=1e-6)
    assert first.attribution > 0
    assert (unknown.attribution, mark.attribution) == pytest.approx((0, 0), abs=1e-6)


def test_a_text_too_long_to_explain_whole_says_so(checkpoint_of, monkeypatch):
    text = "hoax news hoax council report"
    monkeypatch.setattr(occlusion, "CHARACTERS_SCORED", 2 * len(text))
    found = explain(checkpoint_of("tfidf-logistic"), text, carry_on)
    assert (spelt(found), found.complete) == ("hoax news hoax", False)


@pytest.mark.parametrize(
    ("name", "text", "read", "words"),
    [
        ("tfidf-logistic", "the news " * 500, 1000, 1000),
        ("tfidf-logistic", "新闻报道", 4, 4),
        # The LSTM's window holds 256 words that it knows.
        ("lstm", "unheard news " * 300, 512, 600),
        ("lstm", "news " * 255 + "unheard", 256, 256),
        # 30 tokens lie between the special ones.
        ("bert", "news " * 30, 30, 30),
        ("bert", "news " * 31, 30, 31),
        ("bert", "news " * 29 + "xyz", 29, 30),
        ("roberta", "a " + "news " * 5000, 30, 5001),
    ],
    ids=lambda value: str(value)[:14],
)
def test_the_words_read_are_those_wholly_in_the_window(checkpoint_of, monkeypatch, name, text, read, words):
    (found,) = predict(checkpoint_of(name), [text])
    assert (found.words_read, found.words) == (read, words)
    monkeypatch.setattr(internals, "token_spans", lambda *_: None)
    if not text.endswith("xyz"):
        assert predict(checkpoint_of(name), [text]) == [found]


def test_verdicts_and_an_explanation_do_not_disturb_each_other(checkpoint_of):
    checkpoint, texts = checkpoint_of("bert"), ["hoax the news " * 20, "council report"]
    verdicts, explanation = predict(checkpoint, texts), explain(checkpoint, texts[0], carry_on)
    with ThreadPoolExecutor(1) as other:
        explained = other.submit(lambda: [explain(checkpoint, texts[0], carry_on) for _ in range(3)])
        while not explained.done():
            assert predict(checkpoint, texts) == verdicts
    assert explained.result() == [explanation] * 3


@pytest.mark.parametrize("name", ["tfidf-logistic", "bert"])
def test_an_explanation_can_be_ended_early(checkpoint_of, name):
    with pytest.raises(ZeroDivisionError):
        explain(checkpoint_of(name), "hoax", lambda: 1 / 0)
