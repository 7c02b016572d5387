"""What the driver hears about running jobs."""

import errno
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from offdomain.errors import OffdomainError
from offdomain.grid.job import Job
from offdomain.grid.placement import Placement

LESS_MEMORY = "free some memory, run fewer fits at once with --workers, or lower batch_size or max_tokens"
WORKER_DIED = f"its worker was killed. If the system ran out of memory, {LESS_MEMORY}."


@dataclass(frozen=True)
class Failure:
    explanation: str
    """The cause and the mend."""
    traceback: str


class Watcher(Protocol):
    def begin(self, jobs: Sequence[Job], placement: Placement) -> None: ...

    def advance(self, job: Job, share: float) -> None: ...

    def end(self, job: Job, failure: Failure | None) -> None: ...


def explain(error: Exception) -> str:
    # By wording, as torch, safetensors and Arrow each raise types of their own.
    message = str(error).strip().partition("\n")[0]
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in message:
        return "the disk is full. Free some space, or run `offdomain prune`."
    if isinstance(error, MemoryError) or "out of memory" in message or "allocate memory" in message:
        return f"it ran out of memory: {LESS_MEMORY}."
    if isinstance(error, OffdomainError):
        return str(error)
    return f"it crashed with {type(error).__name__}: {message}. If it does so again, leave the model out."
