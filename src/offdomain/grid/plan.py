"""The fixed list of fits that a study asks for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from offdomain.errors import OffdomainError
from offdomain.grid.keys import fit_key, scoring_key
from offdomain.grid.rowsets import RowSet, RowSets
from offdomain.models.protocol import Model, Precision, Settings
from offdomain.spec.budget import RULE, Budget
from offdomain.spec.schema import BASE, Ablation, StudySpec, members


@dataclass(frozen=True)
class Fit:
    source: str
    model: Model
    ablation: str
    seed: int
    settings: Settings
    text: str
    training: RowSet
    validation: RowSet
    targets: Mapping[str, tuple[RowSet, ...]]
    """Each target's test rows, one set per corpus, so that a pooled target's rows are scored once."""
    other_target_rows: Mapping[str, tuple[RowSet, ...]]
    """The training and validation rows of targets outside the source."""

    @cached_property
    def key(self) -> str:
        return fit_key(self.model, self.settings, self.seed, self.training.digest, self.validation.digest)

    @property
    def name(self) -> str:
        ablation = [] if self.ablation == BASE else [self.ablation]
        return " / ".join([self.source, self.model.name, *ablation, f"seed {self.seed}"])

    @property
    def identity(self) -> dict[str, str | int]:
        return {"source": self.source, "model": self.model.name, "ablation": self.ablation, "seed": self.seed}

    @property
    def scored_rows(self) -> list[RowSet]:
        groups = [*self.targets.values(), *self.other_target_rows.values()]
        return list(dict.fromkeys(rows for group in groups for rows in group))

    def scoring_key(self, weights: str, rows: RowSet) -> str:
        return scoring_key(self.model.family, self.settings, weights, rows.digest)


def list_fits(
    spec: StudySpec,
    directions: Mapping[str, tuple[str, ...]],
    models: Mapping[str, Model],
    rows: RowSets,
    automatic_precision: Precision,
) -> list[Fit]:
    fits = []
    for name, ablation in {BASE: Ablation.model_construct(), **spec.ablations}.items():
        settings = _settings(spec.budget.patched(ablation.budget), automatic_precision)
        text = ablation.text
        for source in ablation.sources or directions:
            if source not in directions:
                raise OffdomainError(f'ablations.{name}: "{source}" has one class, so it is no source.')
            pooled = members(source)
            training = rows.both_classes(pooled, "train", text, ablation.sample or spec.sample)
            validation = rows.both_classes(pooled, "validation", text, None)
            outside = [t for t in directions[source] if spec.whole_targets and t not in (source, *pooled)]
            tests = _target_rows(rows, directions[source], ("test",), text)
            others = _target_rows(rows, outside, ("train", "validation"), text)
            if empty := [target for target in directions[source] if target not in tests]:
                raise OffdomainError(
                    f'The target "{empty[0]}" has no test rows left. out/audit/dropped.parquet says why.'
                )
            fits += [
                Fit(source, models[model], name, seed, settings, text, training, validation, tests, others)
                for model, seed in product(ablation.models or spec.models, ablation.seeds or spec.seeds)
            ]
    check_budget(fits)
    return fits


def check_budget(fits: Iterable[Fit]) -> None:
    """The guard, again on what will really run: one budget per ablation, and every model can meet it."""
    first: dict[str, Fit] = {}
    for fit in fits:
        if first.setdefault(fit.ablation, fit).settings != fit.settings:
            raise OffdomainError(f"{fit.name} has another budget than {first[fit.ablation].name}. {RULE}")
        limit = fit.model.token_limit
        if limit is not None and fit.settings.max_tokens > limit:
            place = "budget" if fit.ablation == BASE else f"ablations.{fit.ablation}.budget"
            raise OffdomainError(
                f"{place}.max_tokens is {fit.settings.max_tokens}, but {fit.model.name} reads at most "
                f"{limit} tokens. Lower max_tokens for all models, or leave this one out."
            )


def _settings(budget: Budget, automatic: Precision) -> Settings:
    precision = automatic if budget.precision == "auto" else budget.precision
    return Settings(**budget.model_dump(exclude={"precision"}), precision=precision)


def _target_rows(
    rows: RowSets, targets: Iterable[str], splits: tuple[str, ...], text: str
) -> dict[str, tuple[RowSet, ...]]:
    parts = {t: tuple(rows.select((corpus,), splits, text) for corpus in members(t)) for t in targets}
    return {target: sets for target, sets in parts.items() if any(map(len, sets))}
