"""Tasks, and what the driver hears of them as they run."""

import errno
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from offdomain.errors import OffdomainError, UnfinishedError
from offdomain.files import write_text
from offdomain.grid.placement import Placement
from offdomain.grid.store import Store
from offdomain.models.protocol import Progress

LESS_MEMORY = "free some memory, run fewer fits at once with --workers, or lower batch_size or max_tokens"
WORKER_DIED = f"its worker was killed. If the system ran out of memory, {LESS_MEMORY}."


@dataclass(frozen=True)
class Failure:
    explanation: str
    """The cause and the mend."""
    traceback: str


class Task(Protocol):
    """What a worker runs. It reads from the store and writes to it, and returns nothing."""

    @property
    def key(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def effort(self) -> int:
        """A rough count of operations, for the time left."""

    def run(self, store: Store, threads: int, progress: Progress) -> None: ...

    def result(self, store: Store) -> str:
        """A few words for the display, once it has run."""


class Watcher(Protocol):
    def begin(self, tasks: Sequence[Task], placement: Placement) -> None: ...

    def advance(self, task: Task, share: float) -> None: ...

    def end(self, task: Task, failure: Failure | None) -> None: ...


def explain(error: Exception) -> str:
    # By wording, as torch, safetensors and Arrow each raise types of their own.
    message = str(error).strip().partition("\n")[0]
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in message:
        return "the disk is full. Free some space, or run `offdomain prune`."
    if isinstance(error, MemoryError) or "out of memory" in message or "allocate memory" in message:
        return f"it ran out of memory: {LESS_MEMORY}."
    if isinstance(error, OffdomainError):
        return str(error)
    return (
        f"it crashed with {type(error).__name__}: {message}. If it recurs, check that model or leave it out."
    )


def unfinished(
    what: str, failed: Mapping[str, Failure | None], store: Store, notes: Sequence[str] = ()
) -> UnfinishedError:
    """The error that names each failed task. Their tracebacks go to files."""
    lines = [f"{what} are not finished:"]
    for name, failure in failed.items():
        lines.append(f"  {name}: {failure.explanation if failure else 'it did not run.'}")
        # On a full disk the explanation has to do.
        with suppress(OSError):
            if failure:
                write_text(
                    store.failures / (re.sub(r"[^\w+]+", "-", name)[-180:] + ".txt"), failure.traceback
                )
    lines += [
        *notes,
        f"The rest are kept, and the same command tries these again. Tracebacks: {store.failures}",
    ]
    return UnfinishedError("\n".join(lines))
