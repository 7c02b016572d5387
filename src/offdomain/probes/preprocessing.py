"""What each step of preprocessing does to one checkpoint's scores, starting from the raw text."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pandas as pd

from offdomain.probes.cases import Case
from offdomain.probes.intervals import Sample
from offdomain.probes.protocol import Answer, Probe, Question, Record
from offdomain.probes.subject import Subject
from offdomain.spec.probes import Scope

RAW, AS_TRAINED = "raw", "as trained"
# Cleaned text has no markup and is normalised already, so on it the first two steps could show nothing.
STEPS: dict[str, Callable[[str], str]] = {
    RAW: str,
    "HTML stripped": partial(re.compile(r"<[A-Za-z/!][^<>]*>").sub, " "),
    "Unicode normalised": partial(unicodedata.normalize, "NFC"),
    "lower-cased": str.lower,
}


def ask(case: Case, options: Scope) -> Iterator[Question]:
    for target, rows in case.targets.items():
        chosen = rows.head(options.rows)
        raw = case.material.raw_texts(chosen["id"], case.fit.treatment)
        yield Question(target, chosen.assign(raw_text=raw), {}, passes=2)


def answer(subject: Subject, rows: pd.DataFrame, options: Record) -> pd.DataFrame:
    found = {AS_TRAINED: rows["logit"], f"{AS_TRAINED} changed": rows["text"] != rows["raw_text"]}
    texts = rows["raw_text"].tolist()
    for name, step in STEPS.items():
        before, texts = texts, [step(text) for text in texts]
        found[name] = subject.logits(texts)
        found[f"{name} changed"] = [old != new for old, new in zip(before, texts, strict=True)]
    return pd.DataFrame(found)


def tabulate(answers: Sequence[Answer]) -> dict[str, pd.DataFrame]:
    records = []
    for one in answers:
        sample = Sample(one.rows)
        records += [
            one.names
            | {"variant": name}
            | sample.compared(one.found[name].to_numpy(), one.found[RAW].to_numpy())
            | {"changed_share": one.found[f"{name} changed"].mean()}
            for name in (*STEPS, AS_TRAINED)
        ]
    return {"preprocessing": pd.DataFrame(records)}


PROBE = Probe(version=1, needs_encoder=False, ask=ask, answer=answer, tabulate=tabulate)
