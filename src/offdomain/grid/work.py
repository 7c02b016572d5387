"""What is left to do: the plan minus the store."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from offdomain.errors import OffdomainError
from offdomain.grid.job import Job
from offdomain.grid.plan import Fit
from offdomain.grid.rowsets import RowSet
from offdomain.grid.selection import champions
from offdomain.grid.store import Store
from offdomain.models.families import ENCODER
from offdomain.spec.schema import FILTER

State = Literal["done", "to score", "to train", "after the filter"]

CHARACTERS_PER_TOKEN = 4
BASELINE_OPERATIONS_PER_TOKEN = 100_000
BYTES_BESIDE_PARAMETERS = 10_000_000
"""A tokenizer, or all of a baseline."""


@dataclass(frozen=True)
class Plan:
    fits: tuple[Fit, ...]
    states: tuple[State, ...]
    jobs: tuple[Job, ...]
    """The pending work, longest first so that the workers finish together. Equal fits share one job.

    While fits wait for the opinion filter, its job is the only one.
    """
    disk_needed: int
    disk_free: int

    @property
    def done(self) -> list[Fit]:
        return [fit for fit, state in zip(self.fits, self.states, strict=True) if state == "done"]

    @property
    def pending(self) -> list[Fit]:
        return [fit for fit, state in zip(self.fits, self.states, strict=True) if state != "done"]

    def check_disk(self) -> None:
        if self.disk_needed > self.disk_free:
            raise OffdomainError(
                f"The pending fits need about {self.disk_needed / 1e6:,.0f} MB of disk, but "
                f"{self.disk_free / 1e6:,.0f} MB are free. Free some, or run `offdomain prune`."
            )


def state_of(fit: Fit, store: Store) -> State:
    if fit.waiting:
        return "after the filter"
    record = store.record(fit.key)
    if record is None:
        return "to train"
    scored = (store.has_scoring(fit.scoring_key(record.weights, rows)) for rows in fit.scored_rows)
    if record.outcome == "diverged" or all(scored):
        return "done"
    return "to score" if store.weights(fit.key).exists() else "to train"


def make_plan(fits: Sequence[Fit], store: Store) -> Plan:
    # A seed added after `prune` can make a champion of a fit whose weights are gone.
    needed = [part for fit in champions(fits, store) for part in (fit, fit.opinion_filter) if part]
    lost = {fit.key for fit in needed if not store.weights(fit.key).exists()}
    states = tuple("to train" if fit.key in lost else state_of(fit, store) for fit in fits)
    trained = {
        fit.key for fit, state in zip(fits, states, strict=True) if state in ("to train", "after the filter")
    }
    pending = {fit.key for fit, state in zip(fits, states, strict=True) if state != "done"}
    if any(fit.waiting for fit in fits):
        pending &= {fit.key for fit in fits if fit.ablation == FILTER}
    twins: dict[str, list[Fit]] = {}
    for fit in fits:
        if fit.key in pending:
            twins.setdefault(fit.key, []).append(fit)

    tokens = cache(_tokens)
    jobs = [_job(equal, key in trained, store, tokens) for key, equal in twins.items()]
    new = {fit.key: fit for fit in fits if fit.key in trained}.values()
    sizes = [4 * fit.model.parameters + BYTES_BESIDE_PARAMETERS for fit in new]
    new_champions = len({fit.source for fit in new})
    return Plan(
        fits=tuple(fits),
        states=states,
        jobs=tuple(sorted(jobs, key=lambda job: -job.effort)),
        disk_needed=sum(sizes) + new_champions * max(sizes, default=0),
        disk_free=shutil.disk_usage(store.folder).free,
    )


def _job(twins: Sequence[Fit], train: bool, store: Store, tokens: Callable[[RowSet, int | None], int]) -> Job:
    """One job for fits with the same key, which scores the rows of them all."""
    fit = twins[0]
    scored = {rows.digest: rows for twin in twins for rows in twin.scored_rows}
    if not train and (record := store.record(fit.key)):
        scored = {
            digest: rows
            for digest, rows in scored.items()
            if not store.has_scoring(fit.scoring_key(record.weights, rows))
        }
    is_encoder = fit.model.family == ENCODER
    window, epochs = (fit.settings.max_tokens, fit.settings.epochs) if is_encoder else (None, 1)
    per_token = fit.model.parameters or BASELINE_OPERATIONS_PER_TOKEN
    # A training step costs about three forward passes.
    training = epochs * (3 * tokens(fit.training, window) + tokens(fit.validation, window))
    return Job(
        key=fit.key,
        name=fit.name,
        model=fit.model,
        settings=fit.settings,
        seed=fit.seed,
        training=fit.training.digest if train else None,
        validation=fit.validation.digest,
        training_effort=per_token * training if train else 0,
        scorings={digest: per_token * tokens(rows, window) for digest, rows in scored.items()},
    )


def _tokens(rows: RowSet, window: int | None) -> int:
    return int((rows.rows["text"].str.len() // CHARACTERS_PER_TOKEN + 1).clip(upper=window).sum())
