"""Predictions as arrays: one scenario for each source, target and ablation."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from offdomain.analysis.metrics import Array, has_both_classes
from offdomain.analysis.scores import are_verdicts
from offdomain.errors import OffdomainError
from offdomain.models.families import ENCODER
from offdomain.results.evidence import Evidence
from offdomain.spec.schema import BASE

SCENARIO = ["source", "target", "ablation"]
CELL = ["source", "target", "model", "ablation"]
SEEDS, ONE_SEED = "seeds and", "one seed"
Record = dict[str, object]


@dataclass(frozen=True)
class Fits:
    """One model's logits in one scenario, a line per seed."""

    seeds: tuple[int, ...]
    logits: Array
    is_encoder: bool = True
    deterministic: bool = False
    """Whether several seeds gave the same logits on every target, and so are one replicate."""
    has_scores: bool = True
    """Whether any seed gave more than a verdict on any target. One saturated fit does not undo that."""

    @property
    def replicates(self) -> dict[int, Array]:
        return dict(zip(self.seeds[:1] if self.deterministic else self.seeds, self.logits, strict=False))


@dataclass(frozen=True)
class Scenario:
    """The rows of one target, ordered by id, and what the fits on one source made of them."""

    source: str
    target: str
    ablation: str
    ids: Array
    labels: Array
    units: Array
    """For each row, the number of its group; a row without a group is a unit of its own."""
    models: Mapping[str, Fits]

    @property
    def key(self) -> tuple[str, str, str]:
        return self.source, self.target, self.ablation

    @property
    def name(self) -> str:
        return scenario_name(*self.key)

    @property
    def in_domain(self) -> bool:
        return is_in_domain(self.source, self.target)

    @property
    def two_classes(self) -> bool:
        return has_both_classes(self.labels)

    @property
    def grouped(self) -> bool:
        return bool(self.units.max() + 1 < len(self.units))

    def record(self, **more: object) -> Record:
        return {"source": self.source, "target": self.target, **more}

    def resampled(self, chosen: Mapping[str, Sequence[int]]) -> str:
        """What an interval over these models and seeds rests on. A deterministic model needs no seeds."""
        counts = {
            model: len(seeds) for model, seeds in chosen.items() if not self.models[model].deterministic
        }
        rows, single = "groups" if self.grouped else "rows", [m for m, count in counts.items() if count == 1]
        if len(single) == len(counts):
            return rows + f"; {ONE_SEED}" * bool(single)
        return f"{SEEDS} {rows}" + f"; {ONE_SEED} of {', '.join(single)}" * bool(single)

    def leading(self, models: Iterable[str]) -> list[str]:
        """Those of `models` that speak for the scenario: the encoders, or all where there is none.

        Among them, models that give only verdicts stand back for those that give scores.
        """
        given = list(models)
        encoders = [model for model in given if self.models[model].is_encoder] or given
        return [model for model in encoders if self.models[model].has_scores] or encoders


def is_in_domain(source: str, target: str) -> bool:
    return set(target.split("+")) <= set(source.split("+"))


def scenario_name(source: str, target: str, ablation: str = BASE) -> str:
    return f"{source} → {target}" + ("" if ablation == BASE else f" ({ablation})")


