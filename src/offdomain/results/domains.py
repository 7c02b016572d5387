"""Tables of how a target differs from its source: in scores, in priors and in words."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from offdomain.analysis import shift
from offdomain.analysis.estimate import ALPHA
from offdomain.analysis.metrics import Array, Confusion, has_both_classes
from offdomain.analysis.resampling import can_resample, generator, halves
from offdomain.audit.tokens import tokenize
from offdomain.results.bootstrap import Direction
from offdomain.results.confidence import training_priors
from offdomain.results.evidence import Evidence
from offdomain.results.scenarios import Record, Scenario, scenario_name, units_of
from offdomain.spec.schema import BASE

CLASSES = ("negative", "positive")
ROWS_PER_CLASS = 1000
LEAST_ROWS = 10
CHARACTERS = 2000
TERMS_SHOWN = 10


def _paired_fits(directions: Sequence[Direction]) -> Iterator[tuple[Scenario, Scenario, str, int]]:
    for direction in directions:
        for model, seeds in direction.paired.items():
            assert direction.home
            home, target = direction.home.scenario, direction.target.scenario
            if home.models[model].has_scores and target.models[model].has_scores:
                for seed in seeds[:1] if target.models[model].deterministic else seeds:
                    yield home, target, model, seed


def _logits(scenario: Scenario, model: str, seed: int) -> Array:
    fits = scenario.models[model]
    return np.asarray(fits.logits[fits.seeds.index(seed)])


def _mean_over_seeds(records: list[Record], keys: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(records)
    return frame.groupby(keys, sort=False, as_index=False).mean(skipna=False) if records else frame


def score_shift_table(directions: Sequence[Direction]) -> pd.DataFrame:
    records = []
    for home, target, model, seed in _paired_fits(directions):
        for label, name in enumerate(CLASSES):
            own, other = (_logits(side, model, seed)[side.labels == label] for side in (home, target))
            records.append(
                target.record(model=model, true_class=name, source_n=len(own), n=len(other))
                | {"source_logit": own.mean(), "target_logit": other.mean()}
                | shift.score_distances(own, other)
            )
    return _mean_over_seeds(records, ["source", "target", "model", "true_class", "source_n", "n"])


def label_shift_table(directions: Sequence[Direction], evidence: Evidence) -> pd.DataFrame:
    """The source's test rows reweighted to the target's prior (the control), beside the target itself."""
    priors, references, records = training_priors(evidence.fits), validation_counts(evidence), []
    for home, target, model, seed in _paired_fits(directions):
        prior, own, other = (
            float(target.labels.mean()),
            _logits(home, model, seed),
            _logits(target, model, seed),
        )
        record = target.record(model=model, positive_share=prior) | {
            "control_macro_f1": float(Confusion.of(home.labels, own > 0).at_prior(prior).macro_f1()),
            "macro_f1": float(Confusion.of(target.labels, other > 0).macro_f1()),
        }
        estimates = dict.fromkeys(("control_bbse", "bbse", "control_em", "em"), np.nan)
        reference, control = references.get((home.source, model, seed)), np.ones(len(own), dtype=bool)
        if reference is None and can_resample(home.labels, home.units):
            # Error rates measured on the control's own rows would give its prior back exactly.
            control = halves(home.labels, home.units, generator("control", home.target), 1)[0]
            reference = Confusion.of(home.labels[~control], own[~control] > 0)
        if reference is not None and has_both_classes(home.labels[control]):
            called = shift.prior_weights(home.labels[control], prior) @ (own[control] > 0)
            estimates["control_bbse"] = shift.bbse_prior(reference, float(called))
            estimates["bbse"] = shift.bbse_prior(reference, float((other > 0).mean()))
        if (home.source, model, seed) in priors:
            trained, weighted = priors[home.source, model, seed]
            assumed = 0.5 if weighted else trained
            estimates["control_em"] = shift.em_prior(own, assumed, shift.prior_weights(home.labels, prior))
            estimates["em"] = shift.em_prior(np.sort(other), assumed, np.ones(len(other)))
        errors = {f"{name}_error": abs(value - prior) for name, value in estimates.items()}
        records.append(record | {f"{name}_prior": value for name, value in estimates.items()} | errors)
    return _mean_over_seeds(records, ["source", "target", "model"])


def validation_counts(evidence: Evidence) -> dict[tuple[str, str, int], Confusion]:
    if evidence.validation is None:
        return {}
    base = evidence.validation[evidence.validation["ablation"] == BASE]
    return {
        key: Confusion.of(rows["label"], rows["logit"] > 0)
        for key, rows in base.groupby(["source", "model", "seed"], observed=True)
        if has_both_classes(rows["label"])
    }


def lexical_tables(
    scenarios: Sequence[Scenario], rows: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Domain classifiers and changed associations, once for each pair of domains, and what was left out."""
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for scenario in scenarios:
        pairs.setdefault(frozenset((scenario.source, scenario.target)), (scenario.source, scenario.target))
    samples = {name: _sample(rows, name) for pair in pairs.values() for name in pair}
    if not samples:
        return {}, []
    everything, terms = _term_counts(pd.concat([sample["text"] for sample in samples.values()]))
    ends = np.cumsum([len(sample) for sample in samples.values()])
    counts = {
        name: everything[end - len(samples[name]) : end] for name, end in zip(samples, ends, strict=True)
    }
    classifiers, changes, associations, left_out = [], [], [], []
    for source, target in pairs.values():
        both = pd.concat([samples[source], samples[target]])
        matrix = sparse.vstack([counts[source], counts[target]], format="csr")
        labels, is_target = both["label"].to_numpy(), np.arange(len(both)) >= len(samples[source])
        names: Record = {"source": source, "target": target}
        for label, name in enumerate(CLASSES):
            if found := _classifier(
                matrix[labels == label], is_target[labels == label], both["group"][labels == label]
            ):
                classifiers.append(names | {"true_class": name} | found)
            else:
                left_out.append(f"{scenario_name(source, target)}, {name} rows")
        if has_both_classes(labels[is_target]) and has_both_classes(labels[~is_target]):
            totals, top = _associations(matrix, labels, is_target, terms)
            changes.append(names | totals)
            associations += [names | record for record in top]
    tables = {"domain_classifiers": classifiers, "association_counts": changes, "associations": associations}
    reasons = [
        f"A domain classifier needs {LEAST_ROWS} rows, in two groups or more, on each side: "
        f"{'; '.join(left_out)}."
    ]
    return {name: pd.DataFrame(records) for name, records in tables.items()}, reasons * bool(left_out)


