import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import offdomain  # noqa: F401  Sets the telemetry switches before any test imports a library.

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("OFFDOMAIN_DATA"):
        pytest.skip("OFFDOMAIN_DATA does not name the folder of real corpora")
    return Path(os.environ["OFFDOMAIN_DATA"]).resolve()


@pytest.fixture(scope="session")
def study_encoder(tmp_path_factory):
    """A tiny encoder that knows the words of the generated studies."""
    from studies import SHARED_WORDS
    from tiny_models import make_tiny_encoder

    return make_tiny_encoder(tmp_path_factory.mktemp("models") / "tiny", texts=SHARED_WORDS)


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


def pytest_collection_modifyitems(items):
    """Whole studies go first, so that the quick tests fill the gaps between parallel workers."""
    items.sort(key=lambda item: item.path.parent.name != "stages")
