"""One fit of the plan, and the guard over the whole list."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from offdomain.errors import OffdomainError
from offdomain.grid.keys import fit_key, scoring_key
from offdomain.grid.rowsets import RowSet, Treatment
from offdomain.models.protocol import Model, Settings
from offdomain.spec.budget import RULE
from offdomain.spec.schema import BASE


@dataclass(frozen=True)
class Fit:
    source: str
    model: Model
    ablation: str
    seed: int
    settings: Settings
    treatment: Treatment
    training: RowSet
    validation: RowSet
    targets: Mapping[str, tuple[RowSet, ...]]
    """Each target's test rows, one set per corpus, so that a pooled target's rows are scored once."""
    other_target_rows: Mapping[str, tuple[RowSet, ...]]
    """The training and validation rows of targets outside the source."""
    screened: tuple[RowSet, ...] = ()
    """For the opinion filter's own fit, the sources' training rows that it judges."""
    opinion_filter: "Fit | None" = None
    """The fit that chose which training rows to drop, if they were dropped as opinion."""
    waiting: bool = False
    """Whether the training rows are still unknown, because the opinion filter has not run."""

    @cached_property
    def key(self) -> str:
        training = f"unfiltered {self.name}" if self.waiting else self.training.digest
        return fit_key(self.model, self.settings, self.seed, training, self.validation.digest)

    @property
    def name(self) -> str:
        ablation = [] if self.ablation == BASE else [self.ablation]
        return " / ".join([self.source, self.model.name, *ablation, f"seed {self.seed}"])

    @property
    def identity(self) -> dict[str, str | int]:
        return {"source": self.source, "model": self.model.name, "ablation": self.ablation, "seed": self.seed}

    @property
    def scored_rows(self) -> list[RowSet]:
        groups = [*self.targets.values(), *self.other_target_rows.values(), self.screened]
        return list(dict.fromkeys(rows for group in groups for rows in group))

    def scoring_key(self, weights: str, rows: RowSet) -> str:
        return scoring_key(self.model.family, self.settings, weights, rows.digest)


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
