"""How many texts each two corpora share, and whether they label them alike."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from offdomain.errors import OffdomainError

FEWEST_SHARED_TO_STOP = 20


def overlap_table(names: Sequence[str], shared: Mapping[tuple[int, int], list[bool]]) -> pd.DataFrame:
    """One row for each pair of corpora, the earlier first. Stops if one seems to have its labels reversed."""
    records = []
    for (first, earlier), (second, later) in combinations(enumerate(names), 2):
        agrees = shared.get((first, second), [])
        if len(agrees) >= FEWEST_SHARED_TO_STOP and 2 * sum(agrees) < len(agrees):
            raise OffdomainError(
                f'Corpora "{earlier}" and "{later}" share {len(agrees):,} texts and disagree on the labels '
                f"of {agrees.count(False):,}: one of them has its labels reversed. Read a few rows of each, "
                'then swap "positive" and "negative" for the one that is wrong.'
            )
        records.append((earlier, later, len(agrees), np.mean(agrees) if agrees else np.nan))
    table = pd.DataFrame(records, columns=["corpus_a", "corpus_b", "shared", "label_agreement"])
    return table.astype(
        {"corpus_a": "str", "corpus_b": "str", "shared": "int64", "label_agreement": "float64"}
    )
