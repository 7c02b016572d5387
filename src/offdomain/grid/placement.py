"""How many fits run at once, and with what."""

from collections.abc import Sequence
from dataclasses import dataclass

from offdomain.models.protocol import Precision

USABLE_MEMORY = 0.8
MAX_FITS_PER_GPU = 8


@dataclass(frozen=True)
class Gpu:
    memory: int
    bfloat16: bool


@dataclass(frozen=True)
class Node:
    cpus: int
    memory: int
    gpus: tuple[Gpu, ...]


@dataclass(frozen=True)
class Placement:
    """The same for every fit, since Ray reuses a worker only for equal resources."""

    threads: int
    gpu_share: float
    workers: int

    def __str__(self) -> str:
        device = f"{self.gpu_share:.2g} GPU" if self.gpu_share else f"{self.threads} CPU core"
        plural = "s" if self.threads > 1 and not self.gpu_share else ""
        return f"up to {self.workers} at a time, on {device}{plural} each"


def visible_gpus() -> tuple[Gpu, ...]:
    """As torch sees them: Ray would also count cards that a CPU build of torch cannot use."""
    import torch

    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return tuple(Gpu(card.total_memory, card.major >= 8) for card in cards)


def automatic_precision(gpus: Sequence[Gpu]) -> Precision:
    if not gpus:
        return "float32"
    return "bfloat16" if all(gpu.bfloat16 for gpu in gpus) else "float16"


def place(nodes: Sequence[Node], fits: int, memory_per_fit: int) -> Placement:
    """One thread per fit is fastest; cores are shared out only when fits or memory are too few to use them.

    `fits` counts the whole plan, not what is pending: the thread count changes a CPU fit's last bits, and
    a resumed study must equal an uninterrupted one.
    """

    def room(memory: int) -> int:
        return max(int(USABLE_MEMORY * memory // memory_per_fit), 1)

    if with_gpus := [node for node in nodes if node.gpus]:
        cards = [gpu for node in with_gpus for gpu in node.gpus]
        per_card = min(
            MAX_FITS_PER_GPU,
            -(-fits // len(cards)),
            *(room(gpu.memory) for gpu in cards),
            *(max(min(node.cpus, room(node.memory)) // len(node.gpus), 1) for node in with_gpus),
        )
        # Rounded down to Ray's resolution, or three thirds might not fit on one card.
        return Placement(1, 10_000 // per_card / 10_000, per_card * len(cards))
    per_node = -(-fits // len(nodes))
    threads = min(node.cpus // min(node.cpus, per_node, room(node.memory)) for node in nodes)
    return Placement(threads, 0, sum(min(node.cpus // threads, room(node.memory)) for node in nodes))
