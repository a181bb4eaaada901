"""Enter your own network and your own optimizer in a comparison.

python examples/own_network.py
"""

import torch
from torch import nn

import pdeloom


class FourierNetwork(nn.Module):
    """An MLP on random Fourier features, from (N, inputs) in [−1, 1] to (N, outputs)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", 3 * torch.randn(inputs, 16))
        self.layers = nn.Sequential(nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, outputs))

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        phases = points @ self.frequencies
        return self.layers(torch.cat([phases.sin(), phases.cos()], 1))


fourier = pdeloom.OwnMethod("fourier", module=FourierNetwork)
nadam = pdeloom.OwnMethod(
    "3d-nadam", optimizer=lambda parameters: torch.optim.NAdam(parameters, lr=2e-3), base="3d"
)

# Far fewer steps and points than the paper's, so that this ends soon.
comparison = pdeloom.compare(
    ["poisson-1d"],
    methods=["3d", fourier, nadam],
    recipe="paper",
    adam_steps=100,
    lbfgs_steps=100,
    points=256,
)
print(comparison)
