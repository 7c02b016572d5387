"""The device, its precision, and batches moved onto it without waiting for it."""

import ctypes
import platform
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from numpy.typing import NDArray
from torch import Tensor

from offdomain.models.protocol import Precision

# M_TRIM_THRESHOLD, M_TOP_PAD (which does the same for other threads' heaps) and M_MMAP_THRESHOLD.
_MALLOC_OPTIONS = {-1: 2**31 - 1, -2: 2**26, -3: 2**25}


def visible_device() -> torch.device:
    # An Accelerator would fix one precision for the life of the process; PartialState holds only the device.
    device: torch.device = PartialState(cpu=not torch.cuda.is_available()).device
    return device if device.type == "cuda" else torch.device("cpu")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's tensors back to the system, to be faulted in again by the next."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    """Run matrix products in `precision`. Parameters stay float32."""
    half = None if precision == "float32" else getattr(torch, precision)
    # A CUDA graph cannot replay casts that were cached, and each weight is used once a pass anyway.
    return torch.autocast(device.type, half, enabled=half is not None, cache_enabled=False)


def send(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def pad(
    texts: Sequence[NDArray[np.int32]], pad_id: int, device: torch.device, width: int | None = None
) -> tuple[Tensor, Tensor]:
    """Token ids padded on the right to `width` or to the longest text, and the mask of real tokens."""
    lengths = np.array([len(text) for text in texts])
    mask = np.arange(width or lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int64)
    ids[mask] = np.concatenate(texts)
    return send(ids, device), send(mask, device)
