"""What an audit gives. docs/audit.md describes every column."""

from dataclasses import dataclass

import pandas as pd

from offdomain.audit.lengths import TokenWindow


@dataclass(frozen=True)
class Audit:
    rows: pd.DataFrame
    dropped: pd.DataFrame
    corpora: pd.DataFrame
    overlap: pd.DataFrame
    splits: pd.DataFrame
    shortcuts: pd.DataFrame
    cues: pd.DataFrame
    lengths: pd.DataFrame
    length_bins: pd.DataFrame
    length_gaps: pd.DataFrame
    findings: pd.DataFrame
    """`severity` (high, medium, low), `corpus`, `check`, `finding` and `advice`, worst first."""
    classes: tuple[str, str]
    """The names of the negative and the positive class."""
    window: TokenWindow | None
