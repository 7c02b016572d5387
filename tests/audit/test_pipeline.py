import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from audited import audit_of, corpus_of, marked, prose

from offdomain.audit import cues, lengths
from offdomain.audit.digests import rows_digest
from offdomain.audit.pipeline import TokenWindow, write_audit
from offdomain.corpora.read import read_corpus
from offdomain.report.audit_page import render_audit
from offdomain.spec.corpus import CorpusSpec
from offdomain.text.cleaner import Cleaner


def test_the_files_hold_the_audit(tmp_path):
    audit = audit_of(marked("wire", positive="=cmd {}"), marked("other", seed=1), external=["other"])
    write_audit(audit, tmp_path)
    rows = pd.read_parquet(tmp_path / "rows.parquet")
    pd.testing.assert_frame_equal(rows, audit.rows)
    assert pd.read_parquet(tmp_path / "dropped.parquet").empty
    corpora = pd.read_csv(tmp_path / "corpora.csv")
    contract = ["rows_read", "rows_kept", "positive_share", "shortcut_coverage"]
    assert corpora[contract].to_numpy().tolist() == [[200, 200, 0.5, 0]] * 2
    assert corpora["length_auroc"].tolist() == [1, 0.5]
    assert pd.read_csv(tmp_path / "overlap.csv")["shared"].tolist() == [0]
    assert pd.read_csv(tmp_path / "cues.csv")["example"][0].startswith("'=cmd")
    splits = pd.read_csv(tmp_path / "splits.csv")
    assert splits["rows"].tolist() == [140, 30, 30, 200]
    assert splits["digest"][3] == rows_digest(rows["text"][200:], rows["label"][200:])


@pytest.mark.parametrize("external", [[], ["noisy"]])
def test_no_measurement_depends_on_the_order_of_the_rows(external, monkeypatch):
    monkeypatch.setattr(cues, "SAMPLE_ROWS", (120, 120))
    monkeypatch.setattr(lengths, "TOKENIZED_ROWS", 50)
    chance = np.random.default_rng(0)
    labels = np.arange(600) % 2
    looks = labels ^ (chance.random(600) < 0.15)
    texts = prose(np.where(looks, chance.choice([8, 40], 600), 20) + chance.integers(0, 6, 600))
    terms = chance.choice(Cleaner().terms, 600)
    corpus = corpus_of("noisy", list(map("{} {}{}".format, terms, texts, np.where(looks, "!", ""))), labels)
    window = TokenWindow("words", 20, lambda texts: np.array([text.count(" ") >= 20 for text in texts]))
    first, second = (
        audit_of(replace(corpus, rows=rows), external=external, window=window)
        for rows in (corpus.rows, corpus.rows.sample(frac=1, random_state=1))
    )
    assert len(first.cues)
    for table in ("corpora", "splits", "shortcuts", "cues", "lengths", "length_bins", "findings"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), obj=table)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("beside", [[], [marked("whole", seed=1)]], ids=["alone", "beside another"])
@pytest.mark.parametrize(
    ("texts", "labels", "empty"),
    [
        (prose([9] * 30), [0] * 30, ["shortcut_macro_f1", "length_auroc", "cue_macro_f1"]),
        (prose([9]), [1], ["shortcut_macro_f1", "length_auroc", "cue_macro_f1"]),
        (["cat", "dog"], [0, 1], ["shortcut_macro_f1", "cue_macro_f1"]),
        (["", " "], [0, 1], ["positive_share", "shortcut_macro_f1", "length_auroc", "cue_macro_f1"]),
    ],
    ids=["one class", "one row", "two rows", "nothing left"],
)
def test_what_cannot_be_measured_stays_empty(texts, labels, empty, beside, tmp_path):
    audit = audit_of(corpus_of("thin", texts, labels), *beside, external=["thin"])
    row = audit.corpora.iloc[0][["positive_share", "shortcut_macro_f1", "length_auroc", "cue_macro_f1"]]
    assert row.index[row.isna()].tolist() == empty
    write_audit(audit, tmp_path)
    assert ">nan" not in render_audit(audit, "Thin")


def test_neither_torch_nor_ray_is_imported():
    code = "import sys, offdomain.audit.pipeline, offdomain.report.audit_page; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "ray", "matplotlib.pyplot"} & set(loaded.split())


def audit_of_preset(preset, path):
    audit = audit_of(read_corpus(preset, CorpusSpec(preset=preset, path=str(path)), path.parent))
    return audit, audit.findings.set_index("check")


def test_isot_is_given_away_by_reuters_and_then_by_style(real_data):
    audit, findings = audit_of_preset("isot", real_data / "isot")
    assert audit.corpora["shortcut_macro_f1"][0] == pytest.approx(0.994, abs=0.005)
    assert audit.shortcuts["beats_chance"].tolist() == [True, False]
    assert findings.index[0] == "source terms"
    assert audit.corpora["cue_macro_f1"][0] > 0.85


def test_the_length_confound_of_ax_to_grind_is_found(real_data):
    audit, findings = audit_of_preset("ax_to_grind", real_data / "ax_to_grind")
    assert findings.loc["length", "severity"] == "high"
    assert audit.lengths["mean_words"].tolist() == pytest.approx([34, 116], rel=0.05)


def test_the_garbled_characters_of_the_combined_corpus_are_found(real_data):
    _, findings = audit_of_preset("combined_corpus", real_data / "combined_corpus/train_003_repaired.csv")
    assert findings["finding"].iloc[0].startswith("Garbled characters")
    assert "of real rows and 0% of fake rows" in findings["finding"].iloc[0]
