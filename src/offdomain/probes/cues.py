"""The cues that every study tries: the built-in ones, and those that the audit mined."""

import re
from pathlib import Path

import pandas as pd

from offdomain.spec.probes import AGENCY, DATELINE, MINED, Cue
from offdomain.spec.schema import members
from offdomain.spreadsheet import FORMULA_START

BUILT_IN = {
    DATELINE: Cue(text="WASHINGTON (Reuters) -", toward="negative"),
    # A model may answer to the city alone, as a topic.
    AGENCY: Cue(text="(Reuters) -", toward="negative"),
}
SPELT_OUT = re.compile(r"<U\+([0-9A-F]{4,6})>")


def mined_cues(file: Path, source: str, count: int) -> dict[str, Cue]:
    """The `count` strongest cues of each corpus of the source, by name."""
    table = pd.read_csv(file, dtype=str, keep_default_na=False)
    cues: dict[str, Cue] = {}
    for row in table[table["corpus"].isin(members(source))].groupby("corpus").head(count).itertuples():
        # An apostrophe that is not in the quoted example was put there for spreadsheets.
        guarded = row.cue[:1] == "'" and FORMULA_START.match(row.cue[1:]) and row.cue not in row.example[1:]
        shown = row.cue[1:] if guarded else row.cue
        at_end = row.kind == "ending"
        cue = Cue.model_construct(
            text=SPELT_OUT.sub(lambda point: chr(int(point[1], 16)), shown),
            toward="positive" if row.label == "1" else "negative",
            place="end" if at_end else "start",
        )
        cues.setdefault(f"{MINED}: {'… ' * at_end}{shown}", cue)
    return cues
