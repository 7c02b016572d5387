"""The `offdomain` command. Imports wait until a command runs, so that `--help` answers at once."""

import atexit
import errno
import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import offdomain
from offdomain.errors import OffdomainError, UnfinishedError

if TYPE_CHECKING:
    from offdomain.study import Study

EXIT_UNFINISHED, EXIT_MISTAKE, EXIT_INTERRUPTED = 1, 2, 130
RESUMING_COMMANDS = {"audit", "train", "evaluate", "run"}

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

STUDY_HELP = "A study's folder, or its study.yaml."
StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help=STUDY_HELP)]
RayAddress = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Work on this Ray cluster, not on this machine.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Work on at most this many fits at once.")
]
ModelAddress = Annotated[
    str, typer.Argument(metavar="MODEL", help="A checkpoint's folder, or models:/<study>-<source>@champion.")
]
TextColumns = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="COLUMN", help="A column of the texts; repeat it to join several."),
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The encoding of the file of texts.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(offdomain.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find out whether a fake-news classifier works off the domain it was trained on, and why not."""


@app.command()
def init(folder: Path, files: Annotated[list[Path], typer.Argument(metavar="FILE...")]) -> None:
    """Write a first study.yaml for some corpus files."""
    from offdomain.corpora.init import write_study_file

    print(f"Wrote {write_study_file(folder, files)}. Check it, then run: offdomain audit {folder}")


@app.command()
def audit(study: StudyPath) -> None:
    """Find duplicates, leaks and shortcuts in the corpora."""
    _audit(offdomain.Study.load(study))


@app.command()
def plan(study: StudyPath) -> None:
    """Show which fits are done and which are pending."""
    planned = offdomain.Study.load(study).plan()
    from offdomain.report.terminal import show_plan

    show_plan(planned)


@app.command()
def train(study: StudyPath, ray_address: RayAddress = None, workers: Workers = None) -> None:
    """Run the pending fits and register the champions."""
    _train(offdomain.Study.load(study), ray_address, workers)


@app.command()
def evaluate(
    study: Annotated[Path | None, typer.Argument(metavar="[STUDY]", help=STUDY_HELP)] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Evaluate anyone's predictions instead of a study.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write, with --predictions.")
    ] = None,
    ray_address: RayAddress = None,
    workers: Workers = None,
) -> None:
    """Run the pending probes, analyse stored predictions and write the report."""
    if study and not predictions and not out:
        _evaluate(offdomain.Study.load(study), ray_address, workers)
    elif predictions and out and not study:
        from offdomain.report.terminal import show_results
        from offdomain.stages.outside import evaluate_predictions

        show_results(evaluate_predictions(predictions, out), out)
    else:
        raise OffdomainError("Give either a STUDY, or both --predictions FILE and --out DIR.")


@app.command()
def run(study: StudyPath, ray_address: RayAddress = None, workers: Workers = None) -> None:
    """Audit, train and evaluate."""
    loaded = offdomain.Study.load(study)
    _audit(loaded)
    _train(loaded, ray_address, workers)
    _evaluate(loaded, ray_address, workers)


@app.command()
def prune(study: StudyPath) -> None:
    """Delete all weights but the champions' and the first seeds'."""
    print(f"Freed {offdomain.Study.load(study).prune() / 1e6:,.1f} MB. All predictions are kept.")


@app.command()
def predict(
    model: ModelAddress,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of raw texts.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where its rows go, with their verdicts.")],
    text: TextColumns = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Give a verdict on each text of a file."""
    from offdomain.serving.batch import predict_file

    summary = predict_file(offdomain.Detector.load(model).checkpoint, file, out, text or (), encoding)
    print(summary)
    if summary.warning:
        print(f"warning: {summary.warning}", file=sys.stderr)


@app.command()
def adapt(
    model: ModelAddress,
    pool: Annotated[Path, typer.Argument(metavar="POOL", help="A table of raw texts from the new domain.")],
    sample: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Where the sample goes. [default: to-label.csv]")
    ] = None,
    size: Annotated[int | None, typer.Option(metavar="N", help="The sample's size. [default: 50]")] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="The sample, labelled.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save the new model here, not in the registry.")
    ] = None,
    max_false_positive_rate: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Keep this ceiling, with 95% confidence.")
    ] = None,
    without_labels: Annotated[
        bool,
        typer.Option("--without-labels", help="Assume the source's share of fakes. This hides a real surge."),
    ] = False,
    text: TextColumns = None,
    encoding: Encoding = "utf-8",
    labels_encoding: Annotated[str, typer.Option(metavar="NAME", help="That of --labels.")] = "utf-8",
) -> None:
    """Write a sample to label; with --labels, set the threshold for the new domain."""
    adapting = bool(labels or without_labels)
    if adapting and (sample or size is not None):
        raise OffdomainError("--sample and --size are for the first step, which takes no labels.")
    if not adapting and (out or max_false_positive_rate is not None):
        raise OffdomainError("--out and --max-false-positive-rate need --labels. Write a sample first.")
    detector = offdomain.Detector.load(model)
    if adapting:
        adapted = detector.adapt(
            pool,
            labels,
            out=out,
            max_false_positive_rate=max_false_positive_rate,
            without_labels=without_labels,
            text=text or (),
            encoding=encoding,
            labels_encoding=labels_encoding,
        )
        print(f"{adapted.adaptation}\nThe adapted model is {adapted.address}. {model} is unchanged.")
        return
    from offdomain.serving.sample import SIZE, write_sample

    file = sample or Path("to-label.csv")
    drawn = detector.sample(pool, SIZE if size is None else size, text=text or (), encoding=encoding)
    write_sample(drawn, file)
    negative, positive = detector.checkpoint.manifest.classes
    print(
        f"Wrote {len(drawn):,} random texts to {file}. Write {positive} (1) or {negative} (0) under label, "
        f"then run offdomain adapt on the same model and pool with --labels {file}."
    )


@app.command()
def serve(
    model: ModelAddress,
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback lets other machines in.")] = "127.0.0.1",
) -> None:
    """Serve a model as a web page and a JSON API."""
    from offdomain.serving.service import serve

    serve(offdomain.Detector.load(model), host, port)


def _audit(study: "Study") -> None:
    from offdomain.report.terminal import show_audit

    show_audit(study.audit(), study.out)


def _train(study: "Study", ray_address: str | None, workers: int | None) -> None:
    done = study.train(ray_address=ray_address, workers=workers)
    from offdomain.report.terminal import show_training

    show_training(done.fits, done.champions, done.trained, done.notes, done.tracking_uri)


def _evaluate(study: "Study", ray_address: str | None, workers: int | None) -> None:
    from offdomain.report.terminal import show_results

    show_results(study.evaluate(ray_address=ray_address, workers=workers), study.out)


def main() -> None:
    # The libraries make millions of objects that live to the end. Searching them is a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="offdomain")
    except (OffdomainError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        unfinished = isinstance(error, UnfinishedError) or getattr(error, "errno", None) == errno.ENOSPC
        sys.exit(EXIT_UNFINISHED if unfinished else EXIT_MISTAKE)
    except SystemExit as stop:
        if stop.code == EXIT_INTERRUPTED:
            kept = " What was finished is kept; the same command does the rest."
            print(f"Interrupted.{kept if RESUMING_COMMANDS & set(sys.argv[1:2]) else ''}", file=sys.stderr)
        raise
