"""From a study to its list of fits: models pinned, rows audited, precision resolved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from offdomain.errors import OffdomainError
from offdomain.grid.listing import Lister
from offdomain.grid.placement import Gpu, automatic_precision, visible_gpus
from offdomain.grid.plan import Fit
from offdomain.grid.rowsets import RowSets
from offdomain.models.families import ENCODER
from offdomain.models.protocol import Model, Precision
from offdomain.models.resolve import resolve_model
from offdomain.spec.lock import read_lock, update_lock
from offdomain.stages.auditing import AuditRecord, audit_if_needed
from offdomain.stages.project import Project


@dataclass(frozen=True)
class Grid:
    fits: list[Fit]
    rows: RowSets
    audit: AuditRecord
    automatic_precision: Precision | None
    """What `precision: auto` means for this study's encoders, if it has any."""
    opinion_filter: Fit | None

    @property
    def all_fits(self) -> list[Fit]:
        return [self.opinion_filter, *self.fits] if self.opinion_filter else self.fits


def lay_out_grid(project: Project, gpus: Callable[[], Sequence[Gpu]] = visible_gpus) -> Grid:
    spec = project.spec
    models = resolve_models(project)
    audit = audit_if_needed(project)
    directions = spec.directions(audit.two_class)
    if not directions:
        raise OffdomainError("No corpus has both classes, so there is nothing to train on. Add one that has.")
    automatic = None
    if any(model.family == ENCODER for model in models.values()):
        # Once there are fits, another machine must not change their keys, or mix precisions in one study.
        pinned = read_lock(project.folder).get("automatic_precision") if project.store.fit_keys() else None
        automatic = pinned or automatic_precision(gpus())
    rows = RowSets(project.store.audit / "rows.parquet")
    lister = Lister(spec, directions, models, rows, automatic or "float32", project.store)
    fits = lister.fits()
    update_lock(
        project.folder,
        models={name: {"family": model.family, "revision": model.revision} for name, model in models.items()},
        precision=fits[0].settings.precision,
    )
    return Grid(fits, rows, audit, automatic, lister.opinion_filter)


def resolve_models(project: Project) -> dict[str, Model]:
    pinned = read_lock(project.folder).get("models", {})
    return {
        name: resolve_model(name, project.folder, pinned.get(name, {}).get("revision"))
        for name in dict.fromkeys(filter(None, [*project.spec.models, project.spec.filter_model]))
    }
