"""A bounded queue in front of threads that take the texts of several requests at once."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from offdomain.serving import limits

Result = TypeVar("Result")
Check = Callable[[], None]
"""Raises once nobody waits for the work any more."""


class UnavailableError(Exception):
    """The same request may succeed later."""


class Lane(Generic[Result]):
    """No text waits for a batch to fill: a batch is what arrived while the one before was worked on."""

    def __init__(
        self,
        name: str,
        work: Callable[[list[str], Check], Sequence[Result]],
        room: int,
        at_once: int = 1,
        threads: int = 1,
    ) -> None:
        self._name, self._work, self._room, self._at_once = name, work, room, at_once
        self._waiting: deque[tuple[str, asyncio.Future[Result]]] = deque()
        self._unanswered: set[asyncio.Future[Result]] = set()
        self._pool = ThreadPoolExecutor(threads, name)
        self._workers: list[asyncio.Task[None] | None] = [None] * threads

    @property
    def waiting(self) -> int:
        return sum(not answer.done() for _, answer in self._waiting)

    async def answer(self, texts: Sequence[str]) -> list[Result]:
        """Cancelling this takes the texts out of the queue."""
        self._waiting = deque(entry for entry in self._waiting if not entry[1].done())
        queued = [*(text for text, _ in self._waiting), *texts]
        if len(queued) > self._room or sum(map(len, queued)) > limits.WAITING_CHARACTERS:
            raise UnavailableError(
                f"The queue for {self._name} is full: it holds {self._room:,} texts and "
                f"{limits.WAITING_CHARACTERS:,} characters at most. Try again shortly."
            )
        answers: list[asyncio.Future[Result]] = [asyncio.Future() for _ in texts]
        self._waiting.extend(zip(texts, answers, strict=True))
        self._unanswered.update(answers)
        self._workers = [
            task if task and not task.done() else asyncio.create_task(self._work_off())
            for task in self._workers
        ]
        try:
            return await asyncio.gather(*answers)
        finally:
            self._unanswered.difference_update(answers)

    def turn_away(self) -> None:
        """Refuse all that is unanswered, which also ends the work in hand at its next check."""
        for answer in self._unanswered:
            if not answer.done():
                answer.set_exception(UnavailableError("The service is stopping."))

    async def _work_off(self) -> None:
        while self._waiting:
            taken = [self._waiting.popleft() for _ in range(min(self._at_once, len(self._waiting)))]
            if batch := {answer: text for text, answer in taken if not answer.done()}:
                await self._work_on(batch)

    async def _work_on(self, batch: dict[asyncio.Future[Result], str]) -> None:
        def check() -> None:
            if all(answer.done() for answer in batch):
                raise _UnwantedError

        try:
            results = await asyncio.wrap_future(self._pool.submit(self._work, list(batch.values()), check))
        except Exception as error:  # It is raised in each request, and the lane goes on.
            for answer in batch:
                if not answer.done():
                    answer.set_exception(error)
        else:
            for answer, result in zip(batch, results, strict=True):
                if not answer.done():
                    answer.set_result(result)


class _UnwantedError(Exception):
    pass
