"""Whether an encoder's states tell a target from the source within one class. Label shift cannot do that."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from offdomain.analysis.metrics import Array
from offdomain.analysis.resampling import generator
from offdomain.probes.cases import Case, first
from offdomain.probes.protocol import Answer, Omission, Probe, Question, Record
from offdomain.probes.subject import Subject
from offdomain.results.domains import CLASSES, LEAST_ROWS
from offdomain.spec.probes import Scope
from offdomain.spec.schema import members

FOLDS = 5
PERMUTATIONS = 999


def ask(case: Case, options: Scope) -> Iterator[Question | Omission]:
    source = case.fit.source
    home = pd.concat([case.targets[source], case.validation], ignore_index=True)
    outside = {name: rows for name, rows in case.targets.items() if name not in (source, *members(source))}
    if not outside:
        yield Omission("needs a target outside the source, which these lack", source)
    for target, rows in outside.items():
        for label in np.unique(rows["label"]):
            own, other = (_independent(side, label, options.rows) for side in (home, rows))
            if min(len(own), len(other)) < LEAST_ROWS:
                reason = f"needs {LEAST_ROWS} rows of a class in both domains, which these lack"
                yield Omission(reason, f"{target}, {CLASSES[label]} class")
                continue
            both = pd.concat([own.assign(is_target=False), other.assign(is_target=True)], ignore_index=True)
            about = {"true_class": CLASSES[label], "source_n": len(own), "n": len(other)}
            yield Question(target, both, {}, passes=1, about=about)


def _independent(rows: pd.DataFrame, label: int, count: int) -> pd.DataFrame:
    """One row of each group, as folds and permutations treat rows as independent."""
    repeats = rows.duplicated(["group", "label"]) & (rows["group"] != "")
    return first(rows, (rows["label"] == label) & ~repeats, count)


def answer(subject: Subject, rows: pd.DataFrame, options: Record) -> pd.DataFrame:
    states, is_target = subject.states(rows["text"].tolist()).astype(float), rows["is_target"].to_numpy()
    mmd, p = mmd_test(states, is_target)
    return pd.DataFrame({"domain_auroc": [domain_auroc(states, is_target)], "mmd2": mmd, "p": p})


def domain_auroc(states: Array, is_target: Array) -> float:
    """The mean AUROC over held-out folds of a logistic regression that tells the domains apart."""
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    return float(cross_val_score(model, states, is_target, cv=folds, scoring="roc_auc").mean())


def mmd_test(states: Array, is_target: Array) -> tuple[float, float]:
    """The unbiased squared maximum mean discrepancy and its permutation p-value (Gretton et al., 2012).

    The kernel is exp(-d / m), for the squared distance d and its median m over pairs that differ.
    """
    distances = pdist(states, "sqeuclidean")
    if not distances.any():
        return 0.0, 1.0
    # The diagonal is left at 0, which is what the unbiased estimate needs.
    kernel = squareform(np.exp(-distances / np.median(distances[distances > 0])))
    shuffled = generator("mmd").permuted(np.tile(is_target, (PERMUTATIONS, 1)), axis=1)
    sides = np.vstack([is_target, shuffled]).astype(float)
    n, m = is_target.sum(), (~is_target).sum()
    within = ((sides @ kernel) * sides).sum(axis=1)
    across = sides @ kernel.sum(axis=1) - within
    others = kernel.sum() - within - 2 * across
    mmd = within / (n * (n - 1)) + others / (m * (m - 1)) - 2 * across / (n * m)
    return float(mmd[0]), float(np.mean(mmd >= mmd[0] - 1e-12))


def tabulate(answers: Sequence[Answer]) -> dict[str, pd.DataFrame]:
    return {"representations": pd.DataFrame(one.names | one.found.iloc[0].to_dict() for one in answers)}


PROBE = Probe(version=1, needs_encoder=True, ask=ask, answer=answer, tabulate=tabulate)
