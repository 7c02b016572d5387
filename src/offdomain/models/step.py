"""One training step. All its state is on the device, so the host never waits for a result."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from offdomain.models.devices import autocast
from offdomain.models.forward import forward
from offdomain.models.pretrained import Network
from offdomain.models.protocol import Settings

MAX_GRADIENT_NORM = 1.0
FIRST_LOSS_SCALE = 2.0**12
STEPS_TO_DOUBLE_SCALE = 2000


class Step:
    """Weighted cross-entropy, clipping and AdamW. A step whose gradient is not finite changes nothing."""

    def __init__(self, network: Network, settings: Settings, class_weights: NDArray[np.float64]) -> None:
        self._network, self._precision = network, settings.precision
        self._parameters = list(network.parameters())
        device = network.device
        self._class_weights = torch.tensor(class_weights, dtype=torch.float32, device=device)
        self.learning_rate = torch.zeros((), device=device)
        # Biases and normalisation weights are not decayed.
        groups = [
            {"params": [p for p in self._parameters if p.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [p for p in self._parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimizer = torch.optim.AdamW(groups, lr=self.learning_rate, fused=True)
        # Small float16 gradients round to zero unless the loss is scaled up.
        self._scale = torch.tensor(FIRST_LOSS_SCALE if self._precision == "float16" else 1.0, device=device)
        self._finite_run = torch.zeros((), device=device)
        self._totals = torch.zeros(3, dtype=torch.float64, device=device)

    def __call__(self, ids: Tensor, mask: Tensor, labels: Tensor) -> None:
        with autocast(ids.device, self._precision):
            scores = forward(self._network, ids, mask)
        # torch's own weighting divides by the batch's weights, which undoes them in a batch of one class.
        losses = functional.cross_entropy(scores, labels, self._class_weights, reduction="none")
        torch.autograd.backward(losses.mean() * self._scale)
        gradients = [parameter.grad for parameter in self._parameters if parameter.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True) / self._scale
        finite = norm.isfinite()
        # Fused AdamW reads these two for GradScaler: it divides by one as it goes, and skips on the other.
        divisor = self._scale * ((norm + 1e-6) / MAX_GRADIENT_NORM).clamp(min=1)
        vars(self._optimizer).update(grad_scale=divisor, found_inf=(~finite).float())
        for group in self._optimizer.param_groups:
            # torch raises if this is off while a CUDA graph is captured, and warns if it is on otherwise.
            group["capturable"] = ids.is_cuda and torch.cuda.is_current_stream_capturing()
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._totals += torch.stack([losses.detach().sum().where(finite, 0), finite * len(labels), ~finite])
        if self._precision == "float16":
            self._adjust_scale(finite)

    def _adjust_scale(self, finite: Tensor) -> None:
        self._finite_run.add_(1).mul_(finite)
        due = self._finite_run % STEPS_TO_DOUBLE_SCALE == 0
        self._scale.mul_(torch.where(finite, 1.0 + due, 0.5)).clamp_(min=1)

    def take_totals(self) -> tuple[float, int]:
        """The mean loss of the steps taken since the last call (NaN if none was), and the steps skipped."""
        loss, rows, skipped = self._totals.tolist()
        self._totals.zero_()
        return loss / rows if rows else float("nan"), int(skipped)
