"""What reading a corpus gives."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Corpus:
    name: str
    rows: pd.DataFrame
    """One row per record with a class, in file order, empty texts included: `id` (`<name>:<n>`, n counting
    records from 1), `raw_text`, `label` (int8, 1 = positive), `split` (the official train, validation or
    test, else ""), `group` and `by` ("" for none)."""
    unlabelled: pd.DataFrame
    """`id` and `reason` of each record that has no class. Rows read = `rows` + `unlabelled`."""
    provenance: dict[str, Any]
    """JSON for the lock file: resolved settings, files with digests or the hub revision, the citation."""
