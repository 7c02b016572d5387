"""Kept weights on a worker, with a memory of all that they have been asked."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from offdomain.analysis.metrics import Array
from offdomain.models.families import ENCODER, FAMILIES
from offdomain.models.protocol import Classifier, Settings
from offdomain.models.words import words_of
from offdomain.probes.memory import Memory
from offdomain.probes.reading import characters_read

if TYPE_CHECKING:
    from offdomain.models.encoder import Encoder


class Subject:
    """An encoder's memory goes by token ids, so texts that differ only past the window count as one."""

    def __init__(self, family: str, settings: Settings, weights: Path, memory: Path) -> None:
        """`memory` is the start of the names of its files."""
        self.classifier: Classifier = FAMILIES[family].load(weights, settings)
        self.encoder = cast("Encoder", self.classifier)
        self._family, self._is_encoder, self._memory = family, family == ENCODER, memory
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
            return len(words_of(text))
        from offdomain.probes.internals import content_ids

        return len(content_ids(self.encoder, text))

    def reads_to_the_end(self, text: str) -> bool:
        return characters_read(self._family, self.classifier, text) == len(text)

    @cached_property
    def _states(self) -> Memory:
        return Memory(self._memory.with_suffix(".states.parquet"))
