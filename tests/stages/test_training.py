"""One study, trained once through `mlflow run`, then copied and changed as users would."""

import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import chdir, suppress
from functools import partial

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from sklearn.metrics import f1_score, roc_auc_score
from studies import (
    ROOT,
    client_of,
    edit_study,
    environment,
    offdomain,
    runs_of,
    stored_fits,
    versions_of,
    wait_for,
    write_corpus,
    write_study,
)

from offdomain import Detector, OffdomainError, Study

FITS = 2 * 2 * 2 + 2


@pytest.fixture(scope="module")
def study(tmp_path_factory, study_encoder):
    folder = write_study(
        tmp_path_factory.mktemp("home") / "my study",
        corpora=("north", "south", "east"),
        models=["tfidf-logistic", "tiny"],
        train={"north": ["south", "east"], "north+south": ["east"]},
        seeds=[1, 2],
        classes={"positive": "hoax", "negative": "sound"},
        ablations={"unweighted": {"sources": ["north"], "seeds": [1], "budget": {"class_weights": False}}},
    )
    shutil.copytree(study_encoder, folder / "tiny")
    command = ["mlflow", "run", str(ROOT), "-e", "train", "-P", "study=my study", "--env-manager", "local"]
    subprocess.run(command, cwd=folder.parent, env=environment(), check=True, timeout=300)
    return folder


@pytest.fixture(scope="module")
def evaluated(study):
    return offdomain(study, "evaluate")