def _term_counts(texts: pd.Series) -> tuple[sparse.csr_array, Array]:
    tokens = tokenize(texts.str[:CHARACTERS].str.lower().tolist())
    shape = len(texts), len(tokens.vocabulary)
    counts = sparse.csr_array((np.ones(len(tokens.ids)), (tokens.rows, tokens.ids)), shape=shape)
    return counts, np.array(tokens.vocabulary, dtype=object)


def _sample(rows: pd.DataFrame, domain: str) -> pd.DataFrame:
    """At most `ROWS_PER_CLASS` rows of each class. Neither table depends on the balance of classes."""
    own = rows[rows["corpus"].isin(domain.split("+"))].sort_values("id")
    shuffled = own.iloc[generator("words", domain).permutation(len(own))]
    return shuffled.groupby("label").head(ROWS_PER_CLASS).reindex(columns=["label", "text", "group"])


def _classifier(counts: sparse.csr_array, is_target: Array, groups: pd.Series) -> Record:
    units = units_of(groups)
    if min(is_target.sum(), (~is_target).sum()) < LEAST_ROWS or not can_resample(is_target, units):
        return {}
    first = halves(is_target, units, generator("domains"), 1)[0]
    if not (has_both_classes(is_target[first]) and has_both_classes(is_target[~first])):
        return {}
    sizes = {"source_n": int((~is_target).sum()), "n": int(is_target.sum())}
    return sizes | {"auroc": shift.domain_auroc(counts, is_target, first)}


def _associations(
    counts: sparse.csr_array, labels: Array, is_target: Array, terms: Array
) -> tuple[Record, list[Record]]:
    sides = (~is_target, is_target)
    common = np.all(
        [np.bincount(counts[side].indices, minlength=len(terms)) >= LEAST_ROWS for side in sides], axis=0
    )
    own, other = (shift.log_odds_ratios(counts[side][:, common], labels[side]) for side in sides)
    z, q = shift.association_changes(own, other) if common.any() else (np.zeros(0), np.zeros(0))
    changed, flipped = q < ALPHA, own[0] * other[0] < 0
    totals: Record = {
        "terms": len(z),
        "changed": int(changed.sum()),
        "reversed": int((changed & flipped).sum()),
    }
    top: list[Record] = [
        {
            "term": terms[common][i],
            "source_log_odds": own[0][i],
            "target_log_odds": other[0][i],
            "z": z[i],
            "q": q[i],
        }
        for i in np.argsort(-np.abs(z), kind="stable")[:TERMS_SHOWN]
        if changed[i]
    ]
    return {"source_n": int(sides[0].sum()), "n": int(is_target.sum())} | totals, top
