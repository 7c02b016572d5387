"""Which fit is a source's champion, and whose weights are worth keeping."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from offdomain.grid.plan import Fit
from offdomain.grid.store import Store
from offdomain.spec.schema import BASE


def select(validation: Mapping[str, Mapping[int, float | None]]) -> tuple[str, int] | None:
    """The model with the best mean validation Macro-F1 over its seeds, then that model's best seed.

    Validation scores are all that this is given, so no target can leak into the choice. A diverged seed
    (None) counts as 0 in the mean. Of equals, the first declared wins.
    """
    usable = {
        model: {seed: score for seed, score in seeds.items() if score is not None}
        for model, seeds in validation.items()
    }
    means = {
        model: fmean(score or 0.0 for score in seeds.values())
        for model, seeds in validation.items()
        if usable[model]
    }
    if not means:
        return None
    model = max(means, key=means.__getitem__)
    return model, max(usable[model], key=usable[model].__getitem__)


def champions(fits: Sequence[Fit], store: Store) -> list[Fit]:
    """The champion of each source whose base fits are all finished."""
    contenders = {(fit.source, fit.model.name, fit.seed): fit for fit in fits if fit.ablation == BASE}
    validation: dict[str, dict[str, dict[int, float | None]]] = {}
    unfinished = set()
    for (source, model, seed), fit in contenders.items():
        if record := store.record(fit.key):
            validation.setdefault(source, {}).setdefault(model, {})[seed] = record.validation_macro_f1
        else:
            unfinished.add(source)
    chosen = {source: select(scores) for source, scores in validation.items() if source not in unfinished}
    return [contenders[source, *winner] for source, winner in chosen.items() if winner]


def prune(fits: Sequence[Fit], store: Store) -> int:
    """Keep the weights of the champions, and of each source, model and ablation's first usable seed."""
    usable = [fit for fit in fits if not (found := store.record(fit.key)) or found.outcome != "diverged"]
    first_seeds = {(fit.source, fit.model.name, fit.ablation): fit for fit in reversed(usable)}
    kept = {fit.key for fit in (*first_seeds.values(), *champions(fits, store))}
    planned, stored = {fit.key for fit in fits}, set(store.fit_keys())
    # Fits outside an unfinished plan stay: a slip in study.yaml would make every stored fit look outdated.
    return sum(map(store.drop_weights, (stored if planned <= stored else planned) - kept))
