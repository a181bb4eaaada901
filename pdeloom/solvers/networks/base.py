"""What training needs from a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from pdeloom.solvers.jets import Basis
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.layers import Dense, Tape


@dataclass(frozen=True)
class Architecture:
    """Hidden layers are `depth` × `width`. A router is always tanh."""

    width: int
    depth: int
    rank: int = 1
    experts: int = 1
    router_width: int = 0
    router_depth: int = 0
    activation: str = "tanh"
    counts_axes: bool = False
    """Whether a shared MLP reads its axis as 0, 1, 2, …, and not as a number in [−1, 1]."""
    cells: Sequence[int] = ()
    """Along each axis, how many subdomains there are, each with a network of its own."""
    blur: Sequence[float] = ()
    """Along each axis, the share of a cell over which its window falls."""

    def __post_init__(self) -> None:
        for name in ("cells", "blur"):  # JSON gives them back as lists.
            object.__setattr__(self, name, tuple(getattr(self, name)))


class Network(nn.Module, ABC):
    """Maps points to the jets of its outputs. Gauss-Newton needs its weights in `Dense` layers."""

    takes_inputs = False
    """Whether `forward` takes, after the tape, the jets of the frame's extra inputs."""

    def __init__(self, frame: Frame, architecture: Architecture) -> None:
        super().__init__()
        self.frame = frame
        self.architecture = architecture

    @abstractmethod
    def forward(self, basis: Basis, points: Tensor, tape: Tape | None = None) -> Tensor:
        """Jets shaped (channel, output, point), at points shaped (point, axis)."""

    @abstractmethod
    def randomise(self, generator: torch.Generator, detail: float = 1) -> None:
        """Draw starting weights, with first layers `detail` times steeper than usual."""

    @torch.no_grad()
    def randomise_as_published(self, generator: torch.Generator) -> None:
        """Xavier's uniform weights, and zero biases."""
        for layer in self.modules():
            if isinstance(layer, Dense):
                bound = (6 / sum(layer.weight.shape[1:])) ** 0.5
                layer.weight.uniform_(-bound, bound, generator=generator)
                layer.bias.zero_()

    @abstractmethod
    def inherit(self, smaller: Self) -> None:
        """Take over the function that a smaller network has learned."""

    @abstractmethod
    def footprint(self, basis: Basis) -> int:
        """How many numbers the widest layer holds per point."""
