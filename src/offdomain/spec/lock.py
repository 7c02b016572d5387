"""study.lock.json: what a study's defaults, model names and files resolved to."""

from importlib import metadata
from pathlib import Path
from typing import Any

from offdomain.files import read_record, write_record

LOCK_FILE = "study.lock.json"
FORMAT_VERSION = 1
LIBRARIES = ("torch", "transformers", "tokenizers", "accelerate", "scikit-learn", "scipy", "numpy")


def library_versions() -> dict[str, str]:
    """The installed versions of the libraries that a fit's numbers depend on."""
    return {name: metadata.version(name) for name in LIBRARIES}


def read_lock(folder: Path) -> dict[str, Any]:
    file = folder / LOCK_FILE
    return read_record(file, FORMAT_VERSION) if file.exists() else {}


def update_lock(folder: Path, **sections: Any) -> None:
    """Replace the given sections and keep the rest, as each stage knows only its own."""
    write_record(folder / LOCK_FILE, FORMAT_VERSION, read_lock(folder) | sections)
