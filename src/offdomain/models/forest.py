"""`tfidf-forest`: a random forest, kept as arrays and walked with numpy, so that loading it runs no code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from offdomain.files import read_record, write_record
from offdomain.models import tfidf
from offdomain.models.features import Features
from offdomain.models.protocol import Classifier, Examples, Model, Progress, Settings, Trained

FILE = "forest.json"
NODES_FILE = "forest.npz"
FORMAT_VERSION = 1
TREES = 100
CELLS_AT_ONCE = 2**22


class Nodes(NamedTuple):
    """The nodes of all the trees, end to end."""

    roots: NDArray[np.int64]
    term: NDArray[np.int64]
    """The feature that a node tests; negative for a leaf."""
    threshold: NDArray[np.float64]
    children: NDArray[np.int64]
    """Where a row goes when its feature is at most the threshold, and when it is above."""
    positive: NDArray[np.float64]
    """The weighted share of positive training rows."""


@dataclass(frozen=True)
class Forest:
    features: Features
    nodes: Nodes

    def logits(self, texts: Sequence[str], progress: Progress | None = None) -> NDArray[np.float64]:
        """A unanimous vote counts as half a tree short, which keeps its log-odds finite."""
        half_a_tree = 0.5 / len(self.nodes.roots)
        shares = self.features.scores(texts, self._shares, progress)
        return np.asarray(logit(shares.clip(half_a_tree, 1 - half_a_tree)))

    def save(self, folder: Path) -> None:
        write_record(folder / FILE, FORMAT_VERSION, self.features.to_record())
        np.savez_compressed(folder / NODES_FILE, allow_pickle=False, **self.nodes._asdict())

    @cached_property
    def _tested(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """The features that some node tests, and each node's place among them."""
        return np.unique(self.nodes.term.clip(0), return_inverse=True)

    def _shares(self, matrix: Any) -> NDArray[np.float64]:
        # scikit-learn grows and walks its trees on float32.
        tested = matrix[:, self._tested[0]].astype(np.float32)
        rows, columns = tested.shape
        step = max(CELLS_AT_ONCE // columns, 1)
        return np.concatenate([self._walk(tested[at : at + step].toarray()) for at in range(0, rows, step)])

    def _walk(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """Take all rows down all trees together, a level at a time."""
        nodes, columns, trees = self.nodes, self._tested[1], len(self.nodes.roots)
        reached = np.tile(nodes.roots, len(rows))
        walking, at = np.arange(len(reached)), reached.copy()
        starts = walking // trees * rows.shape[1]
        while len(at):
            reached[walking] = at
            inner = np.flatnonzero(nodes.term[at] >= 0)
            walking, at, starts = walking[inner], at[inner], starts[inner]
            above = rows.take(starts + columns[at]) > nodes.threshold[at]
            at = nodes.children.take(2 * at + above)
        return np.asarray(nodes.positive[reached].reshape(len(rows), trees).mean(axis=1))


def fit(
    model: Model,
    settings: Settings,
    seed: int,
    train: Examples,
    validation: Examples,
    progress: Progress | None = None,
) -> Trained:
    def learn(features: Features, matrix: Any, weights: NDArray[np.float64]) -> Forest:
        forest = RandomForestClassifier(TREES, max_features="sqrt", random_state=seed)
        forest.fit(matrix, train.labels, sample_weight=weights)
        return Forest(features, _nodes_of([member.tree_ for member in forest.estimators_]))

    return tfidf.fit_with(learn, settings, train, validation, progress)


def load(folder: Path, settings: Settings) -> Classifier:
    # Rows without a usable term grow no forest.
    if (folder / tfidf.FILE).exists():
        return tfidf.load(folder, settings)
    features = Features.from_record(read_record(folder / FILE, FORMAT_VERSION))
    with np.load(folder / NODES_FILE, allow_pickle=False) as arrays:
        return Forest(features, Nodes(**arrays))


def _nodes_of(trees: Sequence[Any]) -> Nodes:
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
    return Nodes(
        roots=roots,
        term=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children=children + np.repeat(roots, sizes)[:, None],
        positive=np.concatenate([tree.value[:, 0, 1] for tree in trees]),
    )
