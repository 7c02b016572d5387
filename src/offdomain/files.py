"""Content digests, and writes that either finish or leave the old content in place."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from offdomain.errors import OffdomainError

PARTIAL_PREFIX = ".partial-"


def digest_of(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path) -> str:
    """Digest of the names and contents of the files directly in a folder."""
    return digest_of({path.name: file_digest(path) for path in folder.iterdir() if path.is_file()})


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an unused name beside `path`. The file or folder made there becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:12]}-{path.name}")
    outdated = partial.with_name(f"{partial.name}.old")
    try:
        yield partial
        if path.is_dir():
            path.rename(outdated)
        partial.replace(path)
    finally:
        remove(partial)
        remove(outdated)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_record(path: Path, version: int, record: dict[str, Any]) -> None:
    """Write a JSON object under a format version."""
    write_text(path, json.dumps({"version": version, **record}, indent=2, ensure_ascii=False) + "\n")


def read_record(path: Path, version: int) -> dict[str, Any]:
    """Read what `write_record` wrote, refusing a format newer than `version`."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        found = int(record.pop("version"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise OffdomainError(f"{path} is damaged ({error!r}). Restore it, or delete it.") from error
    if found > version:
        raise OffdomainError(
            f"{path} has format version {found}; this offdomain reads up to {version}. Upgrade offdomain."
        )
    return record
