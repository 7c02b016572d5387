import hashlib
import runpy
import shutil
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from studies import ROOT

from offdomain import Study
from offdomain.host import SWITCHES


def test_the_pins_satisfy_every_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(line.split("==") for line in (ROOT / "requirements.txt").read_text().splitlines()[1:])
    for requirement in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_conda_builds_a_new_environment_for_new_pins():
    stamp = hashlib.sha256((ROOT / "requirements.txt").read_bytes()).hexdigest()[:16]
    assert f"# pins: {stamp}" in (ROOT / "conda.yaml").read_text(), "run `make pins`"


def test_the_makefile_switches_off_what_the_outer_mlflow_would_send():
    makefile = (ROOT / "Makefile").read_text()
    for name, value in SWITCHES.items():
        if name.startswith(("MLFLOW", "DO_NOT")):
            assert f"export {name} := {value}".strip() in makefile


def test_the_demo_corpora_are_the_generators_and_the_audit_finds_what_was_planted(tmp_path, monkeypatch):
    demo = ROOT / "projects/demo"
    runpy.run_path(demo / "generate.py")["write"](tmp_path)
    made = list(tmp_path.glob("*.csv"))
    assert len(made) == 3 and all(file.read_text() == (demo / file.name).read_text() for file in made)
    shutil.copy(demo / "study.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    audit = Study.load(tmp_path).audit()
    assert audit.dropped["corpus"].value_counts().to_dict() == {"politics": 12 + 8 + 2, "health": 6}
    assert audit.corpora.set_index("corpus").loc["politics", "shortcut_macro_f1"] > 0.9
    assert not audit.rows["text"].str.contains("Demowire").any()
    assert audit.cues.query("corpus == 'health'")["cue"].str.contains("forward", case=False).any()
