import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from model_fixtures import SETTINGS, examples
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from offdomain import OffdomainError
from offdomain.analysis.platt import platt
from offdomain.files import folder_digest
from offdomain.models import features, forest
from offdomain.models.families import BASELINES, FAMILIES
from offdomain.models.protocol import Examples, Model

pytestmark = pytest.mark.usefixtures("one_thread")
each_baseline = pytest.mark.parametrize("name", BASELINES)
URDU = str.maketrans("abcdefghijklmnopqrstuvwxyz", "بپتٹثجچحخدڈذرڑزژسشصضطظعغفق")


def noisy(count, seed):
    rows = examples(count, seed)
    return Examples(rows.texts, rows.labels ^ (np.arange(count) % 7 == 1))


TRAIN, VALIDATION, TEXTS = noisy(60, 0), noisy(30, 1), [*examples(20, 2).texts, "", "unseen"]


def fit(name, train=TRAIN, validation=VALIDATION, seed=1, **changes):
    model = Model(name, name, "", "", 0, None)
    return FAMILIES[name].fit(model, replace(SETTINGS, **changes), seed, train, validation)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("name", ["tfidf-naive-bayes", "tfidf-svm", "tfidf-forest"])
def test_probabilities_equal_scikit_learns(name, weighted, monkeypatch):
    monkeypatch.setattr(features, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr(forest, "CELLS_AT_ONCE", 150)
    monkeypatch.setattr("offdomain.analysis.platt.SLOPE_PRIOR_WIDTH", np.inf)
    # scikit-learn softens Platt's targets by weight and not by count, so the two agree on equal classes.
    validation = Examples(
        [*VALIDATION.texts, *examples(12, 5).texts[::3]], np.append(VALIDATION.labels, [1] * 4)
    )
    assert validation.labels.mean() == 0.5
    vectors = TfidfVectorizer(
        token_pattern=r"\w+", ngram_range=(1, 2), min_df=2, max_df=0.9, sublinear_tf=True
    )
    reference = {
        "tfidf-naive-bayes": MultinomialNB(),
        "tfidf-svm": LinearSVC(loss="hinge", max_iter=100_000, random_state=0),
        "tfidf-forest": RandomForestClassifier(random_state=1),
    }[name]
    weights = compute_sample_weight("balanced" if weighted else None, TRAIN.labels)
    reference.fit(vectors.fit_transform(TRAIN.texts), TRAIN.labels, sample_weight=weights)
    if name == "tfidf-svm":
        reference = CalibratedClassifierCV(FrozenEstimator(reference))
        reference.fit(vectors.transform(validation.texts), validation.labels)
    expected = reference.predict_proba(vectors.transform(TEXTS))[:, 1]
    if name == "tfidf-forest":
        expected = expected.clip(0.005, 0.995)
    logits = fit(name, validation=validation, class_weights=weighted).classifier.logits(TEXTS)
    np.testing.assert_allclose(expit(logits), expected, atol=1e-5 if name == "tfidf-svm" else 1e-10)


@each_baseline
def test_a_seed_gives_the_same_bytes_under_any_budget_and_loads_to_the_same_logits(name, tmp_path):
    first = fit(name)
    first.classifier.save(tmp_path / "a")
    fit(name, learning_rate=1.0, max_tokens=3, batch_size=1, epochs=1).classifier.save(tmp_path / "b")
    fit(name, seed=2**32 - 1).classifier.save(tmp_path / "c")
    assert folder_digest(tmp_path / "a") == folder_digest(tmp_path / "b")
    assert (folder_digest(tmp_path / "a") != folder_digest(tmp_path / "c")) == (
        name in ("lstm", "tfidf-forest")
    )
    loaded = FAMILIES[name].load(tmp_path / "a", SETTINGS)
    np.testing.assert_array_equal(loaded.logits(VALIDATION.texts), first.validation_logits)
    logits = loaded.logits(TEXTS)
    assert np.isfinite(logits).all() and loaded.logits([]).shape == (0,)
    np.testing.assert_array_equal(loaded.logits(TEXTS[::-1]), logits[::-1])
    np.testing.assert_allclose([loaded.logits([text])[0] for text in TEXTS], logits, atol=1e-5)


@each_baseline
def test_urdu_is_learnt_without_its_punctuation_or_a_word_that_is_everywhere(name):
    train, validation = (
        Examples([f"{text.translate(URDU)} ہے" for text in rows.texts], rows.labels)
        for rows in (examples(200), examples(30, 1))
    )
    trained = fit(name, train, validation)
    assert f1_score(validation.labels, trained.validation_logits > 0, average="macro") > 0.9
    changed = [text.replace(" ", "، ") + "؟۔! ہے ہے" for text in validation.texts]
    np.testing.assert_array_equal(trained.classifier.logits(changed), trained.validation_logits)


@each_baseline
def test_class_weights_lift_the_rare_class(name):
    rows = Examples(["aa", "bb"] * 160, (np.arange(320) % 10 < 2).astype(np.int8))
    plain, weighted = (
        fit(name, rows, rows, class_weights=on).validation_logits.mean() for on in (False, True)
    )
    assert abs(weighted) < 0.3 and plain < weighted - 0.1


@each_baseline
def test_rows_without_a_usable_word_collapse(name, tmp_path):
    trained = fit(name, Examples(["", "!", "one"], np.array([0, 0, 1], np.int8)))
    trained.classifier.save(tmp_path)
    assert trained.outcome == "collapsed"
    assert np.isfinite(FAMILIES[name].load(tmp_path, SETTINGS).logits(TEXTS)).all()


@pytest.mark.parametrize("name", ["tfidf-svm", "lstm"])
def test_validation_rows_of_one_class_are_refused(name):
    with pytest.raises(OffdomainError, match="validation rows lack a class"):
        fit(name, validation=Examples(["a", "b"], np.zeros(2, np.int8)))


@pytest.mark.parametrize("margins", [[-1, 1], [0.3, 0.31], [0, 0], [1, -1], [-1] * 50 + [1] * 50])
def test_calibration_on_few_separable_or_reversed_rows_is_modest_and_keeps_the_ranking(margins):
    labels = np.repeat(np.array([0, 1], np.int8), len(margins) // 2)
    slope, offset = platt(np.array(margins, float), labels, np.ones(len(labels)))
    assert slope > 0 and slope + abs(offset) <= np.log(len(labels) / 2 + 1) + 1e-6


def test_the_lstm_keeps_its_best_epoch():
    trained = fit("lstm", noisy(200, 0), Examples(VALIDATION.texts, 1 - VALIDATION.labels))
    scores = [epoch.validation_macro_f1 for epoch in trained.epochs]
    assert trained.best_epoch == 1 + np.argmax(scores) < len(scores) < 10
    np.testing.assert_array_equal(trained.classifier.logits(VALIDATION.texts), trained.validation_logits)


def test_a_baseline_loads_no_heavy_library_beyond_its_requirements():
    modules = ", ".join(FAMILIES[name].module for name in BASELINES if not FAMILIES[name].requirements)
    script = f"""
import sys, {modules}
assert not {{"torch", "safetensors"}} & set(sys.modules)
import offdomain.models.lstm
assert not {{"transformers", "accelerate", "tokenizers"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
