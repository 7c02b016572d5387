"""What each decision rule would score on a target. A rule is fitted on one half and scored on the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from offdomain.analysis.adaptation import Pool, labelled_threshold, prior_threshold
from offdomain.analysis.diagnosis import LEAST_UNITS, TRIVIAL_SKILL
from offdomain.analysis.estimate import Estimate
from offdomain.analysis.metrics import Array, Confusion
from offdomain.analysis.resampling import DRAWS, Resamples, can_resample, generator, halves
from offdomain.analysis.shift import bbse_prior, em_prior
from offdomain.analysis.thresholds import REPEATS, decisions
from offdomain.results.bootstrap import Measured
from offdomain.results.confidence import training_priors
from offdomain.results.domains import validation_counts
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import Record, Scenario
from offdomain.results.transfer import bounds

UNTOUCHED, LABELLED = "untouched", "labels"
LABEL_COUNTS = (20, 50, 100, 200)
HELPS, NO_RANKING, WELL_PLACED, UNCLEAR = "helps", "no ranking", "well placed", "cannot tell"
CHANCE = 0.5
WORTHWHILE_GAIN = 0.02
SMALL_ORACLE_GAIN = 0.05
COLUMNS = [
    *("source", "target", "model", "rule", "labels", "macro_f1", "kind", "gain", "gain_low", "gain_high"),
    *("moved", "outlook", "crossfit_gain", "oracle_macro_f1", "n", "seeds", "resampled"),
]
Rule = tuple[str, int]
"""A name, and how many target labels it uses."""


@dataclass(frozen=True)
class _Known:
    """What a rule may know of the source."""

    positive_share: float | None
    weighted: bool | None
    """None where the training is unknown."""
    validation: Confusion | None


class _Folds:
    """Each half of each repeat as the pool, with the other half to score on. All fits meet the same."""

    def __init__(self, scenario: Scenario) -> None:
        self.labels, units, name = scenario.labels, scenario.units, scenario.target
        first = halves(self.labels, units, generator("halves", name), REPEATS)
        self.in_pool = np.vstack([first, ~first])
        order = generator("labels", name)
        self.pools = [order.permutation(np.flatnonzero(line)) for line in self.in_pool]
        self.rows = Resamples.draw(self.labels, units, generator("rows", name))
        # The folds are drawn too: another sample of labels gives another threshold.
        count = len(self.pools)
        drawn = generator("folds", name).multinomial(count, np.full(count, 1 / count), DRAWS)
        self.weights = np.vstack([np.ones(count), drawn])

    def gains(self, logits: Array, thresholds: Array) -> Array:
        """Macro-F1 over that at 0, by rule and resample. `thresholds` has a line per fold."""
        cuts = np.column_stack([np.zeros(len(thresholds)), thresholds])
        folds, width = len(cuts), cuts.shape[1] + 1
        ascending = np.sort(cuts, axis=1)
        places = np.array([np.searchsorted(*pair) for pair in zip(ascending, cuts, strict=True)])
        passed = np.array([np.searchsorted(line, logits) for line in ascending])
        bins = passed + width * (self.labels + 2 * np.arange(folds)[:, None])

        def statistic(sums: Array) -> Array:
            up_to = np.cumsum(sums.reshape(len(sums), folds, 2, width), axis=-1, dtype=float)
            totals = up_to[..., -1:]
            called = totals - np.take_along_axis(up_to, places[None, :, None], axis=-1)
            found = Confusion(called[:, :, 1], called[:, :, 0], totals[:, :, 1], totals[:, :, 0]).macro_f1()
            return np.where(totals.all(axis=2), found[..., 1:] - found[..., :1], np.nan)

        binning = self.rows.binning(np.where(self.in_pool, -1, bins), folds * 2 * width)
        gains = self.rows.reduce(binning, statistic)
        weights = self.weights[..., None] * ~np.isnan(gains)
        with np.errstate(invalid="ignore"):
            found = np.asarray(np.nansum(gains * weights, axis=1) / weights.sum(axis=1)).T
        # A threshold that owes nothing to the pool is scored on all rows, as in the other tables.
        for rule in np.flatnonzero((thresholds == thresholds[0]).all(axis=0) & (thresholds[0] != 0)):
            after, before = (
                decisions(self.labels, logits - at, self.rows) for at in (thresholds[0, rule], 0)
            )
            found[rule] = after["macro_f1"] - before["macro_f1"]
        return found


def adaptation_table(
    transfers: Sequence[Measured], evidence: Evidence, homes: Sequence[Scenario] = ()
) -> pd.DataFrame:
    """Without training priors, a source's share of positives is that of its own test rows in `homes`."""
    priors, counts = training_priors(evidence.fits), validation_counts(evidence)
    shares = {s.source: float(s.labels.mean()) for s in homes if s.target == s.source and s.two_classes}

    def known(source: str, model: str, seed: int) -> _Known:
        share, weighted = priors.get((source, model, seed), (shares.get(source), None))
        return _Known(share, weighted, counts.get((source, model, seed)))

    usable = (m for m in transfers if can_resample(m.scenario.labels, m.scenario.units))
    return pd.DataFrame((record for m in usable for record in _records(m, known)), columns=COLUMNS)


