"""A study, and its stages in order. Each stage's libraries load when it is first called."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from offdomain.errors import OffdomainError, did_you_mean
from offdomain.spec.load import check_spec, find_study_file, load_spec
from offdomain.spec.schema import StudySpec
from offdomain.stages.project import Project

if TYPE_CHECKING:
    from offdomain.audit.pipeline import Audit
    from offdomain.grid.work import Plan
    from offdomain.results.analyse import Results
    from offdomain.stages.training import Training


class Study:
    def __init__(
        self,
        folder: str | os.PathLike[str],
        settings: StudySpec | Mapping[str, Any],
        data: Mapping[str, object] | None = None,
    ) -> None:
        """`settings` has the keys of study.yaml. `data` gives corpora as DataFrames or Datasets."""
        spec = settings if isinstance(settings, StudySpec) else check_spec(settings, "settings")
        self._project = Project(Path(os.path.abspath(folder)), spec, dict(data or {}))  # noqa: PTH100
        if not re.fullmatch(r"[^:#?%]*[^:#?%\s]", self.name):
            raise OffdomainError(
                f'The folder name "{self.name}" names the study\'s models in MLflow, whose addresses cannot '
                "hold : # ? or %. Rename the folder."
            )
        for name in self._project.data:
            if name not in spec.corpora:
                raise OffdomainError(f'data: "{name}" is not a corpus. {did_you_mean(name, spec.corpora)}')

    @classmethod
    def load(cls, path: str | os.PathLike[str], data: Mapping[str, object] | None = None) -> Self:
        """Open a study's folder, or its study.yaml."""
        file = find_study_file(Path(path).expanduser())
        return cls(file.parent, load_spec(file), data)

    @property
    def name(self) -> str:
        return self._project.name

    @property
    def out(self) -> Path:
        """The folder that holds everything the study has produced."""
        return self._project.store.folder

    def audit(self) -> "Audit":
        """Read, clean, deduplicate and split the corpora, and look for leaks and shortcuts."""
        from offdomain.stages.auditing import audit_study

        with self._project.store.exclusive():
            audit, record = audit_study(self._project)

            from offdomain.tracking.experiment import Experiment
            from offdomain.tracking.stages import log_audit

            log_audit(
                Experiment(self.name), record.inputs, self._project.store.audit, self._project.lock_file
            )
        return audit

    def plan(self) -> "Plan":
        """Which fits are done and which are pending. Audits first if needed."""
        from offdomain.grid.work import make_plan
        from offdomain.stages.planning import lay_out_grid

        with self._project.store.exclusive():
            return make_plan(lay_out_grid(self._project).all_fits, self._project.store)

    def train(self, *, ray_address: str | None = None, workers: int | None = None) -> "Training":
        """Run the pending fits, at most `workers` at once, and register each source's champion."""
        with self._project.store.exclusive():
            from offdomain.report.progress import GridProgress
            from offdomain.stages.training import train_study
            from offdomain.stages.workers import Workers

            with GridProgress(self._project.store) as display:
                return train_study(self._project, display, Workers(self._project, ray_address, workers))

    def evaluate(self, *, ray_address: str | None = None, workers: int | None = None) -> "Results":
        """Run the pending probes, and turn the store into tables and a report. Never trains."""
        with self._project.store.exclusive():
            from offdomain.stages.evaluating import evaluate_study
            from offdomain.stages.workers import Workers

            return evaluate_study(self._project, Workers(self._project, ray_address, workers))

    def prune(self) -> int:
        """Delete all weights but the champions' and each first seed's, and return the bytes freed."""
        from offdomain.grid.selection import prune
        from offdomain.stages.planning import lay_out_grid

        with self._project.store.exclusive():
            return prune(lay_out_grid(self._project).all_fits, self._project.store)
