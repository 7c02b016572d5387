"""Verdicts for a file of texts, a chunk at a time."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from offdomain.checkpoint import Checkpoint
from offdomain.corpora.header import Choices, fold_name
from offdomain.corpora.text_choice import in_words
from offdomain.errors import OffdomainError
from offdomain.manifest import Manifest
from offdomain.serving.batch_input import Chunk, TextFile, open_texts
from offdomain.serving.drift import ScoreWatch
from offdomain.serving.progress import counting
from offdomain.spreadsheet import writing_csv

__all__ = ["Chunk", "File", "Summary", "asked_columns", "predict_file", "read_texts", "scored_chunks"]

ADDED_COLUMNS = ["prediction", "probability", "threshold"]

File = str | PathLike[str]


@dataclass(frozen=True)
class Summary:
    out: Path
    rows: int
    verdicts: dict[str, int]
    """The number of rows called each class. The other rows have no text."""
    text_columns: Sequence[str]
    trained_on: Choices
    renamed: dict[str, str]
    """The input's columns that made way for an added one, and their new names."""
    warning: str | None

    def __str__(self) -> str:
        judged = sum(self.verdicts.values())
        counts = [f"{count:,} {name}" for name, count in self.verdicts.items()]
        if judged < self.rows:
            counts.append(f"{self.rows - judged:,} without a verdict (empty, or emptied by cleaning)")
        scored = f"The texts came from {' + '.join(self.text_columns)}"
        if [*map(fold_name, self.text_columns)] not in [[*map(fold_name, one)] for one in self.trained_on]:
            scored += f", though the model was trained on {in_words(self.trained_on)}"
        return "\n".join(
            [
                f"Wrote {self.rows:,} row{'s' * (self.rows != 1)} to {self.out}: {', '.join(counts)}.",
                f"{scored}.",
                *(f'The input\'s column "{old}" is now "{new}".' for old, new in self.renamed.items()),
            ]
        )


def read_texts(
    file: File, manifest: Manifest, text: Sequence[str] = (), encoding: str = "utf-8"
) -> Iterator[Chunk]:
    """The rows of a file with their raw texts, joined from the `text` columns as the audit joins them."""
    return _opened(file, manifest, text, encoding).chunks()


def predict_file(
    checkpoint: Checkpoint, file: File, out: File, text: Sequence[str] = (), encoding: str = "utf-8"
) -> Summary:
    """Write the file's columns and each row's verdict to `out`, which changes only if all goes well."""
    manifest, target = checkpoint.manifest, Path(out).expanduser()
    _check_target(Path(file).expanduser(), target)
    texts = _opened(file, manifest, text, encoding)
    renamed = _making_way(texts.columns)
    watch, counts = ScoreWatch(manifest.reference), Counter[str]()
    with (
        writing_csv(target) as write,
        closing(scored_chunks(checkpoint, texts.chunks(), texts.rows)) as scored,
    ):
        for chunk, verdicts in scored:
            judged = verdicts[verdicts["prediction"].notna()]
            write(chunk.table.rename(columns=renamed).join(judged[ADDED_COLUMNS]))
            watch.add(judged["logit"].to_numpy())
            counts.update(judged["prediction"].tolist())
    by_class = {name: counts[name] for name in reversed(manifest.classes)} | counts
    return Summary(
        target, texts.rows, by_class, texts.text_columns, manifest.trained_on, renamed, watch.warning
    )


def asked_columns(text: Sequence[str]) -> list[str]:
    return [text] if isinstance(text, str) else list(dict.fromkeys(text))


def _opened(file: File, manifest: Manifest, text: Sequence[str], encoding: str) -> TextFile:
    return open_texts(Path(file).expanduser(), asked_columns(text), manifest.trained_on, encoding)


def scored_chunks(
    checkpoint: Checkpoint, chunks: Iterator[Chunk], rows: int
) -> Generator[tuple[Chunk, pd.DataFrame], None, None]:
    with counting("Scoring", rows) as advance:
        for chunk in chunks:
            yield chunk, checkpoint.predict(chunk.texts).set_axis(chunk.table.index)
            advance(len(chunk.texts))


def _check_target(file: Path, out: Path) -> None:
    if out.exists() and file.exists() and out.samefile(file):
        raise OffdomainError(f"{out} is the file being read. Give --out another name.")
    if out.is_dir() or out.suffix.lower() != ".csv":
        fault = "is a folder" if out.is_dir() else "does not end in .csv"
        raise OffdomainError(f"{out} {fault}. Give --out the name of a CSV file, such as verdicts.csv.")


def _making_way(columns: Sequence[str]) -> dict[str, str]:
    renamed = {}
    for name in filter(columns.__contains__, ADDED_COLUMNS):
        renamed[name] = name
        while renamed[name] in columns:
            renamed[name] = f"input_{renamed[name]}"
    return renamed
