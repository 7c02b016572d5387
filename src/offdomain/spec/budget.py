"""The one budget that every encoder shares, and the guard that keeps it one."""

from typing import Any, Literal

from pydantic import Field, model_validator

from offdomain.spec.section import Section

RULE = (
    "Every model trains under the one `budget:`, with one value per setting: tuning some models more than "
    "others would make the comparison measure the tuning. To see what a setting does, declare it under "
    "`ablations:`, which stay out of the rankings and the registry."
)


class Budget(Section):
    learning_rate: float = Field(default=2e-5, gt=0)
    """AdamW's peak learning rate."""
    max_tokens: int = Field(default=128, ge=4)
    """The window, special tokens included. Longer texts lose their end."""
    batch_size: int = Field(default=16, ge=1)
    epochs: int = Field(default=3, ge=1)
    patience: int = Field(default=2, ge=1)
    """Training stops after this many epochs without a better validation Macro-F1."""
    warmup: float = Field(default=0.1, ge=0, le=1)
    """The share of steps over which the learning rate rises."""
    weight_decay: float = Field(default=0.01, ge=0)
    class_weights: bool = True
    """Weigh each class by the inverse of its share of the training rows."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` is mixed precision on a GPU and float32 on a CPU."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_tuning(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            raise ValueError(f"a list of budgets is a search. {RULE}")
        for key, value in given.items() if isinstance(given, dict) else ():
            if isinstance(value, list | tuple):
                raise ValueError(f'a list of values for "{key}" is a search. {RULE}')
            if isinstance(value, dict):
                raise ValueError(f'"{key}" holds per-model settings or a search space. {RULE}')
        return given

    def patched(self, patch: "Budget") -> "Budget":
        """This budget with the settings that `patch` spells out."""
        return self.model_copy(update=patch.model_dump(exclude_unset=True))


def refuse_model_settings(models: Any) -> Any:
    """A model entry is a name and nothing else."""
    for entry in models if isinstance(models, list | tuple) else [models]:
        if isinstance(entry, dict | list):
            raise ValueError(f"a model is a name and takes no per-model settings, but found {entry}. {RULE}")
    return models
