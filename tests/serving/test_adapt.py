import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from checkpoints import VALIDATION, make_checkpoint
from model_fixtures import NEUTRAL_WORDS
from sklearn.metrics import f1_score

from offdomain import Detector, OffdomainError
from offdomain.manifest import Calibration
from offdomain.serving.drift import DriftWarning
from offdomain.serving.sample import write_sample


def shifted(count, seed):
    """Every text says "hoax", and the fifth that is fake says it more often."""
    random = np.random.default_rng(seed)
    fake = random.random(count) < 0.2
    texts = [" ".join(["hoax"] * (1 + 5 * is_fake) + [*random.choice(NEUTRAL_WORDS, 6)]) for is_fake in fake]
    return pd.DataFrame({"text": texts, "truth": np.where(fake, "fake", "real")})


POOL, LATER = shifted(400, 0), shifted(400, 1)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return Detector.load(make_checkpoint(tmp_path_factory.mktemp("adapt") / "model").folder)


def labelled(detector, size=50):
    sample = detector.sample(POOL["text"], size)
    return sample.assign(label=np.where(sample["text"].str.count("hoax") > 1, "fake", "real"))


def macro_f1(model):
    return f1_score(LATER["truth"], model.checkpoint.predict(LATER["text"])["prediction"], average="macro")


