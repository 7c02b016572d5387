import random

import pandas as pd
import pytest
from studies import SHARED_WORDS, client_of, edit_study, runs_of, stored_fits, write_study

from offdomain import Detector, OffdomainError, Study

OPINION = "frankly we believe"


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Every fifth row of north is an opinion."""
    folder = write_study(
        tmp_path / "study", ("north", "south", "views"), seeds=[1, 2], opinion_filter={"corpus": "views"}
    )
    rng = random.Random(0)
    views = [(" ".join(rng.sample(SHARED_WORDS, 12)), n % 2) for n in range(200)]
    rows = [(f"{text} {OPINION}", "fake") if opinion else (text, "real") for text, opinion in views]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(folder / "views.csv", index=False)
    north = pd.read_csv(folder / "north.csv")
    north.loc[::5, "text"] += f" {OPINION}"
    north.to_csv(folder / "north.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return folder


def test_the_filter_is_a_list_of_its_own_before_the_rest(study):
    plan = Study.load(study).plan()
    assert [job.name for job in plan.jobs] == ["views / tfidf-logistic / opinion_filter / seed 1"]
    assert plan.states.count("after the filter") == 2 * 2 * 2
    assert all("views" not in fit.targets for fit in plan.fits[1:])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"train": {"north": ["views"]}}, "no source or target"),
        ({"opinion_filter": {"corpus": "view"}}, 'Did you mean "views"'),
        ({"opinion_filter": {"corpus": "views", "model": {"name": "a/b", "epochs": 9}}}, "per-model"),
        ({"ablations": {"one_step": {"text": "raw"}}}, "is taken"),
        ({"ablations": {"two_step": {"text": "raw"}}}, "is taken"),
        ({"opinion_filter": None, "ablations": {"a": {"opinions": "drop"}}}, "needs an `opinion_filter:`"),
    ],
)
def test_a_misdeclared_filter_is_refused(study, settings, expected):
    edit_study(study, **settings)
    with pytest.raises(OffdomainError, match=expected):
        Study.load(study)


def test_two_steps_are_compared_with_one_and_with_chance_and_can_become_the_base(study):
    edit_study(study, train={"north": ["south"]})
    Study.load(study).train()
    fits = {(fit.ablation, fit.seed): fit.training.rows for fit in Study.load(study).plan().fits}
    whole, filtered = fits["base", 1], fits["two_step", 1]
    opinions = whole["text"].str.contains(OPINION)
    assert set(filtered["id"]) == set(whole["id"][~opinions])
    for seed in (1, 2):
        assert fits["random_drop", seed]["label"].value_counts().equals(filtered["label"].value_counts())
    assert set(fits["random_drop", 1]["id"]) not in (set(fits["random_drop", 2]["id"]), set(filtered["id"]))
    assert len(runs_of(client_of(study), study)) == 1 + 3 * 2

    tables = Study.load(study).evaluate().tables
    assert tables["opinion_filter"][["training_rows", "dropped"]].to_numpy().tolist() == [
        [84, opinions.sum()]
    ]
    means = tables["scores"].query("target == 'south'").groupby("ablation")["macro_f1"].mean()
    compared = tables["two_step"].query("target == 'south'").set_index("against")["difference"]
    assert compared["one step"] == pytest.approx(means["two_step"] - means["base"])
    assert compared["random drop"] == pytest.approx(means["two_step"] - means["random_drop"])
    assert "Opinion filter" in (study / "out/report.html").read_text()
    texts = [f"shocking secret hoax {OPINION}", "shocking secret hoax", ""]
    assert Detector.load("models:/study-north@champion").predict(texts)["prediction"][0] == "fake"

    before = stored_fits(study)
    edit_study(study, opinion_filter={"corpus": "views", "base": True})
    Study.load(study).prune()
    Study.load(study).train()
    assert stored_fits(study) == before
    answers = Detector.load("models:/study-north@champion").predict(texts)["prediction"]
    assert answers.fillna("").tolist() == ["opinion", "fake", ""]
    edit_study(study, probes=["counterfactuals"])
    again = Study.load(study).evaluate().tables
    assert "called opinion, in the main fits" in (study / "out/results/methods.txt").read_text()
    assert again["two_step"].equals(tables["two_step"])
    assert set(again["counterfactuals"]["ablation"]) == {"base", "one_step", "random_drop"}
