"""Expressions of the fields, split into what is fixed at a point and what training changes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import sympy
import torch
from torch import Tensor

from pdeloom.problems import Partial, Problem, evaluate, partials, symbol
from pdeloom.problems.symbols import symbols_in
from pdeloom.solvers.functions import TORCH
from pdeloom.solvers.jets import Basis, Derivative, Laplacian


class Formula:
    """Evaluates `expressions` from a network's jets.

    Sources and coefficients are computed once per point set (`fixed_values`), and sums of second
    derivatives are fused into one channel, so a step costs the same few tensor operations
    however long the data's expressions and however many the axes.
    """

    def __init__(self, problem: Problem, expressions: Sequence[sympy.Expr]) -> None:
        self.problem = problem
        self.number_type = complex if problem.is_complex else float
        self._axis_numbers = {name: number for number, name in enumerate(problem.axis_names)}
        self._unknowns = [symbol(name) for name in problem.unknowns]
        self._fixed: dict[sympy.Expr, sympy.Symbol] = {}
        self._derivatives: dict[sympy.Symbol, tuple[str, Derivative]] = {}
        self._laplacians: dict[sympy.Symbol, tuple[str, Laplacian]] = {}
        self._skeletons = [self._split(expression) for expression in expressions]
        self.fixed_count = len(self._fixed)
        self.basis = Basis.holding(
            (derivative for _, derivative in self._derivatives.values()),
            (laplacian for _, laplacian in self._laplacians.values()),
        )
        channel = self.basis.channel
        self._rows = {
            name: channel[key] * len(problem.fields) + problem.fields.index(field)
            for name, (field, key) in (self._derivatives | self._laplacians).items()
        }
        self.channels = sorted({row // len(problem.fields) for row in self._rows.values()})
        """Those that are read. The basis holds more, which the product rule needs."""

    def __len__(self) -> int:
        return len(self._skeletons)

    def fixed_values(self, points: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
        """Shaped (value, point)."""
        bound = self.problem.bind(points, normals)
        values = np.empty((len(self._fixed), len(points)), self.number_type)
        for row, expression in zip(values, self._fixed, strict=True):
            row[:] = evaluate(expression, bound)
        return values

    def fixed_tensors(self, points: Tensor) -> Tensor:
        """The same by torch alone, so that it can be traced. Torch reads no tables or normals."""
        bound = {axis.symbol: points[:, number] for number, axis in enumerate(self.problem.axes)}
        zero = points.new_zeros(1, points.shape[0])
        return torch.cat([zero[:0], *(zero + evaluate(each, bound, TORCH) for each in self._fixed)])

    def __call__(self, fields: Tensor, fixed: Tensor, constants: Tensor | None = None) -> Tensor:
        """Shaped (expression, point), from the fields' jets (channel, field, point)."""
        values = {
            name: fixed[row].real if fixed.is_complex() and expression.is_real else fixed[row]
            for row, (expression, name) in enumerate(self._fixed.items())
        }
        rows = fields.flatten(0, 1).unbind()
        values |= {name: rows[row] for name, row in self._rows.items()}
        values |= dict(zip(self._unknowns, () if constants is None else constants, strict=True))
        zero = fields.new_zeros(fields.shape[2])
        return torch.stack([zero + evaluate(each, values, TORCH) for each in self._skeletons])

    def _is_fixed(self, node: sympy.Basic) -> bool:
        return not partials(node) and symbols_in(node).isdisjoint(self._unknowns)

    def _split(self, node: sympy.Basic) -> sympy.Basic:
        if isinstance(node, Partial):
            derivative = tuple(sorted(self._axis_numbers[axis] for axis in node.axes))
            self._derivatives[node] = (node.field, derivative)
            return node
        if not node.free_symbols or node in self._unknowns:
            return node
        if isinstance(node, sympy.Expr) and self._is_fixed(node):
            return self._fixed.setdefault(node, sympy.Dummy())
        if not (node.is_Add or node.is_Mul):
            return node.func(*map(self._split, node.args))
        fixed, changing = sympy.sift(node.args, self._is_fixed, binary=True)
        fused, changing = self._fuse_laplacians(changing) if node.is_Add else ([], changing)
        return node.func(self._split(node.func(*fixed)), *fused, *map(self._split, changing))

    def _fuse_laplacians(
        self, terms: Sequence[sympy.Expr]
    ) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
        """One symbol per field that has several terms weight × u_xx, and the other terms."""
        by_field: Mapping[str | None, list[sympy.Expr]] = defaultdict(list)
        for term in terms:
            by_field[_pure_second_derivative_of(term)].append(term)
        fused, others = [], []
        for field, group in by_field.items():
            if field is None or len(group) == 1:
                others += group
                continue
            pairs = [_weight_and_rest(term) for term in group]
            laplacian = sorted((self._axis_numbers[rest.axes[0]], float(w)) for w, rest in pairs)
            fused.append(sympy.Dummy())
            self._laplacians[fused[-1]] = (field, tuple(laplacian))
        return fused, others


def _weight_and_rest(term: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    return term.as_independent(*term.free_symbols, as_Add=False)


def _pure_second_derivative_of(term: sympy.Expr) -> str | None:
    weight, rest = _weight_and_rest(term)
    is_pure = isinstance(rest, Partial) and len(rest.axes) == 2 and len(set(rest.axes)) == 1
    return rest.field if is_pure and weight.is_real else None
