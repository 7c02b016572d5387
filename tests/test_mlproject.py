"""`mlflow run` from a git URL, for which MLflow makes a temporary clone."""

import shutil
import subprocess
import sys

import pytest
from studies import ROOT, client_of, environment, runs_of, write_study

from offdomain import Detector

URL = "project:offdomain"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The project as it stands, with a smaller demo and a mark that shows whose code runs."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("MLproject", "conda.yaml"):
        shutil.copy(ROOT / name, folder)
    with (folder / "src/offdomain/__init__.py").open("a") as file:
        file.write("__version__ = 'cloned'\n")
    write_study(folder / "projects/demo", train={"north": ["south"]})
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*author, "commit", "--message", "Start"]):
        subprocess.run(["git", *step], cwd=folder, check=True, capture_output=True)
    return folder


def test_the_demos_results_runs_and_champion_outlive_the_clone(repository, tmp_path, monkeypatch):
    home, temporary = tmp_path / "my home", tmp_path / "temporary"
    home.mkdir()
    temporary.mkdir()
    (home / "regex.py").write_text("raise SystemExit('a script of the user was run in place of a library')")
    # MLflow takes a file:// URL for a folder and makes no clone, so git maps another address to the folder.
    mapped = {"GIT_CONFIG_KEY_0": f"url.{repository}.insteadOf", "GIT_CONFIG_VALUE_0": URL}
    variables = environment(
        **mapped,
        GIT_CONFIG_COUNT="1",
        GIT_ALLOW_PROTOCOL="file",
        TMPDIR=str(temporary),
        MLFLOW_TRACKING_URI="sqlite:///mlflow.db",
    )
    command = ["mlflow", "run", URL, "--env-manager", "local"]
    done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(temporary.glob("*/MLproject"))
    shutil.rmtree(temporary)

    report = home / "projects/demo/out/report.html"
    assert report.is_file() and str(report) in done.stdout and str(home / "mlflow.db") in done.stdout
    (fit,) = runs_of(client_of(home / "demo"), home / "demo")
    assert fit.data.tags["offdomain.version"] == "cloned"
    monkeypatch.chdir(home)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    called = Detector.load("models:/demo-north@champion").predict(["shocking secret hoax", "budget report"])
    assert called["prediction"].tolist() == ["fake", "real"]


def launch(repository, home, study):
    command = [sys.executable, "src", str(home), "audit", study]
    return subprocess.run(command, cwd=repository, env=environment(), capture_output=True, text=True)


def test_the_callers_study_wins_over_the_projects_and_is_left_as_it_is(repository, tmp_path):
    own = tmp_path / "projects/demo/study.yaml"
    own.parent.mkdir(parents=True)
    own.write_text("mine: 1")
    done = launch(repository, tmp_path, "projects/demo/study.yaml")
    assert f"Using {own.parent}" in done.stdout and 'unknown key "mine"' in done.stderr
    assert list(own.parent.iterdir()) == [own] and own.read_text() == "mine: 1"


def test_a_study_that_neither_has_is_named_under_the_callers_folder(repository, tmp_path):
    done = launch(repository, tmp_path, "projects/mine")
    assert done.returncode == 2 and f"{tmp_path / 'projects/mine'} does not exist" in done.stderr
    assert not list(tmp_path.iterdir())
