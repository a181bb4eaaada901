"""An evolution problem on a grid in space: a system of ODEs with a sparse Jacobian.

The nodes of each piece crowd toward its ends as Chebyshev points do. That keeps one-sided
stencils of high order stable, and resolves the layer that forms where initial and boundary data
disagree. Conditions and interfaces decide some nodal values ("held"); the rest are integrated.
Arrays of nodal values are indexed [row, node], with rows as in `Pointwise`.
"""

from itertools import pairwise

import numpy as np
from findiff import Diff
from scipy import sparse

from pdeloom.problems import Partial, partial, partials
from pdeloom.references.finite_differences.evolution_form import EvolutionForm
from pdeloom.references.ode.pointwise import Pointwise, newton
from pdeloom.references.piecewise import inset

ORDER = 8
CROWDED_NODES = 6


class Equations:
    """What all grids share: the form's expressions as functions of `inputs` at a node."""

    def __init__(self, form: EvolutionForm) -> None:
        self.form, is_complex = form, form.problem.is_complex
        self.states = list(form.rates)
        at_edges = [end.residual for end in form.ends] + list(form.continuous.values())
        used = {p for expr in (*form.rates.values(), *at_edges) for p in partials(expr)}
        self.inputs = self.states + sorted(used - set(self.states), key=str)
        self.rates = Pointwise(list(form.rates.values()), self.inputs, is_complex)
        self.at_edges = Pointwise(at_edges, self.inputs, is_complex)
        self.initial = Pointwise(list(form.initial.values()), [], is_complex)
        self.parts = 1 + is_complex


