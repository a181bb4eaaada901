"""The published stand-in for the distance to an airfoil: a small network on polar coordinates."""

import itertools
import time

import numpy as np
import torch
from torch import Tensor, nn

from pdeloom.geometry import Airfoil, BoundaryPart
from pdeloom.problems import Problem
from pdeloom.solvers import jets
from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.jets import Basis

_HIDDEN = (30, 30, 30)
_NEAR_POINTS, _FAR_POINTS = 5 * 1024, 1024
_LEARNING_RATE = 1e-3


class FittedDistance(nn.Module):
    """Its weights are buffers, since training leaves them alone. A bias is a last column."""

    def __init__(self, problem: Problem, part: BoundaryPart) -> None:
        super().__init__()
        assert problem.region is not None
        self._region, self._part = problem.region, part
        shapes = self._region.holes.get(part.name) or [self._region.inside]
        self._airfoils = [each for each in shapes if isinstance(each, Airfoil)]
        self._chord = max(float(each.widths.max()) for each in self._airfoils)
        sides = [each.curves() for each in self._airfoils]
        poles = [upper.at([0.25, 0.75]) + lower.at([0.75, 0.25]) for upper, lower, *_ in sides]
        self._poles = torch.from_numpy(np.concatenate(poles) / 2)
        widths = [3 * len(self._poles), *_HIDDEN, 1]
        for number, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
            weights = torch.zeros(outputs, inputs + 1, dtype=torch.float64)
            self.register_buffer(f"layer{number}", weights)

    def forward(self, place: Jet) -> Jet:
        layers = [each.to("cpu", torch.float64) for each in self.buffers()]
        channels = _perceptron(place.basis, layers, self._polar(place).channels)
        return Jet(place.basis, channels) * self._chord

    def fit(self, generator: torch.Generator, steps: int, seconds: float) -> None:
        """By Adam, on the mean absolute error."""
        deadline, rng = time.perf_counter() + seconds, np.random.default_rng(0)
        corners = np.hstack([each.bounds for each in self._airfoils])
        near = rng.uniform(corners.min(1), corners.max(1), (8 * _NEAR_POINTS, 2))
        near = near[self._region.contains(near)][:_NEAR_POINTS]
        points = np.concatenate([near, self._region.sample(_FAR_POINTS, rng)])
        inputs = self._polar(Jet(Basis(), torch.from_numpy(points.T[None]))).channels.float()
        truth = torch.from_numpy(self._part.distance(points) / self._chord).float()
        layers = [each.float() for each in self.buffers()]
        for layer in layers:
            bound = (6 / (sum(layer.shape) - 1)) ** 0.5
            layer[:, :-1].uniform_(-bound, bound, generator=generator)
            layer.requires_grad_(True)
        optimizer = torch.optim.Adam(layers, _LEARNING_RATE)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimizer, factor=0.75, patience=100, min_lr=1e-5
        )
        for _ in range(steps):
            if time.perf_counter() > deadline:
                break
            optimizer.zero_grad()
            loss = (_perceptron(Basis(), layers, inputs)[0] - truth).abs().mean()
            loss.backward()
            optimizer.step()
            plateau.step(loss.item())
        for buffer, layer in zip(self.buffers(), layers, strict=True):
            buffer.copy_(layer.detach())

    def _polar(self, place: Jet) -> Jet:
        """About each pole the radius, and the angle by its cosine and sine, which do not jump."""
        features = []
        for pole in self._poles:
            offset = (place - pole[:, None]) / self._chord
            radius = (offset * offset).sum() ** 0.5
            features += [radius, offset[0] / radius, offset[1] / radius]
        return Jet.stack(features)


def _perceptron(basis: Basis, layers: list[Tensor], channels: Tensor) -> Tensor:
    is_value = channels.new_tensor([1] + [0] * (len(basis) - 1))[:, None, None]
    for number, layer in enumerate(layers):
        channels = jets.tanh(basis, channels) if number else channels
        channels = layer[:, :-1] @ channels + is_value * layer[:, -1:]
    return channels[:, 0]
