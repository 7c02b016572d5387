"""What every stage is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from offdomain.grid.store import Store
from offdomain.spec.lock import LOCK_FILE
from offdomain.spec.schema import StudySpec
from offdomain.text.cleaner import Cleaner


@dataclass(frozen=True)
class Project:
    """A study's folder and settings, with the corpora that Python handed over."""

    folder: Path
    spec: StudySpec
    data: Mapping[str, object]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def store(self) -> Store:
        return Store(self.folder / "out")

    @property
    def lock_file(self) -> Path:
        return self.folder / LOCK_FILE

    @cached_property
    def cleaner(self) -> Cleaner:
        return Cleaner.edited(self.spec.cleaning.add_terms, self.spec.cleaning.keep_terms)
