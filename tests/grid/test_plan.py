import json
import os
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from studies import BUDGET, edit_study, write_corpus, write_study

from offdomain import OffdomainError, Study
from offdomain.grid.plan import check_budget


def keys(folder):
    return {fit.name: fit.key for fit in Study.load(folder).plan().fits}


def test_the_guard_holds_after_planning(tmp_path, study_encoder):
    first, second, *_ = Study.load(write_study(tmp_path, encoder=study_encoder)).plan().fits
    tuned = replace(second, settings=replace(second.settings, learning_rate=1.0))
    with pytest.raises(OffdomainError, match="has another budget than north / tfidf-logistic"):
        check_budget([first, tuned])


def test_a_window_beyond_the_models_is_refused(tmp_path, study_encoder):
    write_study(tmp_path, encoder=study_encoder, ablations={"long": {"budget": {"max_tokens": 129}}})
    with pytest.raises(OffdomainError, match=r"ablations.long.budget.max_tokens is 129.*at most 128"):
        Study.load(tmp_path).plan()


def test_a_mistyped_model_is_refused_before_the_audit(tmp_path):
    with pytest.raises(OffdomainError, match='Did you mean "tfidf-logistic"'):
        Study.load(write_study(tmp_path, models=["tfidf-logistc"])).plan()
    assert not (tmp_path / "out/audit").exists()


def test_moving_the_study_reordering_its_rows_and_appending_a_corpus_keep_every_key(tmp_path):
    before = keys(write_study(tmp_path / "a", sample=40))
    moved = write_study(tmp_path / "b", corpora=("north", "south", "east"), sample=40)
    header, *lines = (moved / "north.csv").read_text().splitlines()
    (moved / "north.csv").write_text("\n".join([header, *reversed(lines)]))
    assert keys(moved).items() > before.items()


def test_changed_data_is_noticed_though_its_size_and_time_are_the_same(tmp_path):
    before = keys(write_study(tmp_path))
    file = tmp_path / "north.csv"
    written = file.stat()
    file.write_bytes(file.read_bytes().replace(b"hoax", b"scam"))
    os.utime(file, ns=(written.st_atime_ns, written.st_mtime_ns))
    after = keys(tmp_path)
    assert [name for name in before if before[name] != after[name]] == ["north / tfidf-logistic / seed 1"]


def test_a_sample_is_stratified_and_the_raw_ablation_has_the_same_rows(tmp_path):
    write_study(tmp_path, sample=30, train={"north": []}, ablations={"raw": {"text": "raw"}})
    write_corpus(tmp_path / "north.csv", 1, labels=("real", "real", "fake"))
    text = (tmp_path / "north.csv").read_text()
    (tmp_path / "north.csv").write_text(text.replace("report", "<b>report</b>"))
    base, raw = Study.load(tmp_path).plan().fits
    assert base.training.rows["label"].value_counts().to_dict() == {0: 20, 1: 10}
    assert set(raw.training.rows["id"]) == set(base.training.rows["id"])
    assert raw.training.rows["text"].str.contains("<b>").any()
    assert not base.training.rows["text"].str.contains("<b>").any()


def test_an_ablation_that_does_not_touch_a_baseline_shares_its_fit(tmp_path):
    write_study(tmp_path, train={"north": []}, ablations={"long": {"budget": {"max_tokens": 64}}})
    plan = Study.load(tmp_path).plan()
    assert (len(plan.fits), len(plan.jobs)) == (2, 1)


def test_a_one_class_corpus_is_a_target_only(tmp_path):
    write_study(tmp_path)
    write_corpus(tmp_path / "south.csv", 2, labels=("fake",))
    (fit,) = Study.load(tmp_path).plan().fits
    assert (fit.source, len(fit.targets["south"][0])) == ("north", 120)


def test_the_whole_of_a_target_is_scored_only_outside_the_source(tmp_path):
    write_study(tmp_path, ("north", "south", "east"), train={"north+south": ["east"], "east": []})
    pooled, _ = Study.load(tmp_path).plan().fits
    assert list(pooled.targets) == ["north+south", "north", "south", "east"]
    assert list(pooled.other_target_rows) == ["east"]
    assert len(pooled.scored_rows) == 4
    edit_study(tmp_path, whole_targets=False)
    assert not Study.load(tmp_path).plan().fits[0].other_target_rows


def test_the_lock_file_holds_defaults_revisions_and_digests(tmp_path, study_encoder):
    fit = Study.load(write_study(tmp_path, encoder=study_encoder)).plan().fits[1]
    lock = json.loads((tmp_path / "study.lock.json").read_text())
    assert lock["version"] == 1
    assert lock["study"]["budget"].items() > {**BUDGET, "batch_size": 16}.items()
    assert lock["models"][str(study_encoder)]["revision"] == fit.model.revision
    assert lock["corpora"]["north"]["splits"]["train"] == {"rows": 84, "digest": fit.training.digest}


@pytest.mark.parametrize("file", ["study.lock.json", "out/format.json", "out/audit/audit.json"])
def test_a_newer_format_is_refused_and_left_alone(tmp_path, file):
    Study.load(write_study(tmp_path)).plan()
    (tmp_path / file).write_text('{"version": 99}')
    with pytest.raises(OffdomainError, match="format version 99"):
        Study.load(tmp_path).plan()
    assert (tmp_path / file).read_text() == '{"version": 99}'


def test_a_dataframe_gives_the_same_fits_as_its_file(tmp_path):
    expected = keys(write_study(tmp_path / "files", corpora=("north",)))
    settings = json.loads((tmp_path / "files/study.yaml").read_text())
    del settings["corpora"]["north"]["path"]
    study = Study(tmp_path / "frames", settings, {"north": pd.read_csv(tmp_path / "files/north.csv")})
    assert {fit.name: fit.key for fit in study.plan().fits} == expected


def test_a_folder_name_that_no_model_address_can_hold_is_refused(tmp_path):
    shutil.move(write_study(tmp_path / "a"), tmp_path / "try #2")
    with pytest.raises(OffdomainError, match="Rename the folder"):
        Study.load(tmp_path / "try #2")


def test_a_second_study_file_cannot_share_the_folder(tmp_path):
    shutil.copy(write_study(tmp_path) / "study.yaml", tmp_path / "quick.yaml")
    with pytest.raises(OffdomainError, match="a folder of its own"):
        Study.load(tmp_path / "quick.yaml")


def test_the_audit_follows_the_window(tmp_path, study_encoder):
    write_study(tmp_path, encoder=study_encoder)
    for window, truncated in ((4, 1), (64, 0)):
        edit_study(tmp_path, budget={"max_tokens": window})
        Study.load(tmp_path).plan()
        assert set(pd.read_csv(tmp_path / "out/audit/corpora.csv")["truncated_share"]) == {truncated}