@pytest.fixture
def copy(study, tmp_path, monkeypatch):
    """The trained study and its MLflow database, free to change."""
    shutil.copytree(study, tmp_path / study.name)
    shutil.copy(study.parent / "mlflow.db", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path / study.name


def run_named(study, name):
    (run,) = [run for run in runs_of(client_of(study), study) if run.info.run_name == name]
    return run


def champion_tags(study):
    client = client_of(study)
    return {name: client.get_model_version_by_alias(name, "champion").tags for name, _ in versions_of(client)}


def test_each_fit_has_one_finished_run_whose_keys_line_up(study):
    runs = runs_of(client_of(study), study)
    assert len({run.info.run_name for run in runs}) == len(runs) == FITS
    assert {run.info.status for run in runs} == {"FINISHED"}
    shared = {"validation/macro_f1", "in_domain/macro_f1", "target/east/auroc", "off_domain/mean_macro_f1"}
    assert all(shared < set(run.data.metrics) for run in runs)
    assert all({"training_digest", "version/torch", "seed"} < set(run.data.params) for run in runs)
    assert sum(run.data.tags.get("champion") == "true" for run in runs) == 2


def test_a_run_holds_its_curves_inputs_and_predictions(study, tmp_path):
    client, run = client_of(study), run_named(study, "north / tiny / seed 1")
    curve = client.get_metric_history(run.info.run_id, "epoch/validation_macro_f1")
    assert [point.step for point in curve] == [1, 2, 3]
    assert run.data.metrics["validation/macro_f1"] == pytest.approx(max(point.value for point in curve))
    assert {entry.dataset.name for entry in run.inputs.dataset_inputs} == {"north/train", "north/validation"}
    rows = pd.read_parquet(client.download_artifacts(run.info.run_id, "predictions.parquet", tmp_path))
    east = rows[rows["target"] == "east"]
    assert run.data.metrics["target/east/auroc"] == pytest.approx(roc_auc_score(east["label"], east["logit"]))


def test_evaluate_scores_exactly_the_test_rows_as_scikit_learn_does(study, evaluated):
    rows = pd.read_parquet(study / "out/audit/rows.parquet").set_index("id")
    predictions = pd.read_parquet(study / "out/results/predictions.parquet")
    assert set(predictions["id"]) == set(rows.index[rows["split"] == "test"])
    assert predictions["label"].tolist() == rows.loc[predictions["id"], "label"].tolist()
    cell = ["source", "target", "model", "ablation", "seed"]
    scores = pd.read_csv(study / "out/results/scores.csv").set_index(cell)["macro_f1"]
    assert len(scores) == 6 * 3 + 4 * 4
    for names, own in predictions.groupby(cell, observed=True):
        assert scores[names] == pytest.approx(f1_score(own["label"], own["logit"] > 0, average="macro"))
    assert scores["north", "east", "tfidf-logistic", "base", 1] > 0.75
    assert "Transfer matrix" in evaluated
    assert f"{scores['north', 'east', 'tfidf-logistic', 'base', 1]:.3f}" in evaluated


def test_the_audit_and_the_evaluation_are_in_mlflow_without_the_texts(study, evaluated):
    client = client_of(study)
    (audit,), (evaluation,) = runs_of(client, study, "audit"), runs_of(client, study, "evaluation")
    audit_files = {file.path for file in client.list_artifacts(audit.info.run_id)}
    assert "report.html" in audit_files and "rows.parquet" not in audit_files
    assert "results/scores.csv" in {
        file.path for file in client.list_artifacts(evaluation.info.run_id, "results")
    }
    fit = run_named(study, "north+south / tfidf-logistic / seed 1")
    matrix_cell = evaluation.data.metrics["macro_f1/tfidf-logistic/north and south/east"]
    assert matrix_cell == pytest.approx(fit.data.metrics["target/east/macro_f1"])


@pytest.mark.parametrize("source", ["north", "north+south"])
def test_the_champion_gives_the_evaluations_logits_from_raw_text(study, evaluated, source, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{study.parent}/mlflow.db")
    tags = champion_tags(study)[f"my study-{source}"]
    stored = pd.read_parquet(study / "out/results/predictions.parquet").query(
        "source == @source and target == 'east' and ablation == 'base' and model == @tags['model']"
    )
    stored = stored[stored["seed"] == int(tags["seed"])]
    texts = pd.read_parquet(study / "out/audit/rows.parquet").set_index("id").loc[stored["id"], "raw_text"]
    raw = [f"LONDON (Reuters) - <p>{text}</p>" for text in texts]
    uri = f"models:/my study-{source}@champion"
    registered = mlflow.pyfunc.load_model(uri)
    answers = [
        registered.predict(raw),
        registered.predict(pd.DataFrame({"text": raw})),
        registered.predict(pd.DataFrame({"id": texts.index, "text": raw})),
        Detector.load(uri).predict(raw),
        Detector.load(study / "out/champions" / source).predict(raw),
    ]
    for answer in answers:
        assert answer["logit"].dtype == "float64"
        np.testing.assert_allclose(answer["logit"], stored["logit"], atol=1e-4)
        assert answer["prediction"].tolist() == [
            "hoax" if logit > 0 else "sound" for logit in stored["logit"]
        ]


def test_the_champions_probabilities_and_scores_are_those_of_its_rows(study, evaluated):
    checkpoint = Detector.load(study / "out/champions/north").checkpoint
    validation = pd.read_parquet(study / "out/audit/rows.parquet").query(
        "corpus == 'north' and split == 'validation'"
    )
    probabilities = checkpoint.predict(validation["raw_text"])["probability"]
    assert probabilities.mean() == pytest.approx(validation["label"].mean(), abs=0.02)
    origin = checkpoint.manifest.origin  # noqa: F841  The query reads it.
    scores = pd.read_csv(study / "out/results/scores.csv").query(
        "source == 'north' and ablation == 'base' and model == @origin['model'] and seed == @origin['seed']"
    )
    assert {(s.target, s.in_domain) for s in checkpoint.scores} == {
        ("north", True),
        ("south", False),
        ("east", False),
    }
    assert {s.target: s.macro_f1 for s in checkpoint.scores} == pytest.approx(
        dict(scores[["target", "macro_f1"]].to_numpy())
    )


def test_mlflows_own_server_gives_the_same_answers(study):
    texts = ["officials budget report", "", "LONDON (Reuters) - shocking secret hoax"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", "models:/my study-north@champion", "-p", str(port)]
    variables = environment(MLFLOW_TRACKING_URI=f"sqlite:///{study.parent}/mlflow.db")
    server = subprocess.Popen([*command, "--env-manager", "local"], env=variables, start_new_session=True)

    def ask(body):
        assert server.poll() is None
        with suppress(requests.ConnectionError), requests.Session() as session:
            session.trust_env = False
            answer = session.post(f"http://127.0.0.1:{port}/invocations", json=body)
            return answer.json(parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))

    try:
        for body in ({"inputs": texts}, {"dataframe_records": [{"id": 7, "text": text} for text in texts]}):
            served = pd.DataFrame(wait_for(partial(ask, body))["predictions"])
            pd.testing.assert_frame_equal(served, Detector.load(study / "out/champions/north").predict(texts))
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def test_the_predict_command_takes_a_registered_model(study, tmp_path):
    command = ["offdomain", "predict", "models:/my study-north@champion", study / "east.csv"]
    subprocess.run([*command, "--out", tmp_path / "out.csv"], cwd=study.parent, env=environment(), check=True)
    written = pd.read_csv(tmp_path / "out.csv")
    expected = Detector.load(study / "out/champions/north").checkpoint.predict(written["text"])
    pd.testing.assert_frame_equal(
        written[["prediction", "probability"]], expected[["prediction", "probability"]]
    )


def test_an_adapted_model_is_a_new_version_with_its_lineage_and_no_alias(copy):
    champion, client = Detector.load("models:/my study-north@champion"), client_of(copy)
    pool, truth = copy / "east.csv", pd.read_csv(copy / "east.csv").set_index("text")["label"]
    sample = champion.sample(pool)
    sample["label"] = sample["text"].map(truth).map({"fake": "hoax", "real": "sound"})
    adapted, again = (champion.adapt(pool, sample, max_false_positive_rate=0.2) for _ in range(2))
    assert adapted.address == again.address == "models:/my study-north/2"
    assert Detector.load(adapted.address).checkpoint.manifest == adapted.checkpoint.manifest
    assert client.get_model_version("my study-north", "2").tags["adapted_from"] == "models:/my study-north/1"
    (run,) = runs_of(client, copy, "adaptation")
    assert run.data.params["labels"] == "50" and run.data.metrics["gain_low"] <= run.data.metrics["gain_high"]
    Study.load(copy).train()
    assert Detector.load("models:/my study-north@champion").address == "models:/my study-north/1"


def test_the_champion_is_chosen_by_validation_alone(study, evaluated):
    fits = pd.read_csv(study / "out/results/fits.csv").query("source == 'north' and ablation == 'base'")
    means = fits.groupby("model")["validation_macro_f1"].mean()
    assert means[champion_tags(study)["my study-north"]["model"]] == means.max()


def test_verdicts_keep_the_index_of_a_shuffled_table(study):
    table = pd.DataFrame({"text": ["officials budget report", "shocking secret hoax"]}, index=[1, 0])
    table["verdict"] = Detector.load(study / "out/champions/north").predict(table)["prediction"]
    assert table["verdict"].tolist() == ["sound", "hoax"]


def test_a_champion_whose_run_was_deleted_is_registered_anew(copy):
    client = client_of(copy)
    client.delete_run(client.get_model_version_by_alias("my study-north", "champion").run_id)
    Study.load(copy).train()
    version = client.get_model_version_by_alias("my study-north", "champion")
    assert client.get_run(version.run_id).info.lifecycle_stage == "active"


def test_runs_that_the_study_has_changed_past_are_not_current(evaluated, copy):
    edit_study(copy, ablations={})
    Study.load(copy).train()
    client = client_of(copy)
    outdated = [run for run in runs_of(client, copy) if run.data.tags["current"] == "false"]
    assert [run.data.params["ablation"] for run in outdated] == ["unweighted"] * 2
    assert [run.data.tags["current"] for run in runs_of(client, copy, "evaluation")] == ["false"]


def test_an_empty_text_gets_no_verdict(study):
    answer = Detector.load(study / "out/champions/north").predict(["", None, "<p></p>", "a shocking hoax"])
    assert answer["prediction"].isna().tolist() == [True, True, True, False]


def test_a_registered_model_runs_on_its_own_code_without_pickles(study, tmp_path):
    version = client_of(study).get_model_version_by_alias("my study-north", "champion")
    folder = mlflow.artifacts.download_artifacts(version.source, dst_path=str(tmp_path))
    assert not [file for file in tmp_path.rglob("*") if file.suffix in (".pkl", ".pt", ".bin", ".pyc")]
    script = (
        "import sys, mlflow\n"
        "print(mlflow.pyfunc.load_model(sys.argv[1]).predict(['secret hoax']).prediction[0],"
        "sys.modules['offdomain'].__file__)"
    )
    shown = subprocess.check_output([sys.executable, "-c", script, folder], text=True, cwd=tmp_path)
    assert shown.startswith(f"hoax {tmp_path}")


def test_running_again_trains_and_logs_nothing(study, evaluated, copy):
    client = client_of(copy)

    def everything():
        runs = client.search_runs([client.get_experiment_by_name(copy.name).experiment_id])
        return stored_fits(copy), [(run.info.run_id, run.info.end_time) for run in runs], versions_of(client)

    before = everything()
    assert Study.load(copy).train().trained == 0
    Study.load(copy).evaluate()
    assert everything() == before


def test_a_new_seed_trains_only_that_seed_and_a_new_target_trains_nothing(copy):
    before = stored_fits(copy)
    corpora = json.loads((copy / "study.yaml").read_text())["corpora"]
    write_corpus(copy / "west.csv", "west", labels=("fake",))
    corpora["west"] = corpora["east"] | {"path": "west.csv"}
    edit_study(
        copy, seeds=[1, 2, 3], corpora=corpora, train={"north": ["south", "west"], "north+south": ["east"]}
    )
    with pytest.raises(OffdomainError, match=r"(?s)north / tiny / seed 3.*offdomain train"):
        Study.load(copy).evaluate()
    plan = Study.load(copy).plan()
    assert {fit.seed for fit, state in zip(plan.fits, plan.states, strict=True) if state == "to train"} == {3}
    assert Study.load(copy).train().trained == 4
    assert stored_fits(copy).items() > before.items()
    assert len(runs_of(client_of(copy), copy)) == FITS + 4
    metrics = run_named(copy, "north / tiny / seed 1").data.metrics
    assert metrics["target/west/n"] == 120 and "target/west/macro_f1" not in metrics
    assert math.isnan(metrics["target/east/macro_f1"])
    registered = Detector.load("models:/my study-north@champion").checkpoint
    assert [score.target for score in registered.scores] == ["north", "south", "west"]


def test_scrambling_test_and_target_rows_changes_neither_a_fit_nor_the_champion(study, copy):
    file = copy / "out/audit/rows.parquet"
    rows = pd.read_parquet(file)
    held_out = rows["split"] == "test"
    rows.loc[held_out, "label"] = 1 - rows.loc[held_out, "label"]
    for column in ("text", "raw_text"):
        rows.loc[held_out, column] = rows.loc[held_out, column].str[::-1]
    rows.to_parquet(file)
    for made in ("fits", "scorings", "champions"):
        shutil.rmtree(copy / "out" / made)
    (copy.parent / "mlflow.db").unlink()
    offdomain(copy, "train")

    def weights(folder):
        return {f.relative_to(folder): f.read_bytes() for f in folder.glob("out/fits/*/weights/*")}

    assert weights(copy) == weights(study)
    assert champion_tags(copy) == champion_tags(study)
    scrambled, intact = (run_named(folder, "north / tfidf-logistic / seed 1") for folder in (copy, study))
    assert scrambled.data.metrics["target/east/auroc"] < 0.7 < intact.data.metrics["target/east/auroc"]


def test_a_new_mlflow_store_is_refilled_without_training(study, copy):
    (copy.parent / "fresh").mkdir()
    with chdir(copy.parent / "fresh"):
        assert Study.load(copy).train().trained == 0
    client = client_of(copy.parent / "fresh" / copy.name)

    def metrics(client):
        return {run.info.run_name: run.data.metrics for run in runs_of(client, study)}

    assert metrics(client) == metrics(client_of(study))
    assert versions_of(client) == [("my study-north", 1), ("my study-north+south", 1)]


def test_new_class_names_make_a_new_version_of_the_same_weights(copy):
    edit_study(copy, classes={"positive": "false", "negative": "true"})
    assert Study.load(copy).train().trained == 0
    answer = Detector.load("models:/my study-north@champion").predict("shocking secret hoax")
    assert answer["prediction"].tolist() == ["false"]
    assert ("my study-north", 2) in versions_of(client_of(copy))


def test_a_pooled_champion_keeps_each_members_columns(copy):
    corpora = json.loads((copy / "study.yaml").read_text())["corpora"]
    pd.read_csv(copy / "south.csv").assign(title="").to_csv(copy / "south.csv", index=False)
    corpora["south"]["text"] = ["title", "text"]
    edit_study(copy, corpora=corpora)
    Study.load(copy).train()
    manifest = Detector.load(copy / "out/champions/north+south").checkpoint.manifest
    assert manifest.trained_on == (("text",), ("title", "text"))


def test_a_champion_that_fails_its_trial_does_not_get_the_alias(copy):
    for file in copy.glob("out/fits/*/validation.npy"):
        np.save(file, np.load(file) + 1)
    edit_study(copy, classes={"positive": "false", "negative": "true"})
    with pytest.raises(OffdomainError, match="failed its trial"):
        Study.load(copy).train()
    assert int(client_of(copy).get_model_version_by_alias("my study-north", "champion").version) == 1


def test_prune_keeps_first_seeds_champions_and_every_result(copy):
    study = Study.load(copy)
    assert study.prune() > 0
    plan = study.plan()
    kept = {fit.name for fit in plan.fits if (copy / "out/fits" / fit.key / "weights").exists()}
    winners = {f"{t['source']} / {t['model']} / seed {t['seed']}" for t in champion_tags(copy).values()}
    assert kept == {fit.name for fit in plan.fits if fit.seed == 1} | winners
    assert not plan.pending
    edit_study(copy, seeds=[2], ablations={})
    assert "to train" in Study.load(copy).plan().states
    edit_study(copy, seeds=[5])
    assert Study.load(copy).prune() == 0


def test_the_lock_keeps_the_precision_that_the_fits_were_trained_in(copy):
    lock = json.loads((copy / "study.lock.json").read_text())
    other = "float16" if lock["automatic_precision"] != "float16" else "float32"
    (copy / "study.lock.json").write_text(json.dumps(lock | {"automatic_precision": other}))
    assert {fit.settings.precision for fit in Study.load(copy).plan().fits} == {other}
