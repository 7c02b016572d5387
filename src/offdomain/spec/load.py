"""study.yaml to a checked `StudySpec`, or to one message that says where it is wrong."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from offdomain.errors import OffdomainError
from offdomain.spec.schema import StudySpec

STUDY_FILE = "study.yaml"
MAX_BYTES = 1_000_000


class _AsTyped(SafeConstructor):
    """Leaves scalars as text for the schema to convert, so that the labels `false` and `007` survive."""


for _tag in ("bool", "int", "float", "timestamp"):
    _AsTyped.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_scalar)


def find_study_file(path: Path) -> Path:
    file = path / STUDY_FILE if path.is_dir() else path
    if not file.is_file():
        raise OffdomainError(f"{file} does not exist. `offdomain init FOLDER FILE...` writes a study file.")
    if file.name != STUDY_FILE:
        raise OffdomainError(
            f"{file} is not named {STUDY_FILE}. A study is a folder with its own results and registered "
            f"models, so save each variant as {STUDY_FILE} in a folder of its own."
        )
    return file


def load_spec(file: Path) -> StudySpec:
    if file.stat().st_size > MAX_BYTES:
        raise OffdomainError(f"{file} is over {MAX_BYTES:,} bytes, so it is no study file.")
    content = file.read_bytes()
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _AsTyped
    try:
        settings = yaml.load(content)
    except MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        hint = " Indent with spaces, not tabs." if "'\\t'" in cause else ""
        raise OffdomainError(f"{file}, line {error.problem_mark.line + 1}: {cause}.{hint}") from error
    except YAMLError as error:
        raise OffdomainError(f"{file} is not UTF-8 text ({error}). Save it as UTF-8.") from error
    if not isinstance(settings, dict):
        raise OffdomainError(f"{file} holds no settings. A study needs at least `corpora:`.")
    return check_spec(settings, str(file), yaml.compose(content))


def check_spec(settings: Mapping[str, Any], origin: str, document: Any = None) -> StudySpec:
    try:
        return StudySpec.model_validate(dict(settings))
    except ValidationError as error:
        raise OffdomainError(_describe(error.errors()[0], origin, document)) from None


def _describe(problem: ErrorDetails, origin: str, document: Any) -> str:
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        cause = "this is required."
    elif problem["type"] in ("model_type", "dict_type"):
        cause = f"expected `key: value` settings here, but found {problem['input']!r}."
    else:
        cause = f"{problem['msg']}, but found {problem['input']!r}."
    # Steps with brackets are pydantic's names for the members of a union.
    steps = [step for step in problem["loc"] if "[" not in str(step)]
    named_key = cause.split('"')[1:2]
    line = _line_of([*steps, *named_key], document)
    place = ".".join(step for step in steps if isinstance(step, str))
    return ": ".join(filter(None, [f"{origin}, line {line}" if line else origin, place, cause]))


def _line_of(steps: Sequence[str | int], node: Any) -> int | None:
    """The line of the deepest of `steps` that the document holds."""
    line = None
    for step in steps:
        children: dict[str | int, tuple[Any, Any]] = {}
        if isinstance(node, MappingNode):
            children = {str(key.value): (key, value) for key, value in node.value}
        elif isinstance(node, SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        if step in children:
            marked, node = children[step]
            line = marked.start_mark.line + 1
    return line
