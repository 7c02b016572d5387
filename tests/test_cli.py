import socket
import subprocess
import sys

import pandas as pd
import pytest
from studies import edit_study, environment, offdomain, write_study

from offdomain import Study
from offdomain.grid.store import Store

HEAVY = {"torch", "ray", "transformers"}


def modules_loaded(arguments, cwd):
    script = (
        "import atexit, sys; atexit.register(lambda: print('LOADED', *sys.modules))\n"
        "from offdomain.cli import main; main()"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, *arguments], cwd=cwd, env=environment(), text=True
    )
    return set(output.rpartition("LOADED")[2].split())


def test_help_loads_no_large_library(tmp_path):
    assert not modules_loaded(["--help"], tmp_path) & {*HEAVY, "pandas", "numpy", "mlflow", "pydantic"}


def test_audit_loads_neither_torch_nor_ray_and_measures_truncation(tmp_path, study_encoder):
    study = write_study(tmp_path / "study", encoder=study_encoder, budget={"max_tokens": 4})
    assert not modules_loaded(["audit", "study/study.yaml"], tmp_path) & HEAVY
    assert pd.read_csv(study / "out/audit/corpora.csv")["truncated_share"].tolist() == [1, 1]


def test_evaluating_predictions_loads_neither_torch_ray_nor_mlflow(tmp_path):
    rows = [("a", t, "m", 1, f"{t}{n}", n % 2, 0.2 + 0.6 * (n % 2)) for t in "ab" for n in range(20)]
    columns = ["source", "target", "model", "seed", "id", "label", "probability"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "p.csv", index=False)
    assert not modules_loaded(["evaluate", "--predictions", "p.csv", "--out", "o"], tmp_path) & {
        *HEAVY,
        "mlflow",
    }
    assert pd.read_csv(tmp_path / "o/results/scores.csv")["macro_f1"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("arguments", "settings", "expected"),
    [
        (["train"], {"budget": {"learning_rate": [1, 2]}}, "is a search"),
        (["evaluate", "--out", "x"], {}, "either a STUDY"),
        (
            ["audit"],
            {"corpora": {"a": {"path": "gone.csv", "text": "t", "label": "l", "positive": "1"}}},
            "gone.csv",
        ),
    ],
)
def test_a_mistake_exits_2_with_one_message(tmp_path, arguments, settings, expected):
    study = write_study(tmp_path / "study")
    edit_study(study, **settings)
    output = offdomain(study, *arguments, status=2)
    assert output.startswith("error: ") and expected in output and output.count("\n") == 1


def test_an_absent_mlflow_server_is_named_without_its_password(tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        uri = f"http://me:hunter2@127.0.0.1:{unanswered.getsockname()[1]}"
        variables = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
        output = offdomain(write_study(tmp_path / "study"), "train", status=2, **variables)
    assert "MLFLOW_TRACKING_URI" in output and "hunter2" not in output


def test_a_second_command_on_a_study_is_told_so(tmp_path):
    study = write_study(tmp_path / "study")
    with Store(Study.load(study).out).exclusive():
        assert "Another offdomain command" in offdomain(study, "train", status=2)
    assert "2 fits: 0 done, 2 pending" in offdomain(study, "plan")
