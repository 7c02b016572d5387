"""Which words a model's errors rest on: Integrated Gradients for each of a sample of them, and summed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from offdomain.probes.cases import Case, first
from offdomain.probes.protocol import NAMES, Answer, Omission, Probe, Question, Record
from offdomain.probes.subject import Subject
from offdomain.probes.words import Word
from offdomain.results.domains import CLASSES
from offdomain.spec.probes import Attribution

OF_TEXT = ["logit", "baseline_logit", "completeness_error", "converged", "steps"]


def ask(case: Case, options: Attribution) -> Iterator[Question | Omission]:
    for target, rows in case.targets.items():
        wrong = (rows["logit"] > 0) != rows["label"]
        if not wrong.any():
            yield Omission("finds no error to explain in", target)
        errors = first(rows, wrong, options.rows)
        # A question for each text, so that a pooled target shares them with its members.
        for at in range(len(errors)):
            about = {"errors": int(wrong.sum())}
            yield Question(target, errors.iloc[[at]], {"steps": options.steps}, 2 * options.steps, about)


def answer(subject: Subject, rows: pd.DataFrame, options: Record) -> pd.DataFrame:
    from offdomain.probes.gradients import attribute

    # A logit from half precision would put its rounding into the completeness error.
    stored = rows["logit"].item() if subject.encoder.precision == "float32" else None
    found = attribute(subject.encoder, rows["text"].item(), options["steps"], stored)
    words = pd.DataFrame(map(asdict, found.words or [Word("", 0.0, False)])).rename(columns={"text": "word"})
    if not words["attribution"].abs().lt(float("inf")).all():
        raise FloatingPointError("the model gave gradients that are not finite")
    return words.assign(**{name: getattr(found, name) for name in OF_TEXT})


def tabulate(answers: Sequence[Answer]) -> dict[str, pd.DataFrame]:
    words = pd.concat(
        one.found.assign(**one.names, id=one.rows["id"].item(), true_class=CLASSES[one.rows["label"].item()])
        for one in answers
    ).reset_index(names="position")
    texts = words.loc[words["position"] == 0, [*NAMES, "id", "true_class", *OF_TEXT, "errors"]]
    return {
        "attribution": texts.reset_index(drop=True),
        "attribution_words": words[[*NAMES, "id", "position", "word", "attribution", "spaced"]],
        "attribution_sums": _sums(words),
    }


def _sums(words: pd.DataFrame) -> pd.DataFrame:
    """For each kind of error, as the two would cancel. The words that most favour the wrong class lead."""
    kind = [*NAMES, "true_class"]
    explained = words.groupby(kind, sort=False)["id"].transform("nunique")
    sums = (
        words.assign(word=words["word"].str.lower(), n=explained)
        .groupby([*kind, "n", "word"], sort=False, as_index=False)
        .agg(attribution=("attribution", "sum"), texts=("id", "nunique"), occurrences=("id", "size"))
    )
    toward_error = sums["attribution"].where(sums["true_class"] == "negative", -sums["attribution"])
    sums = sums.assign(toward_error=toward_error, order=sums.groupby(kind, sort=False).ngroup())
    ranked = sums.sort_values(["order", "toward_error"], ascending=[True, False], ignore_index=True)
    return ranked.drop(columns="order")


PROBE = Probe(version=1, needs_encoder=True, ask=ask, answer=answer, tabulate=tabulate)
