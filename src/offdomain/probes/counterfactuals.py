"""Whether a model uses a cue: put it on texts, and compare with neutral words of the same length."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from offdomain.errors import OffdomainError
from offdomain.probes.cases import Case, first
from offdomain.probes.controls import control_for
from offdomain.probes.cues import BUILT_IN
from offdomain.probes.intervals import Sample, columns
from offdomain.probes.protocol import NAMES, Answer, Probe, Question, Record
from offdomain.probes.subject import Subject
from offdomain.spec.probes import Counterfactuals

ESTIMATES = ("flip_rate", "control_flip_rate", "logit_shift", "control_logit_shift", "net_logit_shift")
COLUMNS = [
    *(*NAMES, "cue", "n"),
    *(name + end for name in ESTIMATES for end in ("", "_low", "_high")),
    *("beats_control", "eligible", "toward", "place", "cue_text", "control_text", "length"),
]


def ask(case: Case, options: Counterfactuals) -> Iterator[Question]:
    cues = {
        **BUILT_IN,
        **case.material.mined_cues(case.fit.source, options.mined),
        **options.cues,
    }
    neutral = case.material.neutral_words(case.fit.training)
    for target, rows in case.targets.items():
        called = np.where(rows["logit"] > 0, "positive", "negative")
        for name, cue in cues.items():
            eligible = called != (cue.toward or "either")
            others = [word for word in neutral if word.lower() not in cue.text.lower().split()]
            words = cue.control.split() if cue.control else others
            about = {"cue": name, "cue_text": cue.text, "place": cue.place, "toward": cue.toward or "either"}
            yield Question(
                target,
                first(rows, eligible, options.rows),
                {"cue": cue.text, "place": cue.place, "neutral": words},
                passes=2,
                about=about | {"eligible": int(eligible.sum())},
            )


def answer(subject: Subject, rows: pd.DataFrame, options: Record) -> pd.DataFrame:
    cue, at_end = options["cue"], options["place"] == "end"

    def length(words: str) -> int:
        # The space before a word can change how many tokens it makes.
        return subject.length(" " * at_end + words)

    def texts_with(words: str) -> list[str]:
        return [f"{text} {words}" if at_end else f"{words} {text}" for text in rows["text"]]

    control = control_for(cue, options["neutral"], length)
    if length(control) != length(cue):
        raise OffdomainError(
            f'the words {options["neutral"]} make no control as long as the cue "{cue}". Give the cue a '
            "`control:` with some short, common words."
        )
    found = {
        "cue": subject.logits(texts_with(cue)),
        "control": subject.logits(texts_with(control)),
        "read": [not at_end or subject.reads_to_the_end(text) for text in texts_with(cue)],
    }
    return pd.DataFrame(found | {"control_text": control, "length": length(cue)})


def tabulate(answers: Sequence[Answer]) -> dict[str, pd.DataFrame]:
    read = map(_where_read, answers)
    records = [one.names | {"n": len(one.rows)} | (_effects(one) if len(one.rows) else {}) for one in read]
    table = pd.DataFrame(records, columns=COLUMNS)
    return {"counterfactuals": table.astype({"beats_control": "boolean", "length": "Int64"})}


def _where_read(one: Answer) -> Answer:
    """Without the rows where a cue at the end does not fit in the model's window."""
    if one.rows.empty:
        return one
    read = one.found["read"].to_numpy()
    return Answer(one.names, one.rows[read], one.found[read])


def _effects(one: Answer) -> Record:
    sample, before = Sample(one.rows), one.rows["logit"].to_numpy()
    cued, controlled = one.found["cue"].to_numpy(), one.found["control"].to_numpy()
    flips, control_flips = (sample.share((after > 0) != (before > 0)) for after in (cued, controlled))
    return {
        **columns("flip_rate", flips),
        **columns("control_flip_rate", control_flips),
        **columns("logit_shift", sample.mean(cued - before)),
        **columns("control_logit_shift", sample.mean(controlled - before)),
        **columns("net_logit_shift", sample.mean(cued - controlled)),
        "beats_control": flips.low > control_flips.high,
        **one.found[["control_text", "length"]].iloc[0],
    }


PROBE = Probe(version=2, needs_encoder=False, ask=ask, answer=answer, tabulate=tabulate)
