import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from generated_predictions import cell, fits_of, joined, small_study

from offdomain.errors import OffdomainError
from offdomain.report.latex import PDFLATEX_LETTERS, SPELT, escape
from offdomain.report.methods import methods_paragraph
from offdomain.report.result_layouts import LAYOUTS
from offdomain.report.result_tables import brief_names, shown
from offdomain.report.results import write_report
from offdomain.results.analyse import analyse
from offdomain.results.evidence import Evidence
from offdomain.results.predictions_file import read_predictions
from offdomain.spec.schema import RANDOM_DROP, TWO_STEP

MARKUP, FORMULA, TEX = "<b id=x>新闻", "=1&$x^_$", "[\\input{x}%#~"
NEED_MORE = {"one_class", "errors_by_category", "confident_errors"}
NEED_MORE |= {"crossed_ablations", "opinion_filter", "two_step"}
STUDY_TABLES = set(LAYOUTS) - NEED_MORE
LOCK = {
    "offdomain": "0.1.0",
    "study": {
        "train": {MARKUP: [FORMULA]},
        "seeds": [1, 2, 3],
        "splits": [0.7, 0.15, 0.15],
        "sample": 2000,
        "budget": {"learning_rate": 2e-5, "max_tokens": 128, "batch_size": 16, "epochs": 3, "patience": 2}
        | {"warmup": 0.1, "weight_decay": 0.01, "class_weights": True, "precision": "auto"},
        "ablations": {"unweighted": {"sources": None, "budget": {"class_weights": False}}},
    },
    "cleaner": {"terms": ["Reuters", "AP"]},
    "corpora": {MARKUP: {"citation": "Wang & Li, 2017.", "splits": {"test": {"rows": 1283, "digest": "d"}}}},
    "models": {"org/bert": {"family": "encoder", "revision": "0123456789abcdef"}},
    "precision": "float32",
    "libraries": {"torch": "2.13.0"},
}


@pytest.fixture(scope="module")
def results_and_folder(tmp_path_factory):
    """A whole study, under names that mean something to HTML, spreadsheets and LaTeX."""
    evidence, folder = (
        small_study(MARKUP, FORMULA, ("org/bert", TEX), "خبر"),
        tmp_path_factory.mktemp("report"),
    )
    results = analyse(evidence)
    title = f"Études {PDFLATEX_LETTERS} {''.join(SPELT)}\x00"
    write_report(evidence, results, folder, title=title, lock=LOCK, classes=("{plain}", "50% irony"))
    return results, folder


@pytest.fixture
def folder(results_and_folder):
    return results_and_folder[1]


def report_on(evidence, folder):
    write_report(evidence, analyse(evidence), folder, title="Study")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_every_table_is_written_as_csv_and_latex_and_every_figure_as_pdf(results_and_folder):
    results, folder = results_and_folder
    assert set(results.tables) == STUDY_TABLES
    for kind in ("csv", "tex"):
        assert {path.stem for path in folder.glob(f"results/*.{kind}")} >= STUDY_TABLES
    pdfs = [path.read_bytes() for path in folder.glob("results/*.pdf")]
    assert len(pdfs) == 8 and all(pdf.startswith(b"%PDF") and b"/Type3" not in pdf for pdf in pdfs)
    scores = pd.read_csv(folder / "results/scores.csv")
    assert scores["macro_f1"].tolist() == pytest.approx(
        results.tables["scores"]["macro_f1"].tolist(), abs=1e-14
    )
    assert set(scores["source"]) == {MARKUP, f"'{FORMULA}"}
    assert len(pd.read_parquet(folder / "results/predictions.parquet")) == scores["n"].sum()


def test_every_shown_column_exists_and_one_replicate_has_no_deviation(results_and_folder):
    tables = results_and_folder[0].tables
    for name in STUDY_TABLES:
        assert (shown(name, tables, ("real", "fake")).frame != "–").any().all(), name
    cells = shown("transfer", tables, ("real", "fake")).frame.set_index("model")["macro_f1"]
    assert cells["bert"].str.contains("±").all() and not cells["tfidf-logistic"].str.contains("±").any()


