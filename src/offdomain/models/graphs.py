"""Replaying the training step as one CUDA graph, in place of a thousand kernel launches. Opt-in."""

import os
from collections.abc import Callable

import torch
from torch import Tensor

SWITCH = "OFFDOMAIN_CUDA_GRAPHS"
WARM_UP_STEPS = 3


def graphs_wanted(device: torch.device) -> bool:
    return device.type == "cuda" and os.environ.get(SWITCH) == "1"


class Replayed:
    """Runs `step` once per call. Batches of the first one's shape are replayed; others run as usual."""

    def __init__(self, step: Callable[..., None]) -> None:
        self._step = step
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: list[Tensor] = []
        self._warmed = 0

    def __call__(self, *batch: Tensor) -> None:
        self._inputs = self._inputs or [torch.empty_like(part) for part in batch]
        if batch[0].shape != self._inputs[0].shape:
            self._step(*batch)
            return
        for fixed, part in zip(self._inputs, batch, strict=True):
            fixed.copy_(part)
        if self._warmed < WARM_UP_STEPS:
            self._warm_up()
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            # Capturing records the step without running it.
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._step(*self._inputs)
        self._graph.replay()

    def _warm_up(self) -> None:
        """A real step on the capture's stream, which makes the optimiser's state and cuBLAS's workspace."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._step(*self._inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        self._warmed += 1
