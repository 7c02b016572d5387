"""The threads that share one checkpoint. Explanations have their own, so that no verdict waits for one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from offdomain.checkpoint import Checkpoint
from offdomain.models.families import ENCODER
from offdomain.serving import answers, limits
from offdomain.serving.lanes import Check, Lane
from offdomain.serving.schemas import Explanation, Prediction

TEXTS_AT_ONCE = 16
"""Enough for efficient matrix products, and few enough that both threads get some."""


class Workload:
    def __init__(self, checkpoint: Checkpoint) -> None:
        # Loads the weights, so that damaged ones stop the start and no two threads race to load them.
        answers.predict(checkpoint, ["A first text."])
        self._checkpoint, self._cores, self._busy = checkpoint, 1, set[int]()
        if ENCODER in checkpoint.manifest.families:
            import torch

            from offdomain.models.devices import keep_freed_memory

            keep_freed_memory()
            self._cores = torch.get_num_threads()
        # While one batch is cleaned and tokenised, another can be in the encoder.
        threads = min(self._cores, 2)
        self.verdicts = Lane("verdicts", self._predict, limits.WAITING_TEXTS, TEXTS_AT_ONCE, threads)
        self.explanations = Lane("explanations", self._explain, limits.WAITING_EXPLANATIONS)

    def _predict(self, texts: list[str], check: Check) -> list[Prediction]:
        with self._working():
            return answers.predict(self._checkpoint, texts)

    def _explain(self, texts: list[str], check: Check) -> list[Explanation]:
        def before_pass() -> None:
            check()
            self._take_share()

        with self._working():
            return [answers.explain(self._checkpoint, text, before_pass) for text in texts]

    @contextmanager
    def _working(self) -> Iterator[None]:
        self._busy.add(threading.get_ident())
        try:
            self._take_share()
            yield
        finally:
            self._busy.remove(threading.get_ident())

    def _take_share(self) -> None:
        """A pass alone gets all the cores. Passes side by side waste less with a part each."""
        if self._cores > 1:
            import torch

            # torch keeps this number for each thread.
            if (share := max(self._cores // len(self._busy), 1)) != torch.get_num_threads():
                torch.set_num_threads(share)
