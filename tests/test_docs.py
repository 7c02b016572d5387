"""The examples of README.md and docs/ work, and their links lead somewhere."""

import ast
import json
import re
import shutil
from contextlib import chdir
from urllib.parse import unquote, urlsplit

import pytest
from doc_reader import DEMO, Reader, write_demo
from markdown_it import MarkdownIt
from sqlalchemy import Engine, event
from studies import ROOT
from threadpoolctl import threadpool_limits
from typer.main import get_command

from offdomain import Study
from offdomain.cli import app
from offdomain.corpora.presets import PRESETS
from offdomain.grid.job import stage_rows
from offdomain.spec.load import load_spec

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ALL_PAGES = [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("projects/*/README.md"))]
# The stand-in for the demo has no encoder, so of such an example only the imports are run.
NEEDS_AN_ENCODER = re.compile(r"#.*\bencoder\b|AutoModel|Trainer\(")


def pages(chosen):
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def spans(page):
    return [span for token in tokens(page) for span in token.children or ()]


def blocks(page, *languages):
    """An indented block counts as shell."""
    found = ((token.info if token.type == "fence" else "sh", token) for token in tokens(page))
    return [
        (language, token)
        for language, token in found
        if token.type in ("fence", "code_block") and language in languages
    ]


def commands(block):
    """A command goes on after a backslash, and inside quotes."""
    pieces = re.findall(r"""(?:'[^']*'|"[^"]*"|#.*|\\\n|.)+""", block.content)
    return [line.replace("\\\n", " ").strip() for line in pieces if not line.lstrip().startswith("#")]


def run_here(jobs, grid, store, *_):
    for fit in grid.fits:
        stage_rows([fit.training, fit.validation, *fit.scored_rows], store)
    with threadpool_limits(1):
        for job in jobs:
            job.run(store, 1, lambda share: None)


def without_syncing(connection, _):
    """MLflow makes its tables in hundreds of commits, each of which would wait for the disk."""
    connection.execute("PRAGMA synchronous=OFF")


@pytest.fixture(scope="module")
def trained_demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with chdir(home), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        # Only this setting of the scene goes without Ray, to save its start. The examples get the real one.
        patch.setattr("offdomain.stages.training._run", run_here)
        event.listen(Engine, "connect", without_syncing)
        try:
            Study.load(write_demo()).train()
        finally:
            event.remove(Engine, "connect", without_syncing)
    return home


@pages([page for page in PAGES if blocks(page, "sh", "bash", "python")])
def test_examples_run_in_the_order_of_their_page(page, trained_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained_demo, tmp_path / "home"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with Reader() as reader:
        for language, block in blocks(page, "sh", "bash", "python"):
            if re.search("demo/out/(results|report)", block.content):
                Study.load("projects/demo").evaluate()
            if language == "python":
                code = block.content
                if NEEDS_AN_ENCODER.search(code):
                    imports = [n for n in ast.parse(code).body if isinstance(n, ast.Import | ast.ImportFrom)]
                    code = "\n".join(map(ast.unparse, imports))
                # Padded, so that a traceback gives the line of the page.
                reader.python("\n" * (block.map[0] + 1) + code, str(page))
                continue
            for line in commands(block):
                if not reader.shell(line):
                    print(f"Not run: {line}")


@pages(ALL_PAGES)
def test_every_command_option_and_script_that_is_named_exists(page):
    lines = [line for _, block in blocks(page, "sh", "bash") for line in commands(block)]
    lines += [span.content for span in spans(page) if span.type == "code_inline"]
    known = get_command(app).commands
    for line in lines:
        if called := re.search(r"(?:^|=\S+ )offdomain ([a-z]+)([^#]*)", line):
            assert called[1] in known, line
            options = {name for parameter in known[called[1]].params for name in parameter.opts}
            assert set(re.findall(r"--[a-z-]+", called[2])) <= {*options, "--help"}, line
        for script in re.findall(r"\b(?:benchmarks|tests|projects)/[\w/-]+\.py\b", line):
            assert (ROOT / script).is_file(), line


@pages([page for page in PAGES if blocks(page, "yaml", "json")])
def test_settings_are_valid(page, tmp_path):
    """A block that names no corpora is read as a part of a study of the demo's."""
    corpora = re.search(r"(?m)^corpora:\n(  .*\n)+", (DEMO / "study.yaml").read_text())[0]
    for _, block in blocks(page, "json"):
        json.loads(block.content)
    for _, block in blocks(page, "yaml"):
        file = tmp_path / f"{page.name}, block at line {block.map[0] + 1}"
        file.write_text(block.content + corpora * ("corpora:" not in block.content), encoding="utf-8")
        assert {corpus.preset for corpus in load_spec(file).corpora.values()} <= {None, *PRESETS}


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    titles = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pages(ALL_PAGES)
def test_relative_links_and_their_anchors_resolve(page):
    broken = []
    for address in (span.attrs.get("href") or span.attrs.get("src") for span in spans(page) if span.attrs):
        link = urlsplit(address)
        target = page.parent / unquote(link.path) if link.path else page
        if not link.scheme and (
            not target.exists() or (link.fragment and unquote(link.fragment) not in anchors(target))
        ):
            broken.append(address)
    assert not broken
