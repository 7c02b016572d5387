"""The bodies of the service's requests and answers. Their docstrings go into its OpenAPI description."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from offdomain.checkpoint import TargetScore
from offdomain.manifest import Adaptation
from offdomain.probes.words import Word
from offdomain.serving import limits


class Body(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Texts(Body):
    texts: list[str] = Field(max_length=limits.TEXTS_PER_REQUEST)
    """Raw texts. They are cleaned as the training rows were."""


class Text(Body):
    text: str


class Prediction(Body):
    label: str | None
    """A class name, or the opinion filter's. Null, like the next two, when cleaning leaves nothing."""
    probability: float | None
    """Calibrated, of the positive class."""
    logit: float | None
    threshold: float
    """The probability above which a text is called positive."""
    words: int
    """Of the cleaned text."""
    words_read: int
    """How many of them lie wholly inside the model's window."""
    has_content: bool
    """False if cleaning leaves only marks and placeholders, as of a link. The audit drops such rows."""


class Predictions(Body):
    predictions: list[Prediction]
    """In the order of the texts."""


class Explanation(Body):
    label: str | None
    classes: tuple[str, str]
    """What attributions below and above 0 speak for: the opinion filter's classes, if it gave the label."""
    method: Literal["integrated_gradients", "occlusion"]
    words: list[Word]
    """Of the cleaned text, from its start. `attribution` is in logits; `spaced` is whether a space leads."""
    complete: bool
    """Whether `words` holds all that the model read."""
    converged: bool
    """False when integrated gradients do not add up to the logit's change. They are then rough."""


class Description(Body):
    origin: dict[str, Any]
    """The study, source, model and seed."""
    classes: tuple[str, str]
    """The negative and the positive one."""
    threshold: float
    opinion_filter: bool
    adaptation: Adaptation | None
    scores: list[TargetScore]
    """Measured on test rows. Empty once the threshold has been moved."""


class Health(Body):
    status: Literal["ok"] = "ok"
    waiting_texts: int
    waiting_explanations: int


class Refusal(Body):
    detail: str
