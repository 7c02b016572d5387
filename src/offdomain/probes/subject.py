"""Kept weights on a worker, with a memory of all that they have been asked."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np
import pandas as pd

from offdomain.analysis.metrics import Array
from offdomain.audit.tokens import tokenize
from offdomain.errors import OffdomainError
from offdomain.files import replacing
from offdomain.models.families import ENCODER, FAMILIES
from offdomain.models.protocol import Classifier, Settings

if TYPE_CHECKING:
    from offdomain.models.encoder import Encoder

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


class Subject:
    """An encoder's memory goes by token ids, so texts that differ only past the window count as one."""

    def __init__(self, family: str, settings: Settings, weights: Path, memory: Path) -> None:
        """`memory` is the start of the names of its files."""
        self.classifier: Classifier = FAMILIES[family].load(weights, settings)
        self.encoder = cast("Encoder", self.classifier)
        self._is_encoder, self._memory = family == ENCODER, memory
        self._logits = Memory(memory.with_suffix(".logits.parquet"))

    def learn(self, texts: Sequence[str], logits: Iterable[float]) -> None:
        """Take note of logits that are stored elsewhere."""
        if self._is_encoder:
            self._logits.learn(self.encoder.window.ids(texts), logits)
        else:
            self._logits.learn(texts, logits)

    def logits(self, texts: Sequence[str]) -> Array:
        if self._is_encoder:
            return self.logits_of_ids(self.encoder.window.ids(texts))
        return self._logits.recall(texts, self.classifier.logits)

    def logits_of_ids(self, texts: Sequence[Array]) -> Array:
        from offdomain.models.scoring import score

        encoder = self.encoder
        return self._logits.recall(
            texts, lambda new: score(encoder.network, new, encoder.window.pad_id, encoder.precision)
        )

    def states(self, texts: Sequence[str]) -> Array:
        from offdomain.probes.internals import first_token_states

        ids = self.encoder.window.ids(texts)
        return self._states.recall(ids, lambda new: first_token_states(self.encoder, new))

    def length(self, text: str) -> int:
        """In an encoder's tokens, or else in words."""
        if not self._is_encoder:
            tokens = tokenize([text])
            return sum(any(map(str.isalnum, token)) for token in tokens.spell(0, len(tokens.ids)))
        from offdomain.probes.internals import content_ids

        return len(content_ids(self.encoder, text))

    @cached_property
    def _states(self) -> Memory:
        return Memory(self._memory.with_suffix(".states.parquet"))
