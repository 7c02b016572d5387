"""What probes keep on disk, so that no weights are asked the same thing twice."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from offdomain.analysis.metrics import Array
from offdomain.errors import OffdomainError
from offdomain.files import replacing

Input = TypeVar("Input", str, Array)


def read_stored(file: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(file)
    except (OSError, ValueError) as error:
        raise OffdomainError(f"{file} is damaged ({error}). Delete it and evaluate again.") from error


def write_stored(frame: pd.DataFrame, file: Path) -> None:
    with replacing(file) as partial:
        frame.to_parquet(partial, index=False)


class Memory:
    """Values by the digest of a model's input, in one file."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._values = dict(read_stored(file).itertuples(index=False)) if file.exists() else {}

    def learn(self, inputs: Sequence[Input], values: Iterable[object]) -> None:
        self._values.update(zip(map(_digest, inputs), values, strict=True))

    def recall(self, inputs: Sequence[Input], compute: Callable[[list[Input]], Array]) -> Array:
        """`compute` gets each input that is not yet known, once."""
        keys = [_digest(given) for given in inputs]
        if new := {key: given for key, given in zip(keys, inputs, strict=True) if key not in self._values}:
            values = compute(list(new.values()))
            if not np.isfinite(values).all():
                raise FloatingPointError("the model gave numbers that are not finite")
            self._values.update(zip(new, values, strict=True))
            write_stored(pd.DataFrame(self._values.items(), columns=["input", "value"]), self._file)
        return np.array([self._values[key] for key in keys])


def _digest(given: str | Array) -> bytes:
    content = given.encode(errors="replace") if isinstance(given, str) else given.astype(np.int32).tobytes()
    return hashlib.sha256(content).digest()[:16]
