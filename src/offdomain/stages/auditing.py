"""The audit stage, and whether its stored result still holds."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import offdomain
from offdomain.corpora.read import fingerprint, read_corpus
from offdomain.files import digest_of, read_record, replacing, write_record, write_text
from offdomain.spec.lock import update_lock
from offdomain.spec.schema import StudySpec, members
from offdomain.stages.project import Project

if TYPE_CHECKING:
    from offdomain.audit.pipeline import Audit

FORMAT_VERSION = 1
RECORD = "audit.json"


@dataclass(frozen=True)
class AuditRecord:
    inputs: str
    """The digest of all that the audit depends on."""
    two_class: list[str]
    corpora: dict[str, Any]
    """For the lock file."""


def audit_study(project: Project) -> tuple["Audit", AuditRecord]:
    from offdomain.audit.pipeline import TokenWindow, run_audit, write_audit
    from offdomain.models.resolve import exceeds_window
    from offdomain.report.audit_page import render_audit

    spec = project.spec
    # Taken before reading: if a file changes meanwhile, the next command audits again.
    inputs = _inputs(project)
    corpora = [
        read_corpus(name, corpus, project.folder, project.data.get(name))
        for name, corpus in spec.corpora.items()
    ]
    two_class = [corpus.name for corpus in corpora if corpus.rows["label"].nunique() == 2]
    windows = (
        TokenWindow(model, spec.budget.max_tokens, exceeds)
        for model in spec.models
        if (exceeds := exceeds_window(model, project.folder, spec.budget.max_tokens))
    )
    audit = run_audit(
        corpora,
        cleaner=project.cleaner,
        fractions=spec.splits,
        sources=_split_corpora(spec, spec.directions(two_class)),
        classes=spec.classes.names,
        window=next(windows, None),
    )
    described: dict[str, Any] = {corpus.name: corpus.provenance | {"splits": {}} for corpus in corpora}
    for split in audit.splits.itertuples():
        described[split.corpus]["splits"][split.split] = {"rows": int(split.rows), "digest": split.digest}
    record = AuditRecord(inputs, two_class, described)
    with replacing(project.store.audit) as folder:
        write_audit(audit, folder)
        write_text(folder / "report.html", render_audit(audit, project.name))
        write_record(folder / RECORD, FORMAT_VERSION, asdict(record))
    _lock(project, record)
    return audit, record


def audit_if_needed(project: Project) -> AuditRecord:
    folder = project.store.audit
    if (folder / RECORD).exists() and (folder / "rows.parquet").exists():
        record = AuditRecord(**read_record(folder / RECORD, FORMAT_VERSION))
        if record.inputs == _inputs(project):
            _lock(project, record)
            return record
    return audit_study(project)[1]


def _split_corpora(spec: StudySpec, sources: Iterable[str]) -> set[str]:
    """The corpora that something trains on. Any other is all test rows."""
    return {corpus for source in (*sources, *spec.filter_corpora) for corpus in members(source)}


def _inputs(project: Project) -> str:
    spec = project.spec
    return digest_of(
        {
            "offdomain": offdomain.__version__,
            "corpora": [
                (name, fingerprint(name, corpus, project.folder, project.data.get(name)))
                for name, corpus in spec.corpora.items()
            ],
            "cleaner": project.cleaner.to_record(),
            "splits": spec.splits,
            "sources": [bool(spec.train), sorted(_split_corpora(spec, spec.train or ()))],
            "window": [spec.models, spec.budget.max_tokens],
            "classes": spec.classes.names,
        }
    )


def _lock(project: Project, record: AuditRecord) -> None:
    spec = project.spec
    settings = spec.model_dump(mode="json", exclude={"version", "corpora"})
    settings["train"] = spec.directions(record.two_class)
    settings["ablations"] = {
        name: patch.model_dump(mode="json", exclude_unset=True) for name, patch in spec.all_ablations.items()
    }
    update_lock(
        project.folder,
        offdomain=offdomain.__version__,
        study=settings,
        cleaner=project.cleaner.to_record(),
        corpora=record.corpora,
    )
