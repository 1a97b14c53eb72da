"""Muon (Jordan et al. 2024) for convolution kernels.

PyTorch's own takes only matrices and always computes in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is made nearly orthogonal, so that every direction learns alike."""

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0, "weight_decay": weight_decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in (kernel for kernel in group["params"] if kernel.grad is not None):
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - group["momentum"])
                update = _orthogonalise(kernel.grad.lerp(velocity, group["momentum"]).flatten(1))
                # This scale matches AdamW's updates, so one learning rate serves both.
                scale = 0.2 * max(update.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * scale)


def _orthogonalise(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = NEWTON_SCHULZ
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (torch.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, cubic * gram + quintic * gram @ gram, matrix, beta=linear)
    return matrix
