"""A file's content, as UTF-8."""

import codecs
import gzip
import zlib
from pathlib import Path

from offdomain.errors import OffdomainError


def kind_of(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `News.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """Bytes, as they take a quarter of the memory of a `str` that holds a single emoji."""
    try:
        data = path.read_bytes()
        if path.suffix.lower() == ".gz":
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error
    codec = codecs.lookup(encoding or "utf-8").name
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise OffdomainError(
            f"{path}, line {line}: byte 0x{data[error.start]:02x} is not {codec.upper()} text. Save the "
            "file as UTF-8 or, for a corpus, set encoding: (Excel on Windows writes cp1252 or utf-16)."
        ) from error
    return (data if codec == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8)


def read_lines(path: Path, encoding: str | None) -> list[str]:
    # Splitting the bytes leaves U+2028 and its kin, which tweets contain, inside their line.
    return [line.decode() for line in read_utf8(path, encoding).splitlines()]


def unreadable(path: Path, error: Exception) -> OffdomainError:
    cause = getattr(error, "strerror", None) or error
    return OffdomainError(f"{path} cannot be read: {cause}. Check the path, and that the file is whole.")