class Lines:
    def __init__(self, equations: Equations, cells: int) -> None:
        self.equations, form = equations, equations.form
        self.form = form
        shares = np.sqrt(np.diff(form.edges) / np.diff(form.edges).sum())
        self.pieces = [
            low + (high - low) * _unit_nodes(form, max(round(cells * share), cells // 2))
            for (low, high), share in zip(pairwise(form.edges), shares, strict=True)
        ]
        gap = inset(form.space)
        interiors = zip(self.pieces, form.edges[:-1] + gap, form.edges[1:] - gap, strict=True)
        self.x = np.concatenate([np.clip(x, low, high) for x, low, high in interiors])
        self.shape = (equations.parts * len(equations.states), len(self.x))
        inputs = sparse.vstack([self._reader(each) for each in equations.inputs])
        self._inputs = self._for_parts(inputs)

        stops = np.cumsum([len(x) for x in self.pieces])
        self._edge_nodes = np.stack([np.append(0, stops[:-1]), stops - 1], axis=1).ravel()
        rows = np.arange(self._inputs.shape[0]).reshape(-1, len(self.x))
        self._edge_inputs = self._inputs[rows[:, self._edge_nodes].ravel()]
        self._choose_held()
        self._held_inputs = self._edge_inputs[:, self.held].toarray()
        self._held_values = self.initial().ravel()[self.held]
        self._inverse = None
        if equations.at_edges.slope_symbols <= {form.space.symbol}:
            self._inverse = np.linalg.inv(self._held_jacobian(form.time.low, self.initial()))

    def initial(self) -> np.ndarray:
        return self.equations.initial(self._at(self.form.time.low), np.empty((0, len(self.x))))

    def complete(self, t: float, free_values: np.ndarray) -> np.ndarray:
        """All nodal values, from those that are integrated."""
        nodal = np.zeros(self.shape[0] * self.shape[1])
        nodal[self.free] = free_values

        def with_held(values: np.ndarray) -> np.ndarray:
            nodal[self.held] = values
            return nodal

        if self._inverse is not None:
            held = -self._inverse @ self._mismatch(t, nodal)
        else:
            held = newton(
                lambda values: self._mismatch(t, with_held(values)),
                lambda values: self._held_jacobian(t, with_held(values)),
                self._held_values,
            )
            if np.isfinite(held).all():
                self._held_values = held
        return with_held(held).reshape(self.shape)

    def rates(self, t: float, free_values: np.ndarray) -> np.ndarray:
        inputs = self._inputs @ self.complete(t, free_values).ravel()
        return self.equations.rates(self._at(t), inputs.reshape(-1, len(self.x))).ravel()[self.free]

    def jacobian(self, t: float, free_values: np.ndarray) -> sparse.csc_array:
        nodal = self.complete(t, free_values).ravel()
        inputs = (self._inputs @ nodal).reshape(-1, len(self.x))
        slopes = _spread(self.equations.rates.jacobian(self._at(t), inputs))
        full = slopes[self.free] @ self._inputs
        # The held values follow the free ones, so as to keep their residuals at zero.
        edge_slopes = self._edge_slopes(t, nodal)
        response = np.linalg.solve(edge_slopes @ self._held_inputs, edge_slopes)
        following = sparse.csr_array(response) @ self._edge_inputs[:, self.free]
        return (full[:, self.free] - full[:, self.held] @ following).tocsc()

    def _at(self, t: float, nodes: np.ndarray | slice = slice(None)) -> dict:
        return {self.form.time.symbol: np.float64(t), self.form.space.symbol: self.x[nodes]}

    def _for_parts(self, matrix: sparse.sparray) -> sparse.csr_array:
        return sparse.csr_array(sparse.block_diag([matrix] * self.equations.parts))

    def _reader(self, wanted: Partial) -> sparse.sparray:
        """The matrix from the nodal values of all states to those of one input."""
        states = self.equations.states
        if wanted in states:
            state, matrix = wanted, sparse.eye_array(len(self.x))
        else:
            blocks = [_derivative(x, len(wanted.axes), self.form.wraps) for x in self.pieces]
            state, matrix = partial(wanted.field), sparse.block_diag(blocks)
        return sparse.kron(sparse.eye_array(1, len(states), k=states.index(state)), matrix, "csr")

    def _choose_held(self) -> None:
        """Lists the held values, and their residuals as signed sums of quantities at edges."""
        form, states = self.form, self.equations.states
        edge_count = len(self._edge_nodes)
        size = (len(form.ends) + len(form.continuous)) * edge_count
        # picks[q, e] is the row that reads quantity q at edge e; even edges start a piece.
        picks = np.eye(size).reshape(size // edge_count, edge_count, size)
        held: list[int] = []
        idle: list[int] = []
        sums: list[np.ndarray] = []

        def hold(state: Partial, edge: int, depth: int, residual: np.ndarray) -> None:
            node = self._edge_nodes[edge] + (-depth if edge % 2 else depth)
            held.append(states.index(state) * len(self.x) + node)
            # Where a field is held, nothing reads its velocity.
            later = [s for s in states if s.field == state.field and len(s.axes) > len(state.axes)]
            idle.extend(states.index(each) * len(self.x) + node for each in later)
            sums.append(residual)

        for pick, end in zip(picks, form.ends, strict=False):
            hold(end.state, -end.side, end.depth, pick[-end.side])
        for pick, stands_for in zip(picks[len(form.ends) :], form.continuous, strict=True):
            # The derivatives take turns: the first node on the right, the last on the left, ….
            depth, is_left = divmod(len(stands_for.axes), 2)
            for right in range(0 if form.space.periodic else 2, edge_count, 2):
                jump = pick[right] - pick[right - 1]
                hold(partial(stands_for.field), right - is_left, depth, jump)

        offsets = np.arange(self.equations.parts)[:, None] * len(states) * len(self.x)
        self.held = (offsets + np.array(held, int)).ravel()
        fixed = (offsets + np.array(held + idle, int)).ravel()
        self.free = np.setdiff1d(np.arange(self.shape[0] * self.shape[1]), fixed)
        self._sums = self._for_parts(sparse.csr_array(np.reshape(sums, (len(held), size))))

    def _edge_arguments(self, t: float, nodal: np.ndarray) -> tuple[dict, np.ndarray]:
        inputs = (self._edge_inputs @ nodal.ravel()).reshape(-1, len(self._edge_nodes))
        return self._at(t, self._edge_nodes), inputs

    def _mismatch(self, t: float, nodal: np.ndarray) -> np.ndarray:
        return self._sums @ self.equations.at_edges(*self._edge_arguments(t, nodal)).ravel()

    def _edge_slopes(self, t: float, nodal: np.ndarray) -> np.ndarray:
        """The slopes of the held values' residuals in the inputs at the edges."""
        slopes = self.equations.at_edges.jacobian(*self._edge_arguments(t, nodal))
        spread = np.einsum("ijn,nm->injm", slopes, np.eye(len(self._edge_nodes)))
        return self._sums @ spread.reshape(self._sums.shape[1], self._edge_inputs.shape[0])

    def _held_jacobian(self, t: float, nodal: np.ndarray) -> np.ndarray:
        return self._edge_slopes(t, nodal) @ self._held_inputs


def _unit_nodes(form: EvolutionForm, cells: int) -> np.ndarray:
    if form.wraps:
        return np.arange(cells) / cells
    chebyshev = -np.cos(np.linspace(0, np.pi, cells + 1))
    if form.problem.order(form.space.name) <= 2:
        return (1 + chebyshev) / 2
    # Rounding would swamp a fourth derivative in such thin cells. The map of Kosloff and
    # Tal-Ezer evens them out, but for the few at each end that stability needs.
    spread = np.arcsin(chebyshev / np.cosh(CROWDED_NODES * np.pi / cells))
    return (1 + spread / spread[-1]) / 2


def _derivative(x: np.ndarray, order: int, wraps: bool) -> sparse.csr_array:
    # On the unit interval, since findiff takes powers of the distances between nodes.
    length = x[-1] - x[0]
    unit = (x - x[0]) / length
    first = Diff(0, unit[1], periodic=True, acc=ORDER) if wraps else Diff(0, unit, acc=ORDER)
    return sparse.csr_array((first**order).matrix(x.shape)) / length**order


def _spread(slopes: np.ndarray) -> sparse.csr_array:
    """Slopes [output, input, node] as the matrix that acts on each node by itself."""
    outputs, inputs, count = slopes.shape
    output, given, node = np.nonzero(slopes)
    entries = (slopes[output, given, node], (output * count + node, given * count + node))
    return sparse.csr_array(entries, (outputs * count, inputs * count))
