"""The table of model families. A family's libraries load when it first fits or loads."""

from dataclasses import dataclass, fields
from importlib import import_module
from pathlib import Path

from offdomain.models.protocol import Classifier, Examples, Model, Progress, Settings, Trained

ENCODER = "encoder"


@dataclass(frozen=True)
class Family:
    module: str
    """Has the functions `fit` and `load`."""
    recipe_version: int
    """Raised whenever the same rows and settings would give another fit."""
    budget_fields: tuple[str, ...]
    """The settings that change a fit."""
    inference_fields: tuple[str, ...]
    """The settings that change a fitted model's logits."""
    requirements: tuple[str, ...] = ()
    """The distributions needed to load and score, beyond numpy, scipy, scikit-learn and regex."""

    def fit(
        self,
        model: Model,
        settings: Settings,
        seed: int,
        train: Examples,
        validation: Examples,
        progress: Progress | None = None,
    ) -> Trained:
        trained: Trained = import_module(self.module).fit(model, settings, seed, train, validation, progress)
        return trained

    def load(self, folder: Path, settings: Settings) -> Classifier:
        classifier: Classifier = import_module(self.module).load(folder, settings)
        return classifier


def _baseline(module: str, recipe_version: int, requirements: tuple[str, ...] = ()) -> Family:
    """A frozen recipe: of the budget it takes only `class_weights`."""
    return Family(f"offdomain.models.{module}", recipe_version, ("class_weights",), (), requirements)


FAMILIES = {
    ENCODER: Family(
        module="offdomain.models.encoder",
        recipe_version=1,
        budget_fields=tuple(field.name for field in fields(Settings)),
        inference_fields=("max_tokens", "precision"),
        requirements=("accelerate", "safetensors", "tokenizers", "torch", "transformers"),
    ),
    "tfidf-logistic": _baseline("logistic", recipe_version=1),
    "tfidf-naive-bayes": _baseline("naive_bayes", recipe_version=1),
    "tfidf-svm": _baseline("svm", recipe_version=1),
    "tfidf-forest": _baseline("forest", recipe_version=1),
    "lstm": _baseline("lstm", recipe_version=1, requirements=("safetensors", "torch")),
}
BASELINES = tuple(name for name in FAMILIES if name != ENCODER)
