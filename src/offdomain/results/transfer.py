"""Tables of what each direction loses, what a threshold would recover, and the diagnosis."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from offdomain.analysis.diagnosis import LEAST_UNITS, Facts, diagnose, sentence
from offdomain.analysis.estimate import UNKNOWN, Interval
from offdomain.analysis.metrics import Array, ratio
from offdomain.analysis.rank_tests import holm, wilcoxon
from offdomain.analysis.thresholds import decompose
from offdomain.results.bootstrap import Chosen, Direction, Seeds
from offdomain.results.scenarios import SCENARIO, Record, Scenario, listed
from offdomain.spec.schema import BASE

PARTS = ("source_threshold", "prior", "discrimination", "target_threshold")
THRESHOLDS = [
    *(*SCENARIO, "loss", "crossfit_gain", "gain_low", "gain_high", "share", "share_low", "share_high"),
    *("loss_low", "loss_high", "source_macro_f1", "macro_f1", "crossfit_macro_f1"),
    *(
        f"{name}{end}"
        for name in ("oracle_gain", "balanced_gain", "auroc", "auroc_loss")
        for end in ("", "_low", "_high")
    ),
    *("n", "fits", "models", "resampled"),
]


def bounds(name: str, interval: Interval) -> Record:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def mean_and_sd(name: str, values: Array) -> Record:
    return {f"{name}_mean": values.mean(), f"{name}_sd": values.std(ddof=1) if len(values) > 1 else np.nan}


def leading(direction: Direction) -> Chosen:
    """The leading models on their paired seeds, so that loss and gain are of the same fits."""
    scenario, paired = direction.target.scenario, direction.paired
    models = scenario.leading(scenario.models)
    return {m: paired[m] for m in models if m in paired} or {m: scenario.models[m].seeds for m in models}


def _all_seeds(scenario: Scenario) -> Chosen:
    return {model: fits.seeds for model, fits in scenario.models.items()}


def _lines(scenario: Scenario, model: str, seeds: Seeds) -> Array:
    fits = scenario.models[model]
    return fits.logits[:1] if fits.deterministic else fits.logits[np.isin(fits.seeds, seeds)]


def _interval(direction: Direction, chosen: Chosen, statistic: str) -> Interval:
    if not all(direction.target.has(model, statistic) for model in chosen):
        return UNKNOWN
    return direction.target.mean(chosen, statistic).interval().within(-1 if "gain" in statistic else 0, 1)


def _parts(direction: Direction, chosen: Chosen) -> dict[str, float]:
    home, target = direction.home, direction.target
    if not (
        home
        and all(m in direction.paired and home.has(m, "auroc") and target.has(m, "auroc") for m in chosen)
    ):
        return {}
    by_model = []
    for model, seeds in chosen.items():
        pairs = zip(_lines(home.scenario, model, seeds), _lines(target.scenario, model, seeds), strict=True)
        parts = [decompose(home.scenario.labels, own, target.scenario.labels, other) for own, other in pairs]
        by_model.append(np.mean([list(asdict(part).values()) for part in parts], axis=0))
    return dict(zip(PARTS, np.mean(by_model, axis=0).tolist(), strict=True))


def _calls(scenario: Scenario, chosen: Chosen) -> Facts:
    shares = [(_lines(scenario, model, seeds) > 0).mean(axis=1) for model, seeds in chosen.items()]
    return Facts(
        n=len(scenario.labels),
        positive_share=float(scenario.labels.mean()),
        predicted_positive_share=float(np.mean([share.mean() for share in shares])),
        one_sidedness=float(np.mean([np.maximum(share, 1 - share).mean() for share in shares])),
    )


def facts_of(direction: Direction, chosen: Chosen) -> Facts:
    target, home = direction.target, direction.home
    facts = replace(
        _calls(target.scenario, chosen),
        macro_f1=_interval(direction, chosen, "macro_f1"),
        balanced_accuracy=_interval(direction, chosen, "balanced_accuracy"),
        auroc=_interval(direction, chosen, "auroc"),
        gain=_interval(direction, chosen, "gain"),
        units=target.units,
    )
    if not (home and set(chosen) <= set(direction.paired)):
        return facts
    source = home.mean(chosen, "macro_f1")
    loss = source - target.mean(chosen, "macro_f1")
    facts = replace(
        facts, source_macro_f1=source.value, loss=loss.interval().within(-1, 1), source_units=home.units
    )
    if (
        facts.loss.excludes_zero
        and min(home.units, target.units) >= LEAST_UNITS
        and not np.isnan(facts.gain.value)
    ):
        facts = replace(facts, share=(target.mean(chosen, "gain") / loss).interval())
    if parts := _parts(direction, chosen):
        source = home.mean(chosen, "auroc")
        drop = (source - target.mean(chosen, "auroc")).interval().within(-1, 1)
        facts = replace(facts, source_auroc=source.value, auroc_loss=drop, parts=parts)
    return facts


def _off_domain(
    scenarios: Sequence[Scenario], directions: Sequence[Direction]
) -> Iterator[tuple[Scenario, Direction | None]]:
    """A one-class target has no direction."""
    by_key = {direction.target.scenario.key: direction for direction in directions}
    return ((scenario, by_key.get(scenario.key)) for scenario in scenarios if not scenario.in_domain)


def thresholds_table(scenarios: Sequence[Scenario], directions: Sequence[Direction]) -> pd.DataFrame:
    records = []
    for scenario, direction in _off_domain(scenarios, directions):
        record = scenario.record(ablation=scenario.ablation, n=len(scenario.labels))
        if direction:
            chosen = leading(direction)
            facts = facts_of(direction, chosen)
            record |= {
                **dict(zip(("crossfit_gain", "gain_low", "gain_high"), facts.gain, strict=True)),
                **bounds("loss", facts.loss),
                **bounds("share", facts.share),
                **bounds("auroc", facts.auroc),
                **bounds("auroc_loss", facts.auroc_loss),
                **bounds("oracle_gain", _interval(direction, chosen, "oracle_gain")),
                **bounds("balanced_gain", _interval(direction, chosen, "balanced_gain")),
                "source_macro_f1": facts.source_macro_f1,
                "macro_f1": facts.macro_f1.value,
                "crossfit_macro_f1": facts.macro_f1.value + facts.gain.value,
                "fits": sum(len(_lines(scenario, model, seeds)) for model, seeds in chosen.items()),
                "models": ", ".join(chosen),
                "resampled": scenario.resampled(chosen),
            }
        records.append(record)
    return pd.DataFrame(records, columns=THRESHOLDS).astype({"fits": "Int64"})


def decomposition_table(directions: Sequence[Direction]) -> pd.DataFrame:
    return pd.DataFrame(
        d.target.scenario.record(ablation=d.target.scenario.ablation, loss=sum(parts.values()), **parts)
        | bounds("target_threshold", _interval(d, leading(d), "oracle_gain"))
        | {"resampled": d.target.scenario.resampled(leading(d))}
        for d in directions
        if (parts := _parts(d, leading(d)))
    )


def degradation_table(directions: Sequence[Direction]) -> pd.DataFrame:
    """Drop S - T and retention T / S, taken per seed and then averaged."""
    records = []
    for direction in directions:
        home, target = direction.home, direction.target
        for model, seeds in direction.paired.items():
            assert home
            own, other = (side.values(model, "macro_f1", seeds)[:, 0] for side in (home, target))
            drop = (
                home.estimate(model, "macro_f1", seeds) - target.estimate(model, "macro_f1", seeds)
            ).interval()
            records.append(
                target.scenario.record(model=model, ablation=target.scenario.ablation, seeds=len(other))
                | {"source_macro_f1": own.mean(), "macro_f1": other.mean()}
                | mean_and_sd("drop", own - other)
                | dict(zip(("drop_low", "drop_high"), drop.within(-1, 1)[1:], strict=True))
                | mean_and_sd("retention", ratio(other, own))
                | {"resampled": target.scenario.resampled({model: seeds})}
            )
    return pd.DataFrame(records)


def threshold_tests_table(directions: Sequence[Direction]) -> pd.DataFrame:
    """One-sided tests over fits, with Holm's correction over the whole table."""
    records = []
    for direction in directions:
        home, target, chosen = direction.home, direction.target, leading(direction)
        for name, statistic, chance in (
            ("Macro-F1 gain", "gain", 0),
            ("balanced accuracy gain", "balanced_gain", 0),
            ("AUROC above 0.5", "auroc", 0.5),
            ("AUROC loss", "auroc", None),
        ):
            sides = [target] if chance is not None else [target, home]
            if chance is None and not set(chosen) <= set(direction.paired):
                continue
            if not all(side and side.has(m, statistic) for side in sides for m in chosen):
                continue
            runs = [
                np.concatenate([side.values(m, statistic, s)[:, 0] for m, s in chosen.items()])
                for side in sides
                if side
            ]
            values = runs[0] - chance if chance is not None else runs[1] - runs[0]
            records.append(
                target.scenario.record(ablation=target.scenario.ablation, quantity=name, fits=len(values))
                | {"mean": values.mean(), "p": wilcoxon(values, greater=True)}
            )
    frame = pd.DataFrame(records)
    return frame.assign(p_holm=holm(frame["p"])) if records else frame


