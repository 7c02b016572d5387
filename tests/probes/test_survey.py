"""The probes of one small study. Its tasks run in this process, where what they score can be watched."""

import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score
from studies import edit_study, write_corpus, write_study

from offdomain import Study
from offdomain.errors import UnfinishedError
from offdomain.grid.job import stage_rows
from offdomain.grid.placement import Placement
from offdomain.grid.watch import Failure, explain
from offdomain.grid.work import make_plan
from offdomain.models import scoring
from offdomain.models.families import FAMILIES
from offdomain.probes.table import PROBES
from offdomain.report.page import Section, render_page
from offdomain.report.probe_sections import probe_blocks
from offdomain.stages import evaluating
from offdomain.stages.planning import lay_out_grid
from offdomain.stages.probing import probe_study
from offdomain.stages.workers import Workers

CUES = {
    "planted": {"text": "hoax secret shocking hoax secret shocking", "toward": "positive"},
    "<b>tail</b>": {"text": "officials", "place": "end", "control": "the"},
}
ASKED = {
    "counterfactuals": {"cues": CUES, "mined": 1, "rows": 30},
    "chunking": None,
    "representations": None,
    "attribution": {"rows": 3, "steps": 8},
    "preprocessing": {"rows": 40},
}


def run_here(workers, tasks, planned, watcher):
    store = workers._project.store
    watcher.begin(tasks, Placement(1, 0, 1))
    for task in tasks:
        try:
            task.run(store, 1, lambda share: None)
        except Exception as error:
            watcher.end(task, Failure(explain(error), repr(error)))
        else:
            watcher.end(task, None)