def test_the_two_commands_mend_a_collapse_and_leave_the_model_alone(detector, tmp_path):
    def adapt(*options):
        command = [sys.executable, "-m", "offdomain", "adapt", detector.address, "pool.csv", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    POOL.to_csv(tmp_path / "pool.csv", index=False)
    assert "50 random texts to to-label.csv" in adapt()
    sample = pd.read_csv(tmp_path / "to-label.csv")
    assert sample["label"].isna().all() and sample["text"].tolist() == labelled(detector)["text"].tolist()
    sample.assign(label=labelled(detector)["label"]).to_csv(tmp_path / "to-label.csv", index=False)
    assert "Expected gain" in adapt("--labels", "to-label.csv", "--out", "mended")

    mended = Detector.load(tmp_path / "mended")
    lineage, gain = mended.checkpoint.manifest.adaptation, macro_f1(mended) - macro_f1(detector)
    assert gain > 0.6 and lineage.gain[1] <= gain <= lineage.gain[2]
    assert (lineage.parent_digest, lineage.pool, lineage.labels) == (
        detector.checkpoint.manifest.digest,
        "pool.csv",
        50,
    )
    assert Detector.load(detector.address).checkpoint.manifest == detector.checkpoint.manifest
    assert detector.checkpoint.scores and not mended.checkpoint.scores


def test_the_warning_names_adapt_and_ends_once_adapted(detector, tmp_path):
    with pytest.warns(DriftWarning, match="offdomain adapt"):
        before = detector.predict(LATER["text"])
    with warnings.catch_warnings(action="error", category=DriftWarning):
        detector.predict(VALIDATION.texts)
        after = detector.adapt(POOL["text"], labelled(detector), out=tmp_path).predict(LATER["text"])
    share = (LATER["truth"] == "fake").mean()
    assert abs(after["probability"].mean() - share) < 0.07 < abs(before["probability"].mean() - share)
    for answer in (before, after):
        assert ((answer["probability"] > answer["threshold"]) == (answer["prediction"] == "fake")).all()


def test_the_threshold_stays_without_evidence(detector, tmp_path):
    sample = detector.sample(VALIDATION.texts)
    sample["label"] = sample["text"].str.startswith("hoax").astype(int)
    same = detector.adapt(VALIDATION.texts, sample, out=tmp_path / "same")
    assert same.checkpoint.manifest.threshold == 0 and "stays" in same.adaptation
    assert same.checkpoint.manifest.calibration == detector.checkpoint.manifest.calibration
    assert same.checkpoint.scores == detector.checkpoint.scores


def test_without_labels_the_sources_share_is_called_fake(detector, tmp_path):
    with pytest.raises(OffdomainError, match="either --labels or --without-labels"):
        detector.adapt(POOL["text"], out=tmp_path)
    blind = detector.adapt(POOL["text"], without_labels=True, out=tmp_path)
    assert (blind.predict(POOL["text"])["prediction"] == "fake").mean() == pytest.approx(1 / 3, abs=0.01)
    assert "hide a real rise" in blind.adaptation and blind.checkpoint.manifest.adaptation.gain is None


def test_a_ceiling_holds_on_later_texts_and_needs_only_real_labels(detector, tmp_path):
    real = POOL.loc[POOL["truth"] == "real", "text"]
    with pytest.raises(OffdomainError, match="takes 59 texts labelled real, and there are 50"):
        detector.adapt(
            real, detector.sample(real).assign(label="real"), out=tmp_path, max_false_positive_rate=0.05
        )
    sample = detector.sample(real, 100).assign(label="real")
    strict = detector.adapt(real, sample, out=tmp_path, max_false_positive_rate=0.05)
    later = strict.checkpoint.predict(LATER["text"])["prediction"]
    assert (later[LATER["truth"] == "real"] == "fake").mean() <= 0.05
    assert (later[LATER["truth"] == "fake"] == "fake").mean() > 0.8
    with pytest.raises(OffdomainError, match="Adapt its parent"):
        strict.adapt(real, sample, out=tmp_path.with_name("twice"))
    with pytest.raises(OffdomainError, match=r"ceiling of 0\.05"):
        strict.adapt(LATER["text"], without_labels=True, out=tmp_path.with_name("twice"))


def test_labels_as_a_spreadsheet_saves_them_give_the_same_model(detector, tmp_path):
    sample = labelled(detector, 80)
    assert sample["id"][:50].tolist() == labelled(detector)["id"].tolist()
    clean = detector.adapt(POOL["text"], sample[:50], out=tmp_path / "clean").checkpoint.manifest
    sample["label"] = [*sample["label"][:50].map({"fake": " FAKE", "real": "0.0"}), *[""] * 30]
    saved = sample.sort_values("text").assign(text="caf\xe9").rename(columns=str.upper)
    saved.to_csv(tmp_path / "labels.csv", sep=";", index=False, encoding="cp1252")
    with pytest.raises(OffdomainError, match="--labels-encoding"):
        detector.adapt(POOL["text"], tmp_path / "labels.csv", out=tmp_path / "saved")
    again = detector.adapt(
        POOL["text"], tmp_path / "labels.csv", out=tmp_path / "saved", labels_encoding="cp1252"
    )
    assert again.checkpoint.manifest == clean


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s.assign(label="true"), 'row 0: the label is "true"'),
        (lambda s: s.assign(label=""), "no labels yet"),
        (lambda s: s.assign(label="real"), "All 50 labelled texts are real"),
        (lambda s: s.assign(label=(s["label"] == "real").astype(int)), "backwards.*1 is fake"),
        (lambda s: s[:10], "10 labelled texts are too few"),
        (lambda s: s[::2], "no longer random"),
        (lambda s: s.assign(id=s["id"] + "0"), "no text in this pool"),
        (lambda s: pd.concat([s, s.assign(label="fake")]), "twice"),
        (lambda s: s.drop(columns="id"), "needs the columns id and label"),
    ],
)
def test_labels_that_would_mislead_are_refused(detector, tmp_path, spoil, message):
    with pytest.raises(OffdomainError, match=message):
        detector.adapt(POOL["text"], spoil(labelled(detector)), out=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_nothing_of_the_users_is_overwritten(detector, tmp_path):
    (tmp_path / "mine.csv").write_text("an hour's work")
    with pytest.raises(OffdomainError, match="may hold your labels"):
        write_sample(labelled(detector), tmp_path / "mine.csv")
    for out in (tmp_path, tmp_path / "mine.csv", detector.address):
        with pytest.raises(OffdomainError, match="not an empty folder"):
            detector.adapt(POOL["text"], labelled(detector), out=out)
    with pytest.raises(OffdomainError, match="outside the model's own"):
        detector.adapt(POOL["text"], labelled(detector), out=detector.checkpoint.folder / "adapted" / "v1")
    with pytest.raises(OffdomainError, match="--out FOLDER"):
        detector.adapt(POOL["text"], labelled(detector))
    assert (tmp_path / "mine.csv").read_text() == "an hour's work"


@pytest.mark.parametrize("spread", [0.01, 1, 10])
def test_calibration_finds_the_true_probabilities_at_any_scale_of_the_logits(spread):
    random = np.random.default_rng(0)
    scores = random.normal(size=3000)
    truth = 1 / (1 + np.exp(1 - 2 * scores))
    line = Calibration.fitted(5 + spread * scores, (random.random(3000) < truth).astype(np.int8))
    assert np.abs(line.probability(5 + spread * scores) - truth).max() < 0.04