def diagnosis_tables(
    scenarios: Sequence[Scenario], directions: Sequence[Direction]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One diagnosis per direction, over the leading models, and one for each model alone."""
    overall, by_model = [], []
    for scenario, direction in _off_domain([s for s in scenarios if s.ablation == BASE], directions):
        seeds = _all_seeds(scenario) | (direction.paired if direction else {})
        chosen = (
            leading(direction) if direction else {model: seeds[model] for model in scenario.leading(seeds)}
        )
        each = {model: _diagnosis(scenario, direction, {model: seeds[model]}) for model in seeds}
        by_model += [
            scenario.record(model=m, diagnosis=d, sentence=words, resampled=scenario.resampled({m: seeds[m]}))
            for m, (d, words) in each.items()
        ]
        diagnosis, words = _diagnosis(scenario, direction, chosen)
        if others := [f"{model} ({own})" for model, (own, _) in each.items() if own != diagnosis]:
            words += f" Taken alone, these models differ: {listed(others)}."
        overall.append(
            scenario.record(
                diagnosis=diagnosis,
                sentence=words,
                models=", ".join(chosen),
                resampled=scenario.resampled(chosen),
            )
        )
    columns = ["source", "target", "diagnosis", "sentence", "models", "resampled"]
    return pd.DataFrame(overall, columns=columns), pd.DataFrame(by_model)


def _diagnosis(scenario: Scenario, direction: Direction | None, chosen: Chosen) -> tuple[str, str]:
    facts = facts_of(direction, chosen) if direction else _calls(scenario, chosen)
    diagnosis = diagnose(facts)
    return diagnosis, sentence(diagnosis, facts)
