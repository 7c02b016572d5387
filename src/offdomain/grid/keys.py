"""The content keys under which fits and scorings are stored. Names, paths and devices are left out."""

from offdomain.files import digest_of
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Model, Settings

KEY_VERSION = 1
KEY_LENGTH = 24


def used_budget(family: str, settings: Settings) -> dict[str, object]:
    return {name: getattr(settings, name) for name in FAMILIES[family].budget_fields}


def inference_settings(family: str, settings: Settings) -> dict[str, object]:
    return {name: getattr(settings, name) for name in FAMILIES[family].inference_fields}


def fit_key(model: Model, settings: Settings, seed: int, training: str, validation: str) -> str:
    """`training` and `validation` are digests of the rows as treated."""
    return _key(
        model.family,
        revision=model.revision,
        budget=used_budget(model.family, settings),
        seed=seed,
        training=training,
        validation=validation,
    )


def scoring_key(family: str, settings: Settings, weights: str, rows: str) -> str:
    return _key(family, weights=weights, rows=rows, inference=inference_settings(family, settings))


def _key(family: str, **content: object) -> str:
    versions = {"key": KEY_VERSION, "family": family, "recipe": FAMILIES[family].recipe_version}
    return digest_of(versions | content)[:KEY_LENGTH]
