"""From a `path` value to the files it names, each with the class and split that its place gives it."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePath

from offdomain.corpora.content import kind_of
from offdomain.corpora.presets import Preset
from offdomain.corpora.table import READERS, UNREAD_TABLES
from offdomain.errors import OffdomainError, did_you_mean
from offdomain.spec.corpus import CLASSES, Paths, as_paths

_ARTICLE_KINDS = {".txt", ".json"}
_NOT_DATA = re.compile(r"\.|~\$|__MACOSX$|(readme|licen[cs]e)(\.|$)|study\.lock\.json$", re.IGNORECASE)


class _NotFoundError(OffdomainError):
    pass


@dataclass(frozen=True)
class Part:
    """Files that are read as one table."""

    shown: str
    """As the study names it, with `~` and variables unexpanded."""
    files: tuple[Path, ...] = ()
    root: Path | None = None
    """Set where each file is an article: the folder that they were found under."""
    label_file: Path | None = None
    side: str = ""
    """positive, negative or ""."""
    split: str = ""


def locate(paths: Paths, base: Path, preset: Preset | None) -> list[Part]:
    try:
        if preset and not isinstance(paths, dict):
            parts = [part for entry in paths for part in _in_preset(entry, base, preset)]
        else:
            parts = _find_all(paths, base)
    except _NotFoundError as error:
        origin = f" {preset.where_from}" if preset else ""
        raise OffdomainError(f"{error}{origin}") from None
    return _each_file_once(parts)


def _entries(paths: Paths, side: str = "", split: str = "") -> Iterator[tuple[Part, str | None]]:
    """Each entry of a `path` value as a part without files, and the label file that goes with it."""
    if not isinstance(paths, dict):
        yield from ((Part(entry, side=side, split=split), None) for entry in paths)
    elif "text" in paths:
        yield Part(paths["text"][0], side=side, split=split), paths["label"][0]
    else:
        # The order of a mapping's keys must not change the rows' ids.
        for key in sorted(paths, key=(*CLASSES, "train", "validation", "test").index):
            yield from _entries(paths[key], key, split) if key in CLASSES else _entries(paths[key], side, key)


def _find_all(paths: Paths, base: Path) -> list[Part]:
    parts = []
    for part, labels in _entries(paths):
        if labels is None:
            parts += _find(part, base)
        else:
            files = (_existing(base / _expand(part.shown)),)
            parts.append(replace(part, files=files, label_file=_existing(base / _expand(labels))))
    return parts


def _expand(entry: str) -> Path:
    def value_of(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if not os.environ.get(name):
            raise _NotFoundError(
                f'path "{entry}" uses ${name}, which is not set. Set it, or write the path out.'
            )
        return os.environ[name]

    expanded = re.sub(r"\$(?:([A-Za-z_]\w*)|\{(\w+)\})", value_of, entry)
    return Path(os.path.expanduser(expanded))  # noqa: PTH111  Path.expanduser raises on "~draft.csv".


def _existing(path: Path) -> Path:
    if os.path.exists(path):  # noqa: PTH110  Path.exists raises on a name that is too long.
        return path
    beside = [other.name for other in islice(path.parent.glob("*"), 30)]
    raise _NotFoundError(
        f"{path} does not exist. {did_you_mean(path.name, beside) if beside else ''}".strip()
    )


def _find(part: Part, base: Path) -> list[Part]:
    written = _expand(part.shown)
    path = base / written
    if not path.exists() and glob.has_magic(str(written)):
        # Folders that exist are taken literally, though their names may hold brackets.
        root = next(parent for parent in path.parents if parent.exists())
        pattern = path.relative_to(root)
        found = [root / name for name in glob.glob(str(pattern), root_dir=root, recursive=True)]  # noqa: PTH207
        found = [file for match in found for file in (_data_under(match) if match.is_dir() else [match])]
        shown_root = PurePath(*PurePath(part.shown).parts[: -len(pattern.parts)])
    elif _existing(path).is_dir():
        root, found, shown_root = path, _data_under(path), PurePath(part.shown)
    else:
        return [replace(part, files=(path,))]

    files = sorted(
        file
        for file in set(found)
        if not any(map(_NOT_DATA.match, file.relative_to(root).parts)) and base / "out" not in file.parents
    )
    # FakeNewsNet keeps each article's tweets beside it.
    files = [file for file in files if file.name == "news content.json"] or files
    kinds = set(map(kind_of, files))
    if not files:
        raise _NotFoundError(f"{path} matches no data file. Check the path.")
    if kinds <= _ARTICLE_KINDS and len(kinds) == 1:
        return [replace(part, files=tuple(files), root=root)]
    if kinds & _ARTICLE_KINDS:
        raise OffdomainError(
            f"{path} holds files of several kinds ({', '.join(sorted(kinds))}). Pick the corpus's own with "
            f"a glob, such as {shown_root / '**' / ('*' + min(kinds))}."
        )
    return [
        replace(part, shown=(shown_root / file.relative_to(root)).as_posix(), files=(file,)) for file in files
    ]


def _data_under(folder: Path) -> list[Path]:
    found = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    # A table that cannot be read is listed, and so refused later: passing over it would lose its rows.
    kinds = {*READERS, *_ARTICLE_KINDS, *UNREAD_TABLES}
    return [file for file in found if kind_of(file) in kinds]


def _in_preset(entry: str, base: Path, preset: Preset) -> list[Part]:
    """A preset's folder is read by its layouts. A file takes the class or split that its name has in them."""
    layouts = [as_paths(layout) for layout in preset.layouts]
    if not (base / _expand(entry)).is_dir():
        return [_placed(part, layouts) for part in _find(Part(entry), base)]
    misses = []
    for layout in layouts:
        try:
            return _find_all(_inside(entry, layout), base)
        except _NotFoundError as error:
            misses.append(error)
    raise misses[0]


def _inside(folder: str, paths: Paths) -> Paths:
    if isinstance(paths, dict):
        return {key: _inside(folder, inner) for key, inner in paths.items()}
    return tuple((PurePath(folder) / entry).as_posix() for entry in paths)


def _placed(part: Part, layouts: list[Paths]) -> Part:
    known = [entry for layout in layouts for entry in _entries(layout)]
    file = part.files[0]
    for entry, labels in known:
        if fnmatchcase(file.name.lower().removesuffix(".gz"), entry.shown.lower().removeprefix("**/")):
            label_file = _existing(file.with_name(labels)) if labels else None
            return replace(part, side=entry.side, split=entry.split, label_file=label_file)
    sides = {entry.side for entry, _ in known}
    return replace(part, side=sides.pop()) if len(sides) == 1 else part


def _each_file_once(parts: list[Part]) -> list[Part]:
    places: dict[Path, str] = {}
    kept = []
    for part in parts:
        place = f"{part.split} {part.side}".strip()
        new = []
        for file in part.files:
            real = file.resolve()
            if real not in places:
                places[real] = place
                new.append(file)
            elif places[real] != place:
                raise OffdomainError(
                    f'{file} is matched under both "{places[real]}" and "{place}". Narrow one of the paths.'
                )
        if new:
            kept.append(replace(part, files=tuple(new)))
    return kept
