"""From a study's settings to its fixed list of fits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from offdomain.errors import OffdomainError
from offdomain.grid import sampling
from offdomain.grid.plan import Fit, check_budget
from offdomain.grid.rowsets import RowSet, RowSets, Treatment
from offdomain.grid.store import Store
from offdomain.models.protocol import Model, Precision, Settings
from offdomain.spec.schema import BASE, FILTER, Ablation, StudySpec, members

UNCHANGED = Ablation.model_construct()


@dataclass(frozen=True)
class Lister:
    spec: StudySpec
    directions: Mapping[str, tuple[str, ...]]
    models: Mapping[str, Model]
    rows: RowSets
    automatic_precision: Precision
    store: Store
    """Holds the opinion filter's verdicts, once it has run."""

    def fits(self) -> list[Fit]:
        fits = [fit for variant in self._variants() for fit in self._fits_of(*variant)]
        check_budget(fits)
        return fits

    @cached_property
    def opinion_filter(self) -> Fit | None:
        if not (self.spec.opinion_filter and self.spec.filter_model):
            return None
        corpus = self.spec.opinion_filter.corpus
        filtered = [variant[1:] for variant in self._variants() if self._opinions(variant[1]) != "keep"]
        screened = (_screened(source, self._drawn(ablation, source)) for ablation, source in filtered)
        fit = self._fit(FILTER, UNCHANGED, corpus, (corpus,), self.rows.audited(corpus, ("train",)))
        fit = replace(fit, model=self.models[self.spec.filter_model], screened=tuple(dict.fromkeys(screened)))
        check_budget([fit])
        return fit

    def _variants(self) -> Iterator[tuple[str, Ablation, str]]:
        for name, ablation in {BASE: UNCHANGED, **self.spec.all_ablations}.items():
            for source in ablation.sources or self.directions:
                if source not in self.directions:
                    raise OffdomainError(f'ablations.{name}: "{source}" is not a source of this study.')
                yield name, ablation, source

    def _fits_of(self, name: str, ablation: Ablation, source: str) -> list[Fit]:
        drawn, opinions = self._drawn(ablation, source), self._opinions(ablation)
        facts = drawn if opinions == "keep" else self._facts(source, drawn)
        targets, seeds = self.directions[source], ablation.seeds or self.spec.seeds
        shared = replace(
            self._fit(name, ablation, source, targets, drawn if facts is None else facts),
            opinion_filter=self.opinion_filter if opinions == "drop" else None,
            waiting=facts is None,
        )
        by_seed = dict.fromkeys(seeds, shared)
        if opinions == "random" and facts is not None:
            # As many of each class as the filter keeps, drawn anew for each seed.
            quotas = facts["label"].value_counts().to_dict()
            draws = {seed: sampling.by_class(drawn, quotas, f"seed {seed}") for seed in seeds}
            by_seed = {seed: self._fit(name, ablation, source, targets, draws[seed]) for seed in seeds}
        return [
            replace(by_seed[seed], model=self.models[model], seed=seed)
            for model in ablation.models or self.spec.models
            for seed in seeds
        ]

    def _fit(
        self, name: str, ablation: Ablation, source: str, targets: tuple[str, ...], training: pd.DataFrame
    ) -> Fit:
        """For the study's first model and seed."""
        treatment = Treatment(ablation.text, ablation.max_words)
        outside = [t for t in targets if self.spec.whole_targets and t not in (source, *members(source))]
        fit = Fit(
            source=source,
            model=self.models[self.spec.models[0]],
            ablation=name,
            seed=self.spec.seeds[0],
            settings=self._settings(ablation),
            treatment=treatment,
            training=treatment.apply(f"{source}/train", training),
            validation=self.rows.select(source, ("validation",), treatment),
            targets=self._target_rows(targets, ("test",), treatment),
            other_target_rows=self._target_rows(outside, ("train", "validation"), treatment),
        )
        for rows in (fit.training, fit.validation):
            if rows.rows["label"].nunique() < 2:
                cause = "" if name == BASE and not self.spec.opinion_filter else f' under "{name}"'
                raise OffdomainError(f"{rows.name} lacks a class{cause}. A fit needs rows of both.")
        if empty := [target for target in targets if target not in fit.targets]:
            raise OffdomainError(
                f'The target "{empty[0]}" has no test rows left. out/audit/dropped.parquet says why.'
            )
        return fit

    def _settings(self, ablation: Ablation) -> Settings:
        budget = self.spec.budget.patched(ablation.budget)
        precision = self.automatic_precision if budget.precision == "auto" else budget.precision
        return Settings(**budget.model_dump(exclude={"precision"}), precision=precision)

    def _target_rows(
        self, targets: Iterable[str], splits: tuple[str, ...], treatment: Treatment
    ) -> dict[str, tuple[RowSet, ...]]:
        parts = {t: tuple(self.rows.select(name, splits, treatment) for name in members(t)) for t in targets}
        return {target: sets for target, sets in parts.items() if any(map(len, sets))}

    def _drawn(self, ablation: Ablation, source: str) -> pd.DataFrame:
        """The training rows before the opinion filter."""
        rows = sampling.stratified(self.rows.audited(source, ("train",)), ablation.sample or self.spec.sample)
        return sampling.length_matched(rows) if ablation.length_matched else rows

    def _opinions(self, ablation: Ablation) -> str:
        in_base = self.spec.opinion_filter is not None and self.spec.opinion_filter.base
        return ablation.opinions or ("drop" if in_base else "keep")

    def _facts(self, source: str, drawn: pd.DataFrame) -> pd.DataFrame | None:
        """The rows that the opinion filter keeps, or None until it has judged them."""
        judge = self.opinion_filter
        if not (judge and (record := self.store.record(judge.key))):
            return None
        if record.outcome != "trained":
            raise OffdomainError(
                f"{judge.name} {record.outcome}, so it cannot tell fact from opinion. Give the filter "
                "another model, or a larger corpus."
            )
        rows = _screened(source, drawn)
        if not self.store.has_scoring(key := judge.scoring_key(record.weights, rows)):
            return None
        facts = drawn[drawn["id"].isin(rows.rows["id"][self.store.scoring(key) <= 0])]
        if facts["label"].nunique() < 2:
            raise OffdomainError(
                f"The opinion filter calls {len(drawn) - len(facts):,} of the {len(drawn):,} training rows "
                f"of {source} opinion, which leaves a class empty. Give the filter another model or corpus."
            )
        return facts


def _screened(source: str, drawn: pd.DataFrame) -> RowSet:
    return Treatment().apply(f"{source}/train", drawn)
