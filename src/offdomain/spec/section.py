"""What every section of study.yaml has in common."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from offdomain.errors import did_you_mean

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | dict) else [value]


OneOrMany = Annotated[tuple[T, ...], BeforeValidator(_as_list)]


class Section(BaseModel):
    """A mapping that refuses unknown keys. A key left empty takes its default."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        return f'unknown key "{key}". {did_you_mean(key, cls.model_fields)}'

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(cls.explain_unknown(str(key)))
        return {key: value for key, value in given.items() if value is not None}
