import gzip
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from model_fixtures import SETTINGS, TRAIN, VALIDATION, examples
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from offdomain import OffdomainError
from offdomain.models import features
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Examples, Model
from offdomain.models.words import words_of

FAMILY = FAMILIES["tfidf-logistic"]
MODEL = Model("tfidf-logistic", "tfidf-logistic", "", "", 0, None)


def fit(train=TRAIN, validation=VALIDATION, seed=1, **changes):
    return FAMILY.fit(MODEL, replace(SETTINGS, **changes), seed, train, validation, None)


def rows(texts, labels):
    return Examples(texts, np.array(labels, np.int8))


@pytest.mark.parametrize("weighted", [True, False])
def test_logits_equal_scikit_learns_pipeline(weighted, monkeypatch):
    monkeypatch.setattr(features, "ROWS_AT_ONCE", 5)
    reference = make_pipeline(
        TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), min_df=2, max_df=0.9, sublinear_tf=True),
        LogisticRegression(class_weight="balanced" if weighted else None),
    ).fit(TRAIN.texts, TRAIN.labels)
    logits = fit(class_weights=weighted).validation_logits
    np.testing.assert_allclose(logits, reference.decision_function(VALIDATION.texts), atol=1e-8)


def test_only_class_weights_change_the_fit():
    changed = fit(seed=9, learning_rate=1.0, max_tokens=3, epochs=9, precision="bfloat16")
    np.testing.assert_array_equal(changed.validation_logits, fit().validation_logits)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Fake, NEWS!!! -- 2020_x", ["fake", "news", "2020", "x"]),
        ("Fake, NEWS!!! — 2020_x", ["fake", "news", "2020", "x"]),
        ("جھُوٹی خَبَر۔ سچ", ["جھُوٹی", "خَبَر", "سچ"]),
        ("झूठी ख़बरें।", ["झूठी", "ख़बरें"]),
        ("Cafe\u0301 CAFÉ", ["café", "café"]),
        ("假新闻abc", ["假", "新", "闻", "abc"]),
    ],
)
def test_words_keep_their_marks_and_lose_case_and_punctuation(text, words):
    assert words_of(text) == words


def test_texts_without_spaces_are_not_kept_in_memory():
    tracemalloc.start()
    lengths = {len(words_of(chr(0x4E00 + start) + "新闻" * 250)) for start in range(50)}
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (lengths, kept < 50 * 1000) == ({501}, True)


def test_a_word_in_nearly_every_row_is_ignored():
    classifier = fit(rows([f"{text} everywhere" for text in TRAIN.texts], TRAIN.labels)).classifier
    plain, padded = classifier.logits(["hoax", "hoax everywhere everywhere"])
    assert plain == padded


def test_the_most_widespread_terms_are_kept_under_the_cap(monkeypatch):
    monkeypatch.setattr(features, "MOST_TERMS", 2)
    trained = fit(rows(["z y", "x z", "z w y", "w x", "q"], [0, 1, 0, 1, 0]))
    assert trained.classifier.features.terms == ["w", "z"]


@pytest.mark.parametrize("texts", [["one", "two", "three"], ["", "!", "?"], ["same"] * 3])
def test_a_corpus_without_a_usable_term_collapses_to_the_prior(texts, tmp_path):
    trained = fit(rows(texts, [0, 0, 1]), class_weights=False)
    trained.classifier.save(tmp_path)
    assert trained.outcome == "collapsed"
    np.testing.assert_allclose(FAMILY.load(tmp_path, SETTINGS).logits(["one", ""]), np.log(1 / 2))


def test_training_rows_of_one_class_are_refused():
    with pytest.raises(OffdomainError, match="0 positive and 2 negative"):
        fit(rows(["a", "b"], [0, 0]))


def test_a_saved_fit_is_json_and_gives_the_same_bits(tmp_path):
    classifier, texts = fit().classifier, examples(30, seed=4).texts
    classifier.save(tmp_path / "saved")
    assert [json.loads(path.read_bytes())["version"] for path in (tmp_path / "saved").iterdir()] == [1]
    np.testing.assert_array_equal(
        FAMILY.load(tmp_path / "saved", SETTINGS).logits(texts), classifier.logits(texts)
    )
    assert classifier.logits([]).shape == (0,)


def read_articles(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        labels = {
            f"{row.get('title', '')} {row['text']}": row["label"] == "fake" for row in map(json.loads, file)
        }
    return list(labels), list(labels.values())


def fit_and_test(path):
    texts, labels = read_articles(path)
    texts, test_texts, labels, test_labels = train_test_split(
        texts, labels, test_size=0.3, stratify=labels, random_state=0
    )
    trained = fit(rows(texts, labels), rows(test_texts, test_labels))
    return trained.classifier, f1_score(test_labels, trained.validation_logits > 0, average="macro")


def test_politifact_is_learnt_and_collapses_on_gossipcop(real_data):
    classifier, in_domain = fit_and_test(real_data / "fakenewsnet/politifact.jsonl")
    texts, labels = (part[::16] for part in read_articles(real_data / "fakenewsnet/gossipcop.jsonl.gz"))
    logits = classifier.logits(texts)
    assert in_domain == pytest.approx(0.888, abs=0.05)
    assert f1_score(labels, logits > 0, average="macro") == pytest.approx(0.253, abs=0.07)
    assert roc_auc_score(labels, logits) == pytest.approx(0.608, abs=0.05)


def test_urdu_is_learnt(real_data):
    articles = list(
        map(json.loads, (real_data / "bend_the_truth/bend_the_truth.jsonl").read_bytes().splitlines())
    )
    train, test = (
        rows(
            *zip(
                *((row["text"], row["label"] == "fake") for row in articles if row["split"] == split),
                strict=True,
            )
        )
        for split in ("train", "test")
    )
    assert f1_score(test.labels, fit(train, test).validation_logits > 0, average="macro") > 0.7
