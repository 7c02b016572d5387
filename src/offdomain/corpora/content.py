"""A file's content, as UTF-8."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from offdomain.errors import OffdomainError

BLOCK_CHARACTERS = 1 << 21


def kind_of(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `News.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_blocks(path: Path, encoding: str | None) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time, as bytes: one emoji would make a `str` four times as large."""
    try:
        with _opened(path, encoding) as file:
            mark = codecs.BOM_UTF8
            while text := file.read(BLOCK_CHARACTERS):
                yield (text + file.readline()).encode().removeprefix(mark)
                mark = b""
    except UnicodeDecodeError as error:
        raise OffdomainError(
            f"{path}, line {_undecodable_line(path, encoding)}: byte 0x{error.object[error.start]:02x} is "
            f"not {(encoding or 'utf-8').upper()} text. Save the file as UTF-8, or name its encoding with "
            "--encoding or, for a corpus, under encoding: (Excel on Windows writes cp1252 or utf-16)."
        ) from error
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise unreadable(path, error) from error


def read_text(path: Path, encoding: str | None) -> str:
    return b"".join(read_blocks(path, encoding)).decode()


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    # Splitting the bytes leaves U+2028 and its kin, which tweets contain, inside their line.
    return (line.decode() for block in read_blocks(path, encoding) for line in block.splitlines())


def _opened(path: Path, encoding: str | None) -> IO[str]:
    if path.exists() and not (path.is_file() or path.is_dir()):
        # Readers look at a file's head before they read it through, and a pipe gives its content once.
        raise OffdomainError(f"{path} is a pipe or a device. Save its content as a file.")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        return opener(path, "rt", encoding=encoding or "utf-8", newline="")
    except LookupError:
        raise OffdomainError(f'"{encoding}" is not a text encoding. Try utf-8, cp1252 or utf-16.') from None


def _undecodable_line(path: Path, encoding: str | None) -> int:
    line = 1
    with _opened(path, encoding) as file:
        try:
            for _ in file:
                line += 1
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
    return line


def unreadable(path: Path, error: Exception) -> OffdomainError:
    cause = getattr(error, "strerror", None) or error
    return OffdomainError(f"{path} cannot be read: {cause}. Check the path, and that the file is whole.")


def empty(path: Path) -> OffdomainError:
    return OffdomainError(f"{path} is empty. Check that it was saved or downloaded whole.")
