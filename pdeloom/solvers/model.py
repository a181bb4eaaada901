"""A network together with what turns its outputs into a problem's fields."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import sympy
import torch
from torch import Tensor, nn

from pdeloom.problems import Problem, partials, substitute_fields
from pdeloom.solvers.built_in import BuiltIn
from pdeloom.solvers.formula import Formula
from pdeloom.solvers.networks.base import Network
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.layers import Tape

# Numbers in one layer's jet: what stays in a CPU's cache, or keeps a GPU busy.
_CPU_CHUNK, _GPU_CHUNK = 2**19, 2**25


class Model(nn.Module):
    """field = lift + scale × network. A complex field takes two of the network's outputs."""

    scales: Tensor

    def __init__(self, problem: Problem, built_in: BuiltIn, network: Network) -> None:
        super().__init__()
        self.problem, self.built_in, self.network = problem, built_in, network
        self.register_buffer("scales", torch.ones(len(problem.fields), dtype=torch.float64))

    def forward(
        self, formula: Formula, points: Tensor, fixed: Tensor, tape: Tape | None = None
    ) -> Tensor:
        """The formula's expressions, shaped (expression, point)."""
        return self.from_outputs(formula, self.network(formula.basis, points, tape), fixed)

    def from_outputs(self, formula: Formula, outputs: Tensor, fixed: Tensor) -> Tensor:
        """The same, from the network's jets."""
        if self.problem.is_complex:
            outputs = torch.complex(*outputs.chunk(2, 1))
        return formula(outputs * self.scales[:, None], fixed)

    @torch.no_grad()
    def evaluate(
        self, formula: Formula, points: np.ndarray, normals: np.ndarray | None = None
    ) -> np.ndarray:
        """The same from NumPy to NumPy, in bounded memory."""
        values = np.empty((len(formula), len(points)), formula.number_type)
        size = self.chunk_size(formula)
        for start in range(0, len(points), size):
            chunk = points[start : start + size]
            outward = None if normals is None else normals[start : start + size]
            fixed = self.tensor(formula.fixed_values(chunk, outward))
            values[:, start : start + size] = self(formula, self.tensor(chunk), fixed).cpu().numpy()
        return values

    @contextmanager
    def scaled(self, scales: Tensor) -> Iterator[None]:
        """Inside this block, the network's outputs have these scales."""
        scales, self.scales = self.scales, scales
        try:
            yield
        finally:
            self.scales = scales

    def silenced(self) -> AbstractContextManager[None]:
        """Inside this block, the fields are their lifts alone."""
        return self.scaled(torch.zeros_like(self.scales))

    def tensor(self, values: np.ndarray) -> Tensor:
        """On the model's device and, unless they are whole numbers, in its precision."""
        precision = self.scales.dtype
        dtype = {"f": precision, "c": precision.to_complex()}.get(values.dtype.kind)
        return torch.as_tensor(values, dtype=dtype, device=self.scales.device)

    def chunk_size(self, formula: Formula) -> int:
        budget = _CPU_CHUNK if self.scales.device.type == "cpu" else _GPU_CHUNK
        return max(16, budget // self.network.footprint(formula.basis))


def lifted(
    problem: Problem, lifts: dict[str, sympy.Expr], expressions: Sequence[sympy.Expr]
) -> Formula:
    """Expressions of the fields, as a formula in what the network adds to the lifts."""
    held = set().union(*map(partials, expressions))
    shifts = {each: each + substitute_fields(each, lifts) for each in held}
    return Formula(problem, [expression.xreplace(shifts) for expression in expressions])


def frame_for(problem: Problem, built_in: BuiltIn) -> Frame:
    vanishing = np.concatenate([built_in.vanishing] * (2 if problem.is_complex else 1))
    return Frame(problem.bounds, built_in.periodic, vanishing)