def _records(measured: Measured, known: Callable[[str, str, int], _Known]) -> Iterator[Record]:
    scenario, folds = measured.scenario, _Folds(measured.scenario)
    for model, fits in scenario.models.items():
        if not fits.has_scores:
            continue
        gains: dict[Rule, list[Array]] = {}
        moved: dict[Rule, list[Array]] = {}
        for seed, logits in fits.replicates.items():
            thresholds = dict(_thresholds(folds, logits, known(scenario.source, model, seed)))
            found = folds.gains(logits, np.column_stack(list(thresholds.values())))
            for (rule, line), gain in zip(thresholds.items(), found, strict=True):
                gains.setdefault(rule, []).append(gain)
                moved.setdefault(rule, []).append(line != 0)
        untouched = measured.estimate(model, "macro_f1").value
        shared = {
            "crossfit_gain": measured.estimate(model, "gain").value
            if measured.has(model, "gain")
            else np.nan,
            "outlook": _outlook(measured, model),
            "oracle_macro_f1": measured.estimate(model, "oracle_macro_f1").value,
            "n": len(scenario.labels),
            "seeds": len(fits.replicates),
            "resampled": scenario.resampled({model: fits.seeds}),
        }
        for (name, labels), lines in gains.items():
            if len(lines) < len(fits.replicates):
                continue
            estimate = Estimate.over_seeds(
                np.array(lines), (scenario.source, model, fits.seeds), measured.units
            )
            yield scenario.record(
                model=model,
                rule=name,
                labels=labels,
                macro_f1=np.clip(untouched + estimate.value, 0, 1),
                kind="zero-shot" if name in (UNTOUCHED, "compensation") else "adapted",
                moved=np.mean(moved[name, labels]),
                **bounds("gain", estimate.interval().within(-1, 1)),
                **shared,
            )


def _outlook(measured: Measured, model: str) -> str:
    """Whether any threshold would serve this model better."""
    if not measured.has(model, "gain"):
        return UNCLEAR
    auroc, gain, oracle = (
        measured.estimate(model, name).interval() for name in ("auroc", "gain", "oracle_gain")
    )
    if measured.units < LEAST_UNITS:
        return UNCLEAR
    if auroc.high < TRIVIAL_SKILL:
        return NO_RANKING
    # On few rows, cross-fitting finds nothing even where there is something. The oracle would.
    if gain.high < WORTHWHILE_GAIN and oracle.high < SMALL_ORACLE_GAIN:
        return WELL_PLACED
    return HELPS if auroc.low > CHANCE and gain.low > 0 else UNCLEAR


def _thresholds(folds: _Folds, logits: Array, source: _Known) -> Iterator[tuple[Rule, Array]]:
    """Each rule that can be fitted, with its threshold in each fold."""
    pools = [Pool(logits[rows]) for rows in folds.pools]
    yield (UNTOUCHED, 0), np.zeros(len(pools))
    if (share := source.positive_share) is not None:
        if source.weighted:
            yield ("compensation", 0), np.full(len(pools), prior_threshold(0.5, share))
        if source.weighted is not None:
            assumed = 0.5 if source.weighted else share
            estimates = {"em": [em_prior(p.logits, assumed, np.ones(len(p.logits))) for p in pools]}
            if source.validation is not None:
                estimates["bbse"] = [bbse_prior(source.validation, (p.logits > 0).mean()) for p in pools]
            for name, priors in estimates.items():
                if not np.isnan(priors).any():
                    yield (name, 0), np.array([prior_threshold(assumed, prior) for prior in priors])
        yield ("source_prior_quantile", 0), np.array([pool.cut(share) for pool in pools])
    for count in LABEL_COUNTS:
        if count <= min(map(len, folds.pools)):
            samples = zip(pools, (rows[:count] for rows in folds.pools), strict=True)
            found = [labelled_threshold(pool, folds.labels[rows], logits[rows]) for pool, rows in samples]
            yield (LABELLED, count), np.array(found)
