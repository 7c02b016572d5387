"""Whether truncation explains a result: the mean logit over the first 1, 2, 4 or all windows of a text."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from offdomain.probes.cases import Case
from offdomain.probes.intervals import Sample
from offdomain.probes.protocol import Answer, Probe, Question, Record
from offdomain.probes.subject import Subject
from offdomain.spec.probes import Scope

CHUNKS = {"1": 1, "2": 2, "4": 4, "all": None}


def ask(case: Case, options: Scope) -> Iterator[Question]:
    return (Question(target, rows.head(options.rows), {}, passes=4) for target, rows in case.targets.items())


def answer(subject: Subject, rows: pd.DataFrame, options: Record) -> pd.DataFrame:
    from offdomain.probes.internals import chunks_of

    texts = chunks_of(subject.encoder, rows["text"].tolist())
    counts = [len(chunks) for chunks in texts]
    logits = subject.logits_of_ids([chunk for chunks in texts for chunk in chunks])
    by_text = np.split(logits, np.cumsum(counts)[:-1])
    means = {name: [own[:most].mean() for own in by_text] for name, most in CHUNKS.items()}
    return pd.DataFrame(means | {"count": counts})


def tabulate(answers: Sequence[Answer]) -> dict[str, pd.DataFrame]:
    records = []
    for one in answers:
        cut = (one.found["count"] > 1).to_numpy()
        parts = {"all": np.ones_like(cut), "truncated": cut, "not truncated": ~cut}
        for part, chosen in parts.items():
            if not chosen.any():
                continue
            sample, found = Sample(one.rows[chosen]), one.found[chosen]
            records += [
                one.names
                | {"texts": part, "chunks": chunks}
                | sample.compared(found[chunks].to_numpy(), found["1"].to_numpy())
                | {"truncated_share": cut[chosen].mean(), "mean_chunks": found["count"].mean()}
                for chunks in (["1"] if part == "not truncated" else CHUNKS)
            ]
    return {"chunking": pd.DataFrame(records)}


PROBE = Probe(version=1, needs_encoder=True, ask=ask, answer=answer, tabulate=tabulate)
