"""Reading anyone's predictions, and refusing those that would give a wrong number."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.special import expit

from offdomain.analysis.metrics import Array
from offdomain.analysis.scores import CERTAIN, look_like_probabilities, span_probabilities
from offdomain.corpora.cells import as_text
from offdomain.corpora.header import Wanted, excerpt, fold_name, name_columns
from offdomain.corpora.table import read_table
from offdomain.errors import OffdomainError
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import CELL, SCENARIO, listed, scenario_name
from offdomain.spec.schema import BASE

REQUIRED = ("source", "target", "model", "id", "label")
OPTIONAL = ("logit", "probability", "seed", "ablation", "group")
NUMBER = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)"
LARGEST_LOGIT = 1e6
OWN_MARK = {b"offdomain.logits": b"1"}
"""In the metadata of the Parquet files that we write, whose logits are known to be logits."""


@dataclass(frozen=True)
class _File:
    path: Path
    cells: pd.DataFrame

    def place(self, position: int) -> str:
        return f"{self.cells.index.name} {self.cells.index[position]}"

    def refuse(self, wrong: Array, column: str, mend: str) -> None:
        if wrong.any():
            first = int(wrong.argmax())
            value = excerpt(as_text(self.cells[column].iloc[first]).strip())
            found = f'"{value}"' if value else "empty"
            more = f" ({wrong.sum():,} rows have this fault)" if wrong.sum() > 1 else ""
            raise OffdomainError(f"{self.path}, {self.place(first)}: {column} is {found}{more}. {mend}")

    def names(self, column: str, blank: str | None = None) -> pd.Categorical:
        codes, values = pd.factorize(self.cells[column], use_na_sentinel=False)
        tidy = pd.Categorical([_tidy(as_text(value)) or blank or "" for value in values])
        if blank is None:
            self.refuse((tidy == "")[codes], column, "Fill it in on every row.")
        return tidy[codes]

    def numbers(self, column: str) -> Array:
        """NaN where a cell is no number. Booleans are none: "true" may as well mean true news."""
        cells = self.cells[column]
        if cells.dtype.kind in "iuf":
            return np.asarray(cells.to_numpy(dtype=float, na_value=np.nan))
        text = (
            cells.astype(str).fillna("").str.strip().str.lower().str.replace("−", "-").str.replace(",", ".")
        )
        percent = text.str.endswith("%").to_numpy()
        text = text.str.removesuffix("%").str.strip()
        values = text.where(text.str.fullmatch(NUMBER), "nan").astype(float).to_numpy()
        return np.asarray(values / np.where(percent, 100, 1))


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).replace(" + ", "+")


def read_predictions(path: Path) -> Evidence:
    """Columns: source, target, model, id, label, and logit or probability; optional seed, ablation, group."""
    file = _open(path)
    frame = pd.DataFrame({column: file.names(column) for column in ("source", "target", "model")})
    frame["ablation"] = file.names("ablation", BASE) if "ablation" in file.cells else BASE
    seeds = file.numbers("seed") if "seed" in file.cells else np.zeros(len(frame))
    file.refuse(~((seeds == seeds.round()) & (abs(seeds) <= 2**53)), "seed", "A seed is a whole number.")
    labels = file.numbers("label")
    file.refuse(
        ~np.isin(labels, (0, 1)), "label", "Write 1 for the positive class (fake) and 0 for the other."
    )
    frame["seed"] = seeds.astype(np.int64)
    if "logit" in file.cells and not _is_own(path):
        _refuse_probabilities_as_logits(file, frame)
    logits, notes = _logits(file, frame["model"])
    frame = frame.assign(id=file.names("id"), label=labels.astype(np.int8), logit=logits)
    if "group" in file.cells:
        frame["group"] = file.names("group", "")

    for columns in (["source", "target"], ["model"], ["ablation"]):
        _refuse_second_spellings(file, frame[columns])
    _refuse_repeats(file, frame)
    for column in frame.columns.intersection(["label", "group"]):
        _refuse_disagreement(file, frame, column)
    _refuse_different_rows(file, frame)
    if not (frame["ablation"] == BASE).any():
        file.refuse(
            np.arange(len(frame)) == 0, "ablation", f'No row has "{BASE}": write that for the main fits.'
        )
    return Evidence(frame, origin=path, notes=(*notes, *_confidence_notes(frame)))


def _open(path: Path) -> _File:
    cells = read_table(path, columns=REQUIRED)
    found = [fold_name(name) for name in cells.columns]
    present = [column for column in OPTIONAL if column in found]
    names = name_columns(str(path), list(cells.columns), Wanted([*REQUIRED, *present], others=False))
    if not {"logit", "probability"} & set(present):
        raise OffdomainError(
            f'{path}: no column "logit" or "probability" among {", ".join(map(excerpt, cells.columns))}. '
            "Give the log-odds or the probability of the positive class; plain verdicts go under "
            "probability as 0 and 1."
        )
    if cells.empty:
        raise OffdomainError(f"{path} has no rows. Give one for each fit and test row.")
    return _File(path, cells.iloc[:, list(names)].set_axis(list(names.values()), axis=1))


def _is_own(path: Path) -> bool:
    return path.suffix == ".parquet" and OWN_MARK.items() <= (pq.read_schema(path).metadata or {}).items()


def _refuse_probabilities_as_logits(file: _File, frame: pd.DataFrame) -> None:
    frame = frame.assign(logit=file.numbers("logit")).dropna(subset="logit")
    if "probability" in file.cells:
        # A probability on the same row is checked against the logit, which settles it.
        frame = frame[np.isnan(file.numbers("probability"))[frame.index]]
    suspects = [
        f"{model} with seed {seed} in {scenario_name(source, target, ablation)}"
        for (source, target, model, ablation, seed), logits in frame.groupby([*CELL, "seed"])["logit"]
        if look_like_probabilities(logits.to_numpy())
    ] or [
        str(model)
        for model, logits in frame.groupby("model")["logit"]
        if look_like_probabilities(logits.to_numpy()) or span_probabilities(logits.to_numpy())
    ]
    if suspects:
        raise OffdomainError(
            f"{file.path}: the logits of {listed(suspects, 3)} all lie between 0 and 1, so they look like "
            'probabilities or verdicts. If they are, move them to a column named "probability". If they are '
            'logits, keep them and add 1 / (1 + exp(-logit)) under "probability".'
        )


def _logits(file: _File, models: pd.Series) -> tuple[Array, tuple[str, ...]]:
    logits = file.numbers("logit") if "logit" in file.cells else np.full(len(models), np.nan)
    if "probability" in file.cells:
        # With both columns, each row may use either, as when a vendor's rows stand beside an encoder's.
        chances, needed = file.numbers("probability"), np.isnan(logits)
        mend = "Give the positive class's probability, from 0 to 1, on every row."
        file.refuse(needed & ~((chances >= 0) & (chances <= 1)), "probability", mend)
        mend = (
            "The logit on that row says otherwise; both must be of the positive class. Drop the wrong column."
        )
        file.refuse(abs(expit(logits) - chances) > 0.06, "probability", mend)
        with np.errstate(divide="ignore", invalid="ignore"):
            logits = np.where(needed, np.log(chances / (1 - chances)), logits)
    finite = np.isfinite(logits)
    mend = "Give the log-odds of the positive class, as a number, on every row."
    file.refuse(np.isnan(logits) | (finite & (abs(logits) > LARGEST_LOGIT)), "logit", mend)
    if finite.all():
        return logits, ()
    for rows in models.groupby(models, observed=True).indices.values():
        # Beyond the model's other scores, so that its ranking is untouched.
        limit = max(CERTAIN, np.ceil(abs(logits[rows][finite[rows]]).max(initial=0) + 0.1))
        logits[rows] = logits[rows].clip(-limit, limit)
    note = (
        f"{(~finite).sum():,} probabilities are exactly 0 or 1 and were given logits of ±{CERTAIN:.0f} or "
        "beyond. Where such a call is wrong the true NLL is infinite; NLL and distances between logits "
        "rest on that choice."
    )
    return logits, (note,)


def _confidence_notes(frame: pd.DataFrame) -> list[str]:
    lowest = frame.groupby("model", observed=True)["logit"].min()
    return [
        f"{model} never gives a probability under 0.5. If its scores are the confidence of the class that "
        "it called, its results mean nothing: give the positive class's probability."
        for model in lowest.index[lowest >= 0]
    ]


def _refuse_second_spellings(file: _File, names: pd.DataFrame) -> None:
    """A source "Politics" beside a target "politics" would pass for a transfer."""
    spellings: dict[frozenset[str], str] = {}
    for column, cells in names.items():
        for name in cells.unique():
            folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            first = spellings.setdefault(frozenset(folded.split("+")), name)
            if first != name:
                file.refuse(
                    (cells == name).to_numpy(),
                    column,
                    f'Elsewhere it is "{excerpt(first)}". Spell it one way.',
                )


def _first_alike(frame: pd.DataFrame, keys: list[str]) -> Array:
    """For each row, the position of the first row that has the same `keys`."""
    numbers = frame.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
    return np.asarray(np.unique(numbers, return_index=True)[1][numbers])


def _refuse_repeats(file: _File, frame: pd.DataFrame) -> None:
    first = _first_alike(frame, [*CELL, "seed", "id"])
    repeated = first != np.arange(len(frame))
    mend = (
        "The same source, target, model, ablation and seed have that id on "
        f"{file.place(first[repeated.argmax()])}. Drop the repeat, or tell the fits apart by seed or "
        "ablation."
    )
    file.refuse(repeated, "id", mend)


def _refuse_disagreement(file: _File, frame: pd.DataFrame, column: str) -> None:
    first, values = _first_alike(frame, ["target", "id"]), pd.factorize(frame[column])[0]
    differs = values != values[first]
    earlier = frame.iloc[first[differs.argmax()]]
    mend = (
        f'Id "{excerpt(earlier["id"])}" of {earlier["target"]} has {column} "{earlier[column]}" on '
        f"{file.place(first[differs.argmax()])}. Give each row one id, and the same {column} in every fit."
    )
    file.refuse(differs, column, mend)


def _refuse_different_rows(file: _File, frame: pd.DataFrame) -> None:
    for (source, target, ablation), rows in frame.groupby(SCENARIO, observed=True):
        wanted = rows["id"].unique()
        for (model, seed), ids in rows.groupby(["model", "seed"], observed=True)["id"]:
            if len(ids) < len(wanted):
                absent = sorted(set(wanted) - set(ids))
                raise OffdomainError(
                    f"{file.path}: in {scenario_name(source, target, ablation)}, {model} with seed {seed} "
                    f"lacks {len(absent):,} of the {len(wanted):,} rows that other fits were scored on (id "
                    f"{listed(absent, 3)}). Score every fit on the same rows, and spell each name one way."
                )
