"""Real processes are killed, a real disk fills and a real server goes away; no finished fit is lost."""

import os
import shutil
import signal
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

import pandas as pd
import pytest
from mlflow import MlflowClient
from studies import (
    BUDGET,
    alive,
    busy_worker,
    client_of,
    descendants,
    edit_study,
    environment,
    finish,
    offdomain,
    runs_of,
    start,
    stored_fits,
    stored_logits,
    versions_of,
    wait_for,
    write_corpus,
    write_study,
)

SEEDS = list(range(8))
BASELINE_FITS = 12
SLOW_BUDGET = BUDGET | {"epochs": 12, "patience": 12, "batch_size": 8}


def slow_study(folder, encoder):
    """Its fits last long enough to be interrupted."""
    settings = {"models": [str(encoder)], "train": {"north": ["south"]}, "budget": SLOW_BUDGET}
    return write_study(folder / "study", seeds=SEEDS, **settings)


def baseline_study(folder):
    """Enough quick fits to be interrupted between two, without the seconds that importing torch takes."""
    study = write_study(folder / "study", train={"north": ["south"]}, seeds=list(range(BASELINE_FITS)))
    write_corpus(study / "north.csv", "north", rows=2000)
    return study


def after_another_fit(study):
    count = len(stored_fits(study))
    wait_for(lambda: len(stored_fits(study)) > count)


def assert_logged_once(client, study, fits):
    runs = runs_of(client, study)
    assert len({run.info.run_name for run in runs}) == len(runs) == fits
    assert {run.info.status for run in runs} == {"FINISHED"}
    for run in runs:
        steps = [point.step for point in client.get_metric_history(run.info.run_id, "epoch/train_loss")]
        assert len(steps) == len(set(steps))
    assert versions_of(client) == [("study-north", 1)]


def test_a_study_interrupted_three_ways_equals_an_uninterrupted_one(tmp_path, study_encoder):
    reference, study = slow_study(tmp_path / "a", study_encoder), slow_study(tmp_path / "b", study_encoder)
    offdomain(reference, "train", "--workers", "2")
    kept = {}

    def assert_nothing_lost_or_lingering(processes):
        wait_for(lambda: not alive(processes), seconds=15)
        assert stored_fits(study).items() >= kept.items()
        kept.update(stored_fits(study))

    driver = start(study, "train", "--workers", "2")
    after_another_fit(study)
    processes = descendants(driver)
    driver.kill()
    finish(driver, -signal.SIGKILL)
    assert_nothing_lost_or_lingering(processes)

    driver = start(study, "train", "--workers", "2")
    after_another_fit(study)
    processes = descendants(driver)
    os.killpg(driver.pid, signal.SIGINT)
    assert "the same command does the rest" in finish(driver, 130)
    assert_nothing_lost_or_lingering(processes)
    assert len(kept) < len(SEEDS) - 1

    driver = start(study, "train", "--workers", "2")
    worker = wait_for(lambda: busy_worker(driver))
    processes = descendants(driver)
    worker.kill()
    output = finish(driver, 1)
    assert f"1 of {len(SEEDS)} fits are not finished" in output and "its worker was killed" in output
    assert_nothing_lost_or_lingering(processes)
    assert not versions_of(client_of(study))

    # As a driver killed while logging leaves it.
    client = client_of(study)
    half_logged = runs_of(client, study)[0].info.run_id
    client.update_run(half_logged, status="RUNNING")
    client.set_tag(half_logged, "offdomain.state", "")
    offdomain(study, "train", "--workers", "2")
    assert stored_fits(study).items() > kept.items()
    assert stored_logits(study) == stored_logits(reference)
    assert_logged_once(client, study, len(SEEDS))
    assert not list(study.rglob(".partial*"))


def test_a_crash_and_a_divergence_stop_no_other_fit_and_are_named(tmp_path, study_encoder):
    study = write_study(
        tmp_path / "study",
        models=["broken", "tiny"],
        train={"north": ["south"]},
        ablations={"wild": {"models": ["tiny"], "budget": {"learning_rate": 1e30}}},
    )
    for name in ("broken", "tiny"):
        shutil.copytree(study_encoder, study / name)
    config = study / "broken/config.json"
    config.write_text(config.read_text().replace('"hidden_act": "gelu"', '"hidden_act": "unheard-of"'))
    output = offdomain(study, "train", status=1)
    assert "1 of 3 fits are not finished:\n  north / broken / seed 1: " in output
    assert "north / tiny / wild / seed 1 diverged" in output and "lower learning_rate" in output
    assert "unheard-of" in (study / "out/failures/north-broken-seed-1.txt").read_text()

    edit_study(study, models=["tiny"])
    assert "0 trained now" in offdomain(study, "run")
    outcomes = {
        run.data.params["ablation"]: run.data.tags["outcome"] for run in runs_of(client_of(study), study)
    }
    assert outcomes["wild"] == "diverged" != outcomes["base"]
    assert set(pd.read_csv(study / "out/results/scores.csv")["ablation"]) == {"base"}


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "study" / "out"
    disk.mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving=0):
    with (disk / "ballast").open("wb", buffering=0) as file, suppress(OSError):
        while shutil.disk_usage(disk).free > leaving:
            file.write(bytes(1 << 20))


def test_too_little_disk_is_refused_and_a_disk_that_fills_loses_nothing(tmp_path, small_disk):
    study = baseline_study(tmp_path)
    fill(small_disk, leaving=20_000_000)
    assert "MB of disk" in offdomain(study, "train", status=2)
    (small_disk / "ballast").unlink()

    driver = start(study, "train", "--workers", "2")
    after_another_fit(study)
    fill(small_disk)
    assert "disk is full" in finish(driver, 1)
    kept = stored_fits(study)
    (small_disk / "ballast").unlink()
    offdomain(study, "train")
    assert stored_fits(study).items() >= kept.items()
    assert_logged_once(client_of(study), study, BASELINE_FITS)


@contextmanager
def mlflow_server(folder, port):
    command = ["mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    variables = environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    server = subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True)

    def answers():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
            return True

    try:
        wait_for(answers)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_a_remote_mlflow_server_that_goes_away_is_filled_when_it_returns(tmp_path):
    study = baseline_study(tmp_path)
    (tmp_path / "server").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quick = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    with mlflow_server(tmp_path / "server", port) as uri:
        driver = start(study, "train", "--workers", "2", MLFLOW_TRACKING_URI=uri, **quick)
        after_another_fit(study)
    assert "The same command records what is missing" in finish(driver, 1)
    kept = stored_fits(study)
    assert len(kept) == BASELINE_FITS
    with mlflow_server(tmp_path / "server", port):
        assert "0 trained now" in offdomain(study, "train", MLFLOW_TRACKING_URI=uri)
        assert_logged_once(MlflowClient(uri), study, BASELINE_FITS)
    assert stored_fits(study) == kept
    assert not (tmp_path / "mlflow.db").exists()