def test_the_methods_paragraph_is_filled_from_the_lock(folder):
    text = (folder / "results/methods.txt").read_text(encoding="utf-8")
    facts = [
        "(Wang & Li, 2017; 1,283 test rows)",
        "2 source terms",
        "70/15/15",
        "capped at 2,000",
        "0123456789ab)",
    ]
    facts += [
        "seeds 1, 2 and 3",
        "rate 2e-05",
        "float32",
        "unweighted (class_weights: False)",
        "torch 2.13.0",
    ]
    assert [fact for fact in facts if fact not in text] == []


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(folder, tmp_path):
    command = [
        "pdflatex",
        "-interaction=nonstopmode",
        "-halt-on-error",
        f"-output-directory={tmp_path}",
        "all.tex",
    ]
    run = subprocess.run(command, cwd=folder / "results", capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert "Float too large" not in run.stdout


def test_latex_escapes():
    assert escape("a_b -- 5%\n[-0.1, -2] x-1") == r"a\_b -{}- 5\% {[}$-$0.1, $-$2{]} x-1"
    assert escape("é中") == r"é\ifdefined\Umathchar{}中\else(U+4E2D)\fi{}"


def test_the_page_reads_inside_a_sandboxed_frame_as_in_mlflow(folder, browser):
    page, requests = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content('<iframe sandbox style="width: 900px; height: 700px"></iframe>')
    html = (folder / "report.html").read_text(encoding="utf-8")
    page.eval_on_selector("iframe", "(frame, html) => { frame.srcdoc = html }", html)
    frame = page.frame_locator("iframe")
    frame.get_by_text("Every fit", exact=True).wait_for()
    assert frame.locator("h2").all_inner_texts()[:3] == ["Diagnoses", "Transfer map", "Which model is better"]
    assert f"{MARKUP} → {FORMULA}: Macro-F1 goes from" in frame.locator(".callout").first.inner_text()
    assert frame.locator("#x, script").count() == 0 and not requests
    assert [svg.bounding_box()["height"] > 100 for svg in frame.locator("svg").all()] == [True] * 8
    assert TEX in frame.locator("svg").first.text_content()
    assert frame.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
    page.close()


def test_a_later_evaluation_removes_its_own_stale_files_and_nothing_else(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    own = [tmp_path / name for name in ("notes.txt", "results/mine.csv", "results/figure_mine.pdf")]
    for path in own:
        path.write_text("mine")
    page = report_on(Evidence(cell("a", "b", prior=0, n=40, shift=1.5)), tmp_path)
    assert all(path.read_text() == "mine" for path in own)
    assert not [
        *tmp_path.glob("results/*ablations*"),
        *tmp_path.glob("results/*heat*"),
        *tmp_path.glob("results/validation*"),
    ]
    assert "false-positive rate" in page and "need the texts" in page


def test_the_users_own_predictions_are_never_overwritten(tmp_path):
    given = tmp_path / "results" / "predictions.parquet"
    given.parent.mkdir()
    cell("a", "a", n=10, prior=0).assign(comment="mine").to_parquet(given)
    with pytest.raises(OffdomainError, match="would be overwritten"):
        report_on(read_predictions(given), tmp_path)
    assert "comment" in pd.read_parquet(given)


def test_stored_predictions_keep_their_groups(tmp_path):
    predictions = cell("a", "a", n=4, prior=0)
    rows = predictions[["id"]].assign(group=["x", "x", "", "y"])[::-1]
    report_on(Evidence(predictions, rows=rows), tmp_path)
    stored = read_predictions(tmp_path / "results/predictions.parquet").predictions
    assert stored["group"].tolist() == ["x", "x", "", "y"]


def test_a_study_whose_fits_all_diverged_still_gets_a_report(tmp_path):
    planned = joined(cell("a", "a", n=10))
    evidence = replace(small_study(), predictions=planned[:0], fits=fits_of(planned, outcome="diverged"))
    assert "m on a (base), seed 1" in report_on(evidence, tmp_path)


def test_models_keep_their_owner_only_where_names_would_clash():
    assert brief_names(["a/x", "b/x", "c/y"]) == {"a/x": "a/x", "b/x": "b/x", "c/y": "y"}


def test_evaluating_predictions_loads_neither_torch_nor_ray():
    code = (
        "import sys, offdomain.report.results, offdomain.results.predictions_file; print({'torch', 'ray'} "
        "& set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_our_own_logits_read_back_even_between_zero_and_one(tmp_path):
    logits = [row / 30 for row in range(30)]
    report_on(Evidence(cell("a", "a", n=30, prior=0).assign(logit=logits)), tmp_path)
    stored = tmp_path / "results/predictions.parquet"
    assert read_predictions(stored).predictions["logit"].tolist() == logits
    pd.read_parquet(stored).to_parquet(tmp_path / "edited.parquet")
    with pytest.raises(OffdomainError, match="look like probabilities"):
        read_predictions(tmp_path / "edited.parquet")


@pytest.mark.parametrize("name", ["report.html", "results/summary.csv"])
def test_a_users_file_under_one_of_our_names_stops_all_writing(tmp_path, name):
    (tmp_path / "results").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(OffdomainError, match=f"{name} would be overwritten"):
        report_on(Evidence(cell("a", "a", n=4, prior=0)), tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_our_own_page_is_replaced_after_its_results_were_deleted(folder, tmp_path):
    shutil.copy(folder / "report.html", tmp_path)
    assert "org/bert" not in report_on(Evidence(cell("a", "a", n=4, prior=0)), tmp_path)


@pytest.mark.parametrize(
    ("seeds", "resampled", "words"),
    [
        ((1,), "rows; one seed", "draws of test rows (or their groups); with one seed"),
        ((1, 2), "seeds and rows", "draws of seeds and test rows (or their groups)."),
    ],
)
def test_intervals_are_said_to_cover_seeds_only_when_they_do(seeds, resampled, words):
    changes = {"x": {"a": 1}, "y": {"b": 1}, "xy": {"a": 1, "b": 1}}
    changes |= {TWO_STEP: {"opinions": "drop"}, RANDOM_DROP: {"opinions": "random"}}
    frames = [cell("a", t, n=20, seeds=seeds) for t in "ab"] + [
        cell("a", "b", n=20, seeds=seeds, ablation="x")
    ]
    frames += [cell("a", "c", n=20, prior=0, seeds=seeds, ablation=name) for name in ("base", *changes)]
    results = analyse(Evidence(joined(*frames), changes=changes))
    tables = {
        name: shown(name, results.tables, ("real", "fake")) for name in LAYOUTS if name in results.tables
    }
    assert all(words in table.caption for table in tables.values() if "Brackets" in table.caption)
    for name in ("ablations", "crossed_ablations", "two_step", "one_class"):
        assert set(tables[name].frame["resampled"]) == {resampled}
    methods = methods_paragraph(results, None, "fake")
    assert words in methods and ("number of seeds" in methods) == (len(seeds) > 1)
