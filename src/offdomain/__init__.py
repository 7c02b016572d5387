"""Find out whether a two-class text classifier works off the domain it was trained on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from offdomain.errors import OffdomainError
from offdomain.host import stay_on_this_host

if TYPE_CHECKING:
    from offdomain.serving.detector import Detector
    from offdomain.study import Study

__version__ = "0.1.0"
__all__ = ["Detector", "OffdomainError", "Study"]

stay_on_this_host()

# Imported on first use, so that `--help` answers at once and `offdomain.models` needs no pandas.
_HOMES = {"Detector": "offdomain.serving.detector", "Study": "offdomain.study"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'offdomain' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
