"""Someone who follows a page of the manual: runs its examples in order, and does what it leaves to them."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from studies import ROOT, environment

from offdomain.cli import app

DEMO = ROOT / "projects/demo"
QUICK = "models: [tfidf-logistic]\nseeds: [42]\n"
LOCAL = r"(?:127\.0\.0\.1|localhost):\d+"
# Placeholders in capitals, and whatever names another host or an address to listen on.
NOT_AS_WRITTEN = re.compile(rf"(?<!\S)[A-Z_]+(?![\w-])|--ray-address|--host|\w://(?!{LOCAL})")


class Reader(ExitStack):
    """Works in the current folder, which holds a trained `projects/demo`."""

    def __init__(self):
        super().__init__()
        self.names = {}
        self.service = None

    def python(self, code, place):
        for file in re.findall(r"""(?<!out=)(?<!to_csv\()["']([\w/-]+\.csv)["']""", code):
            supply(file)
        exec(compile(self._at_service(code), place, "exec"), self.names)
        fill_in()

    def shell(self, line):
        """False if the line cannot be run here."""
        if not line.startswith(("make ", "curl ", "python ", "mlflow ", "offdomain ")):
            return False
        words = shlex.split(line, comments=True)
        if words[0] == "make":
            run(["make", "--dry-run", "--directory", str(ROOT), *words[1:]])
        elif words[0] == "curl":
            if not (self.service and re.search(LOCAL, line)) or re.search(rf"\w://(?!{LOCAL})", line):
                return False
            run(["bash", "-o", "pipefail", "-c", self._at_service(line).replace("curl", "curl --fail", 1)])
        elif words[:2] == ["python", "-c"]:
            run(words)
        elif words[:2] == ["mlflow", "run"]:
            options = words[3:] if "--env-manager" in words else [*words[3:], "--env-manager", "local"]
            if not runs_here(options) or {"-v", "--version"} & set(options):
                return False
            run(["mlflow", "run", str(ROOT), *options])
        elif words[0] == "offdomain" and runs_here(words):
            self._offdomain(words[1:])
        else:
            return False
        return True

    def _offdomain(self, arguments):
        for option, word in zip(["", *arguments], arguments, strict=False):
            if word.endswith(".csv") and option not in ("--out", "--sample", "--labels"):
                supply(word)
        if arguments[0] == "serve":
            self._serve(arguments)
        else:
            assert not app(arguments, standalone_mode=False)
        fill_in()

    def _serve(self, arguments):
        command = [sys.executable, "-m", "offdomain", *arguments, "--port", "0"]
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.callback(process.terminate)
        self.service = re.search(LOCAL, process.stdout.readline())[0]

    def _at_service(self, example):
        assert self.service or not re.search(LOCAL, example), "the page has started no service yet"
        return re.sub(LOCAL, self.service or "", example)


def runs_here(words):
    """The project's other studies need real corpora, so only the demo and the page's own are run."""
    line = " ".join(words)
    absent = [name for name in re.findall(r"projects/[\w-]+", line) if not Path(name).exists()]
    needs_corpora = "init" not in words and any((ROOT / name).exists() for name in absent)
    return not (needs_corpora or NOT_AS_WRITTEN.search(line))


def run(command):
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{shlex.join(command)}\n{done.stdout}{done.stderr}"


def write_demo():
    """The demo with a baseline and one seed only."""
    study = Path(shutil.copytree(DEMO, "projects/demo", ignore=shutil.ignore_patterns("out", "*.json")))
    settings = re.sub(r"(?m)^(models|seeds):.*\n", "", (DEMO / "study.yaml").read_text())
    (study / "study.yaml").write_text(settings + QUICK)
    return study


def supply(name):
    """An input that the page expects its reader to have: predictions, or labelled texts."""
    file = Path(name)
    if file.exists():
        return
    if "predictions" in file.stem:
        rows = [
            ("politics", target, "mine", f"{target}-{row}", row % 2, (row * 7 % 10 + 5 * (row % 2)) / 15)
            for target in ("politics", "health")
            for row in range(60)
        ]
        table = pd.DataFrame(rows, columns=["source", "target", "model", "id", "label", "probability"])
    else:
        topic = file.stem if file.stem in ("politics", "health") else "celebrity"
        table = pd.read_csv(DEMO / f"generated_{topic}.csv")
        table["text"] = table["body"]
    file.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(file, index=False)


def fill_in():
    """Finish a new study file, as a small study, and label a sample."""
    for file in Path().glob("**/study.yaml"):
        settings, blanks = re.subn(r"positive: +# FILL IN.*", "positive: fake", file.read_text())
        if blanks:
            source, *targets = re.findall(r"(?m)^  (\w+):$", settings)
            file.write_text(f"{settings}{QUICK}train: {{{source}: [{', '.join(targets)}]}}\n")
    for file in Path().glob("*.csv"):
        table = pd.read_csv(file)
        if "label" in table and table["label"].isna().all():
            rumoured = table["text"].str.contains("insider|secret|Rumours|allegedly")
            table.assign(label=rumoured.map({True: "fake", False: "real"})).to_csv(file, index=False)
