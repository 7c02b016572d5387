"""Stratified splits that depend on the rows' content alone."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from offdomain.audit.duplicates import Row
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import SPLITS

_CLASSES = ("negative", "positive")

Counts = NDArray[np.int64]


def split_source(
    name: str,
    rows: Sequence[Row],
    ties: Iterable[tuple[int, int]],
    fractions: tuple[float, float, float],
    losses: Iterable[str] = (),
) -> dict[int, str]:
    """The split of each row, by position. Official parts stay; missing ones are carved from training rows.

    `losses` says why each of the corpus's other rows was dropped, for the message if too few are left.
    """
    _refuse_groups_across_official_splits(name, rows)
    split = {row.position: row.split for row in rows if row.split in SPLITS[1:]}
    official = set(split.values())
    parts = [part for part in SPLITS if part not in official]
    shares = np.array([fractions[SPLITS.index(part)] for part in parts])
    pool = sorted((row for row in rows if row.position not in split), key=lambda row: row.digest)
    if pool:
        unit = _units(pool, ties)
        counts = np.zeros((unit.max() + 1, 2), dtype=np.int64)
        np.add.at(counts, (unit, np.array([row.label for row in pool])), 1)
        chosen = _allot(counts, shares / shares.sum())[unit]
        split |= {row.position: parts[part] for row, part in zip(pool, chosen.tolist(), strict=True)}
    # An official test part may hold one class, which still gives a false-positive or a miss rate.
    needed = [part for part in SPLITS if part != "test" or part in parts]
    _refuse_missing_class(name, rows, split, needed, losses)
    return split


def _units(rows: Sequence[Row], ties: Iterable[tuple[int, int]]) -> NDArray[np.intp]:
    """A number for each row, equal for rows that must stay together, and rising with a unit's first row."""
    place = {row.position: index for index, row in enumerate(rows)}
    first_of_group: dict[str, int] = {}
    links = [(place[left], place[right]) for left, right in ties if left in place]
    links += [
        (first_of_group.setdefault(row.group, index), index) for index, row in enumerate(rows) if row.group
    ]
    left, right = np.array(links, dtype=np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), dtype=bool), (left, right)), shape=(len(rows),) * 2)
    _, component = connected_components(graph, directed=False)
    _, first_row = np.unique(component, return_index=True)
    return np.asarray(first_row.argsort().argsort()[component])


def _allot(counts: Counts, shares: NDArray[np.float64]) -> NDArray[np.intp]:
    """A part for each unit, given its rows of each class, so that each part nears its share of both."""
    target = np.maximum(np.outer(shares, counts.sum(axis=0)), 1e-9)
    filled = np.zeros_like(target)
    part = np.zeros(len(counts), dtype=np.intp)
    sizes = counts.sum(axis=1)
    # The largest units first, each where it adds least to the chi-squared distance from the targets.
    for unit in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]:
        part[unit] = (counts[unit] * (2 * (filled - target) + counts[unit]) / target).sum(axis=1).argmin()
        filled[part[unit]] += counts[unit]
    # Single rows fill what is left in runs, so that a few more rows in the corpus move few others.
    for label in (0, 1):
        singles = np.flatnonzero((sizes == 1) & (counts[:, label] == 1))
        if singles.size:
            room = np.maximum(target[:, label] - filled[:, label], 0).cumsum()
            part[singles] = (room / room[-1] * len(singles)).searchsorted(np.arange(len(singles)) + 0.5)
    _share_out_scarce_classes(counts, part, len(shares))
    return part


def _share_out_scarce_classes(counts: Counts, part: NDArray[np.intp], parts: int) -> None:
    """Give a part that lacks a class the smallest unit that another part can spare."""
    for needy in range(parts):
        for label in (0, 1):
            filled = np.array([counts[part == each].sum(axis=0) for each in range(parts)])
            can_leave = ((filled[part] > counts) | (counts == 0)).all(axis=1)
            spare = np.flatnonzero(can_leave & (counts[:, label] > 0))
            if not filled[needy, label] and spare.size:
                part[spare[counts[spare].sum(axis=1).argmin()]] = needy


def _refuse_groups_across_official_splits(name: str, rows: Sequence[Row]) -> None:
    split_of: dict[str, str] = {}
    for row in rows:
        split = row.split or "train"
        if row.group and split_of.setdefault(row.group, split) != split:
            first, second = sorted((split_of[row.group], split), key=SPLITS.index)
            raise OffdomainError(
                f'Corpus "{name}": group "{row.group}" has rows in the official {first} and {second} splits. '
                'Remove "group" to keep those splits, or give the files as a plain list to split them afresh.'
            )


def _refuse_missing_class(
    name: str, rows: Sequence[Row], split: dict[int, str], parts: list[str], losses: Iterable[str]
) -> None:
    present = {(split[row.position], row.label) for row in rows}
    missing = [(part, label) for part in parts for label in (1, 0) if (part, label) not in present]
    if not missing:
        return
    positive = sum(row.label for row in rows)
    groups = len({row.group for row in rows if row.group})
    part, label = missing[0]
    lost = Counter(losses)
    dropped = ", ".join(f"{count:,} as {why}" for why, count in lost.most_common())
    if lost.total() >= max(len(rows), 1):
        mend = "Check that it names the right files and columns"
    elif positive in (0, len(rows)):
        mend = 'Check its "label" and "positive"'
    elif any(row.split == part for row in rows) and part != "train":
        mend = f"Mend its official {part} file"
    else:
        mend = 'Add rows, or use a finer "group"' if groups else "Add rows"
    raise OffdomainError(
        f'Corpus "{name}" cannot be a source: after cleaning and removing duplicates it has {positive:,} '
        f"positive and {len(rows) - positive:,} negative rows{f' in {groups:,} groups' if groups else ''}, "
        f"which leaves its {part} split with no {_CLASSES[label]} row. Each split needs both classes. "
        f"{f'Rows dropped: {dropped}. ' if lost else ''}"
        f'{mend}; or name it under "train:" as a target only.'
    )