class Probed:
    def __init__(self, folder, run=run_here):
        project = Study.load(folder)._project
        self.store, self.grid = project.store, lay_out_grid(project)
        with pytest.MonkeyPatch.context() as patch, self.store.exclusive():
            patch.setattr(Workers, "run", run)
            found = probe_study(project, self.grid, Workers(project, None, None))
        self.tables, self.left_out, self.error = found.tables, found.left_out, found.error

    def fit(self, model, ablation="base", seed=1):
        return next(
            f for f in self.grid.fits if (f.model.name, f.ablation, f.seed) == (model, ablation, seed)
        )

    def classifier(self, fit):
        return FAMILIES[fit.model.family].load(self.store.weights(fit.key), fit.settings)

    def lines(self, table, **wanted):
        frame = self.tables[table]
        return frame[(frame[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def watch_scoring(patch):
    """Count each input that weights of one content are run on for a logit."""
    scored, score = Counter(), scoring.score

    def of_encoder(network, texts, *rest):
        scored.update((network.classifier.weight.sum().item(), text.tobytes()) for text in texts)
        return score(network, texts, *rest)

    patch.setattr(scoring, "score", of_encoder)
    return scored


@pytest.fixture(scope="module")
def trained(tmp_path_factory, study_encoder):
    folder = write_study(
        tmp_path_factory.mktemp("home") / "probed",
        corpora=("north",),
        models=["tfidf-logistic", "tiny"],
        train={"north": ["south", "calm"]},
        seeds=[1, 2],
        budget={"learning_rate": 0.003, "max_tokens": 20, "epochs": 4},
        ablations={"raw": {"text": "raw", "seeds": [1], "models": ["tfidf-logistic"]}},
        probes=ASKED,
    )
    shutil.copytree(study_encoder, folder / "tiny")
    write_corpus(folder / "south.csv", "south", rows=60)
    write_corpus(folder / "calm.csv", "calm", rows=40, labels=("real",))
    entry = {"text": "text", "label": "label", "positive": "fake", "negative": "real"}
    edit_study(
        folder, corpora={name: {"path": f"{name}.csv", **entry} for name in ("north", "south", "calm")}
    )
    north = pd.read_csv(folder / "north.csv")
    north.loc[north["label"] == "real", "text"] = "PARIS (Reuters) - " + north["text"]
    north.to_csv(folder / "north.csv", index=False)
    south = pd.read_csv(folder / "south.csv")
    south.loc[::2, "text"] = '<p class="hoax">' + south["text"] + "</p>"
    south.to_csv(folder / "south.csv", index=False)
    project = Study.load(folder)._project
    fits = lay_out_grid(project).fits
    for fit in fits:
        stage_rows([fit.training, fit.validation, *fit.scored_rows], project.store)
    for job in make_plan(fits, project.store).jobs:
        job.run(project.store, 1, lambda share: None)
    return folder


@pytest.fixture(scope="module")
def probed(trained):
    folder = shutil.copytree(trained, trained.parent / "answered" / trained.name)
    with pytest.MonkeyPatch.context() as patch:
        scored = watch_scoring(patch)
        found = Probed(folder)
    found.folder, found.scored = folder, scored
    return found


@pytest.fixture
def copy(probed, tmp_path):
    return shutil.copytree(probed.folder, tmp_path / probed.folder.name)


def never(*_):
    raise AssertionError("nothing should be pending")


@pytest.mark.parametrize("model", ["tfidf-logistic", "tiny"])
def test_flips_and_shifts_equal_scoring_the_edited_texts(probed, model):
    fit = probed.fit(model)
    classifier, texts = probed.classifier(fit), fit.targets["calm"][0].rows["text"].tolist()
    (line,) = probed.lines(
        "counterfactuals", model=model, target="calm", cue="dateline", ablation="base"
    ).iloc
    before = classifier.logits(texts)
    positive = [text for text, logit in zip(texts, before, strict=True) if logit > 0]
    cued, control = (
        classifier.logits([f"{words} {text}" for text in positive])
        for words in ("WASHINGTON (Reuters) -", line["control_text"])
    )
    assert 1 < line["n"] == len(positive) < len(texts)
    assert (line["flip_rate"], line["control_flip_rate"]) == ((cued <= 0).mean(), (control <= 0).mean())
    assert line["logit_shift"] == pytest.approx((cued - before[before > 0]).mean(), abs=1e-5)
    assert line["net_logit_shift"] == pytest.approx((cued - control).mean(), abs=1e-5)
    assert line["logit_shift_low"] <= line["logit_shift"] <= line["logit_shift_high"]
    wilson = binomtest(int((cued <= 0).sum()), len(cued)).proportion_ci(method="wilson")
    assert (line["flip_rate_low"], line["flip_rate_high"]) == pytest.approx(wilson)


def test_a_dateline_flips_only_the_model_that_trained_on_it(probed):
    lines = probed.lines("counterfactuals", model="tfidf-logistic", target="south", cue="dateline")
    assert lines.set_index("ablation")["beats_control"].to_dict() == {"base": False, "raw": True}


def test_own_and_mined_cues_are_tried_against_controls_of_their_length(probed):
    lines = probed.lines("counterfactuals", model="tiny", target="south").set_index("cue")
    strongest = pd.read_csv(probed.store.audit / "cues.csv").query("corpus == 'north'")["cue"].iloc[0]
    assert list(lines.index) == ["dateline", "agency", f"mined: {strongest}", *CUES]
    tokenise = probed.classifier(probed.fit("tiny")).window.tokenizer.tokenize
    for line in lines[lines["n"] > 0].itertuples():
        assert len(tokenise(line.cue_text)) == len(tokenise(line.control_text)) == line.length
    assert lines.loc["planted", "beats_control"]
    tail = lines.loc["<b>tail</b>"]
    assert (tail["control_text"], tail["eligible"]) == ("the", 60)
    # Of the 30 rows tried, those that fill the window never show the model its cue.
    assert 0 < tail["n"] < 30


def test_chunking_averages_the_logits_of_consecutive_windows(probed):
    fit = probed.fit("tiny")
    encoder, rows = probed.classifier(fit), fit.targets["south"][0].rows
    pieces = [encoder.window.tokenizer.tokenize(text) for text in rows["text"]]
    assert not any(token.startswith("#") for tokens in pieces for token in tokens)
    chunks = [[" ".join(tokens[at : at + 18]) for at in range(0, len(tokens), 18)] for tokens in pieces]
    lines = probed.lines("chunking", target="south").set_index(["texts", "chunks"])
    for name, most in (("1", 1), ("all", None)):
        means = np.array([encoder.logits(own[:most]).mean() for own in chunks])
        assert lines.loc[("all", name), "macro_f1"] == pytest.approx(
            f1_score(rows["label"], means > 0, average="macro")
        )
    assert lines.loc[("all", "all"), "auroc"] != lines.loc[("all", "1"), "auroc"]
    assert 0 < lines.loc[("not truncated", "1"), "n"] == sum(len(own) == 1 for own in chunks) < 60


def test_preprocessing_starts_from_the_raw_text(probed):
    lines = probed.lines("preprocessing", model="tiny", target="south").set_index("variant")
    assert 0.3 < lines.loc["HTML stripped", "changed_share"] < 0.7
    assert lines.loc["Unicode normalised", "changed_share"] == 0
    assert lines.loc["raw", "auroc"] < lines.loc["HTML stripped", "auroc"] == lines.loc["as trained", "auroc"]


def test_representations_compare_the_classes_that_a_target_has(probed):
    table = probed.tables["representations"]
    assert table[["target", "true_class", "n"]].to_numpy().tolist() == [
        ["south", "negative", 30],
        ["south", "positive", 30],
        ["calm", "negative", 40],
    ]


def test_attribution_explains_errors_and_sums_their_words(probed):
    texts, words, sums = (probed.tables[f"attribution{end}"] for end in ("", "_words", "_sums"))
    assert ((texts["logit"] > 0) == (texts["true_class"] == "negative")).all()
    totals = words.groupby("id")["attribution"].sum()[texts["id"]].to_numpy()
    change = texts["logit"] - texts["baseline_logit"]
    assert totals == pytest.approx(change + texts["completeness_error"])
    assert sums["attribution"].sum() == pytest.approx(totals.sum())
    for (_, true_class), own in sums.groupby(["target", "true_class"]):
        assert (own["attribution"] * (1 if true_class == "positive" else -1)).is_monotonic_increasing


def test_no_text_is_scored_twice_with_the_same_weights(probed, copy, monkeypatch):
    fit = probed.fit("tiny")
    window = probed.classifier(fit).window
    stored = {ids.tobytes() for rows in fit.scored_rows for ids in window.ids(rows.rows["text"].tolist())}
    assert set(probed.scored.values()) == {1}
    assert stored.isdisjoint(text for _, text in probed.scored)

    edit_study(copy, probes=ASKED | {"counterfactuals": {"cues": CUES, "mined": 1, "rows": 60}})
    more = watch_scoring(monkeypatch)
    Probed(copy)
    assert set(more.values()) == {1}
    assert set(more).isdisjoint(probed.scored)


def test_evaluating_again_computes_nothing_even_without_weights(probed, copy):
    for key in probed.store.fit_keys():
        shutil.rmtree(copy / "out" / "fits" / key / "weights")
    again = Probed(copy, never)
    assert again.left_out == probed.left_out
    for name, table in probed.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], table)


def test_equal_weights_share_their_answers_and_pruned_fits_are_named(probed, copy):
    shutil.rmtree(copy / "out" / "fits" / probed.fit("tiny", seed=2).key / "weights")
    edit_study(copy, probes={"preprocessing": {"rows": 40, "seeds": "all"}, "chunking": None})
    found = Probed(copy, never)
    fits = set(map(tuple, found.lines("preprocessing", ablation="base")[["model", "seed"]].to_numpy()))
    assert fits == {("tfidf-logistic", 1), ("tfidf-logistic", 2), ("tiny", 1)}
    assert found.left_out == [
        "The chunking probe needs an encoder, which these are not: tfidf-logistic.",
        "The preprocessing probe lacks the pruned weights of: north / tiny / seed 2.",
    ]


def test_a_diverged_first_seed_gives_way_to_the_next(probed, copy):
    record = copy / "out" / "fits" / probed.fit("tiny").key / "fit.json"
    record.write_text(record.read_text().replace('"trained"', '"diverged"'))
    edit_study(copy, probes=["chunking"])
    found = Probed(copy)
    assert set(found.tables["chunking"]["seed"]) == {2}
    assert "The chunking probe cannot serve these diverged fits: north / tiny / seed 1." in found.left_out


def test_each_probe_has_a_section_in_which_text_stays_text(probed):
    tables = probed.tables | {"attribution_words": probed.tables["attribution_words"].assign(word="<i>")}
    sections = probe_blocks(tables, ("sound", "<u>"))
    assert [title.lower() for title in sections] == list(PROBES)
    page = render_page("", [Section(title, list(blocks.values())) for title, blocks in sections.items()])
    assert ">&lt;i&gt;</span>" in page and "&lt;b&gt;tail" in page
    assert not any(tag in page for tag in ("<i>", "<u>", "<b>tail", ">nan", "[nan"))


def test_a_failed_probe_stops_neither_the_others_nor_the_report(copy, monkeypatch):
    def crash(*_):
        raise ValueError("no such luck")

    results, logged = copy / "out" / "results", []
    monkeypatch.setattr(evaluating, "Experiment", str)
    monkeypatch.setattr(
        evaluating, "log_evaluation", lambda *_: logged.extend(p.name for p in results.iterdir())
    )
    monkeypatch.setattr(Workers, "run", run_here)
    monkeypatch.setitem(PROBES, "chunking", replace(PROBES["chunking"], answer=crash))
    edit_study(
        copy, train={"north": ["calm"]}, probes={"chunking": {"rows": 5}, "preprocessing": {"rows": 5}}
    )
    with pytest.raises(UnfinishedError, match=r"north / tiny / seed 1: chunking: .* no such luck"):
        Study.load(copy).evaluate()
    assert "tiny" in set(pd.read_csv(results / "preprocessing.csv")["model"])
    assert not (results / "chunking.csv").exists()
    page = (copy / "out" / "report.html").read_text()
    assert "The chunking probe failed on: north / tiny / seed 1." in page
    assert "<h2>Preprocessing</h2>" in page
    assert "preprocessing.csv" in logged
