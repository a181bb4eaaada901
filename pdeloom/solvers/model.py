"""A network together with what turns its outputs into a problem's fields."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Self

import numpy as np
import sympy
import torch
from torch import Tensor, nn

from pdeloom.problems import Problem, partials, substitute_fields
from pdeloom.solvers import jets
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.expression_jets import expression_jets
from pdeloom.solvers.formula import Formula
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.networks.base import Network
from pdeloom.solvers.networks.constants import Constants
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.layers import Dense, Tape

# Numbers in one layer's jet: what stays in a CPU's cache, or keeps a GPU busy.
_CPU_CHUNK, _GPU_CHUNK = 2**19, 2**25


class Model(nn.Module):
    """field = lift + scale × enriched network. A complex field takes two real parts."""

    scales: Tensor

    def __init__(self, problem: Problem, built_in: BuiltIn, network: Network) -> None:
        super().__init__()
        self.problem, self.built_in, self.network = problem, built_in, network
        self.register_buffer("scales", torch.ones(len(problem.fields), dtype=torch.float64))
        self._parts = 2 if problem.is_complex else 1
        terms = built_in.enrichment.terms.values()
        self._terms = [Dense(1, len(each), self._parts) for each in terms]
        for number, layer in enumerate(self._terms):
            self.add_module(f"terms{number}", layer)
        self.constants = Constants(problem.unknowns.values()) if problem.unknowns else None

    @property
    def fits_constants(self) -> bool:
        return self.constants is not None and self.constants.layer.bias.requires_grad

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def around(self, network: Network) -> Self:
        """The same ansatz around another network with the same frame."""
        twin = type(self)(self.problem, self.built_in, network)
        if twin.constants:
            twin.constants.requires_grad_(self.fits_constants)
        return twin

    def copy_of_weights(self) -> dict[str, Tensor]:
        return {name: each.clone() for name, each in self.state_dict().items()}

    def inherit(self, smaller: Self) -> None:
        """Take over the function that a model with a smaller network has learned."""
        self.network.inherit(smaller.network)
        others = ("network.",) if self.fits_constants else ("network.", "constants.")
        own = {k: v for k, v in smaller.state_dict().items() if not k.startswith(others)}
        self.load_state_dict(own, strict=False)

    def fixed_values(
        self, formula: Formula, points: np.ndarray, normals: np.ndarray | None = None
    ) -> Tensor:
        """All that `forward` needs at these points and training does not change, (value, point)."""
        values = self.tensor(formula.fixed_values(points, normals))
        return torch.cat([values, self.known_values(formula, self.tensor(points))])

    def known_values(self, formula: Formula, points: Tensor) -> Tensor:
        """The model's own share of those. Export traces this and `forward`, so neither may use
        NumPy, a tensor's values or `len(points)`."""
        if not (expressions := self.built_in.enrichment.expressions):
            return points.T[:0]
        axes = [axis.symbol for axis in self.problem.axes]
        known = expression_jets(expressions, axes, formula.basis, points)
        # At its own corner, a singular term counts as zero.
        return known.flatten(0, 1).nan_to_num(0, 0, 0)

    def forward(
        self, formula: Formula, points: Tensor, fixed: Tensor, tape: Tape | None = None
    ) -> Tensor:
        """The formula's expressions, shaped (expression, point)."""
        fixed, known = fixed[: formula.fixed_count], fixed[formula.fixed_count :].real
        outputs = self.outputs(formula.basis, points, known, tape)
        return self.from_outputs(formula, outputs, fixed, tape)

    def outputs(self, basis: Basis, points: Tensor, known: Tensor, tape: Tape | None) -> Tensor:
        """The enriched network's jets, (channel, output, point), given the enrichment's own."""
        if not len(known):
            return self.network(basis, points, tape)
        enrichment = self.built_in.enrichment
        counts = [len(enrichment.inputs), len(enrichment.all_factors)]
        counts += map(len, enrichment.terms.values())
        inputs, factors, *terms = known.unflatten(0, (len(basis), -1)).split(counts, 1)
        outputs = self.network(basis, points, tape, *[inputs] * bool(enrichment.inputs))
        if enrichment.all_factors:
            copies = outputs.unflatten(1, (factors.shape[1], -1))
            outputs = jets.multiply(basis, factors[:, :, None], copies).sum(1)
        if terms:
            pairs = zip(self._terms, terms, strict=True)
            sums = [layer(each[:, None, None], tape)[:, 0, 0] for layer, each in pairs]
            outputs = outputs + torch.stack(sums, 2).flatten(1, 2)
        return outputs

    def from_outputs(
        self, formula: Formula, outputs: Tensor, fixed: Tensor, tape: Tape | None = None
    ) -> Tensor:
        """The same, from the network's jets."""
        if self.problem.is_complex:
            outputs = torch.complex(*outputs.chunk(2, 1))
        constants = self.constants(outputs.shape[-1], tape) if self.constants else None
        return formula(outputs * self.scales[:, None], fixed, constants)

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
            fixed = self.fixed_values(formula, chunk, outward)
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
    """The outputs are the fields' parts, and the same again for each factor of the enrichment."""
    own, enrichment = built_in.vanishing, built_in.enrichment
    own = np.concatenate([own] * (2 if problem.is_complex else 1))
    copies = [own] * (1 + len(enrichment.factors)) + [0 * own] * len(enrichment.start_factors)
    return Frame(problem.bounds, built_in.periodic, np.concatenate(copies), len(enrichment.inputs))