def listed(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def scenarios_of(predictions: pd.DataFrame, evidence: Evidence) -> list[Scenario]:
    """In an order, and with contents, that do not depend on the order of the rows."""
    found = [
        _scenario((str(source), str(target), str(ablation)), frame, evidence)
        for (source, target, ablation), frame in with_groups(predictions, evidence.rows).groupby(
            SCENARIO, observed=True
        )
    ]
    found += _lacking_pools(found)
    found.sort(key=lambda s: (s.ablation != BASE, s.ablation, s.source, s.target != s.source, s.target))
    repeats = defaultdict(list)
    for scenario in found:
        for model, fits in scenario.models.items():
            if len(fits.seeds) > 1:
                same = np.allclose(fits.logits, fits.logits[0], rtol=0, atol=1e-9)
                repeats[scenario.source, scenario.ablation, model].append(same)
    fixed = {key for key, same in repeats.items() if all(same)}
    given = evidence.predictions.groupby(["source", "ablation", "model"], observed=True)["logit"]
    plain = {key for key, logits in given if are_verdicts(logits.to_numpy(dtype=float))}

    def marked(fits: Fits, *key: str) -> Fits:
        return replace(fits, deterministic=key in fixed, has_scores=key not in plain)

    return [
        replace(s, models={m: marked(f, s.source, s.ablation, m) for m, f in s.models.items()}) for s in found
    ]


def _lacking_pools(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """The scenario a+b → a+b, where only a+b → a and a+b → b are given."""
    by_key, pools = {scenario.key: scenario for scenario in scenarios}, []
    for source, ablation in {(scenario.source, scenario.ablation) for scenario in scenarios}:
        keys = [(source, member, ablation) for member in sorted(set(source.split("+")))]
        if (source, source, ablation) not in by_key and all(key in by_key for key in keys):
            pools.append(_pooled([by_key[key] for key in keys]))
    return [pool for pool in pools if pool.models]


def _pooled(members: Sequence[Scenario]) -> Scenario:
    """With the fits that met every member. Ids and groups of different members are never the same."""
    ids = np.concatenate([member.ids for member in members])
    order = np.argsort(ids, kind="stable")
    labels = np.concatenate([member.labels for member in members])[order]
    units = np.concatenate([member.units * len(members) + at for at, member in enumerate(members)])[order]
    first, models = members[0], {}
    for model, fits in first.models.items():
        parts = [member.models[model].replicates if model in member.models else {} for member in members]
        if seeds := tuple(seed for seed in fits.seeds if all(seed in part for part in parts)):
            logits = [np.concatenate([part[seed] for part in parts])[order] for seed in seeds]
            models[model] = replace(fits, seeds=seeds, logits=np.array(logits))
    return replace(
        first, target=first.source, ids=ids[order], labels=labels, units=pd.factorize(units)[0], models=models
    )


def with_groups(predictions: pd.DataFrame, rows: pd.DataFrame | None) -> pd.DataFrame:
    """With the `group` of the audited rows, if any of them has one."""
    if rows is None or "group" not in rows or not (rows["group"] != "").any():
        return predictions
    groups = rows["group"].astype(str).set_axis(rows["id"].astype(str))
    return predictions.assign(group=groups.reindex(predictions["id"].astype(str), fill_value="").array)


def _is_encoder(model: str, evidence: Evidence) -> bool:
    if evidence.fits is None:
        return not (model.startswith("tfidf-") or model == "lstm")
    return bool((evidence.fits["family"][evidence.fits["model"] == model] == ENCODER).any())


def _scenario(key: tuple[str, str, str], frame: pd.DataFrame, evidence: Evidence) -> Scenario:
    places, ids = pd.factorize(frame["id"].astype(str), sort=True)
    labels = np.zeros(len(ids), dtype=np.int8)
    given_labels, given_logits = frame["label"].to_numpy(), frame["logit"].to_numpy(dtype=float)
    labels[places] = given_labels
    if (labels[places] != given_labels).any():
        raise OffdomainError(f"{scenario_name(*key)}: the fits disagree on the label of a row.")
    lines: dict[str, dict[int, Array]] = defaultdict(dict)
    for (model, seed), rows in frame.groupby(["model", "seed"], observed=True).indices.items():
        logits = np.full(len(ids), np.nan)
        logits[places[rows]] = given_logits[rows]
        if len(rows) != len(ids) or not np.isfinite(logits).all():
            raise OffdomainError(
                f"{scenario_name(*key)}: {model}, seed {seed}, lacks exactly one finite logit for each of "
                f"the {len(ids):,} rows that the fits were scored on."
            )
        lines[str(model)][int(seed)] = logits
    models = {
        model: Fits(
            tuple(sorted(by_seed)),
            np.array([by_seed[s] for s in sorted(by_seed)]),
            _is_encoder(model, evidence),
        )
        for model, by_seed in sorted(lines.items())
    }
    units = np.arange(len(ids))
    if "group" in frame:
        units = units_of(frame["group"].iloc[np.unique(places, return_index=True)[1]])
    return Scenario(*key, np.asarray(ids), labels, units, models)


def units_of(groups: pd.Series) -> Array:
    """Number the groups from 0 by first appearance. An empty or missing group is a row on its own."""
    names = groups.astype(object).fillna("").to_numpy()
    codes = np.where(names == "", -1 - np.arange(len(names)), pd.factorize(names)[0])
    return np.asarray(pd.factorize(codes)[0])
