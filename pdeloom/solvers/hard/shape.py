"""How a network's outputs make up the fields, before any condition acts on them.

A field is u = Σ ψₘ Nₘ over the enrichment's factors. Its gradient has the chain rule's form, with
outputs of its own: p = Σ (ψₘ Pₘ + ∇ψₘ Nₘ) + Σ ∇inputⱼ Qⱼ.
"""

import numpy as np
import sympy

from pdeloom.problems import derivative
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.hard.extra_fields import FirstOrder
from pdeloom.solvers.hard.rows import Places
from pdeloom.solvers.networks.frame import Frame


class Shape:
    """`owners` has for each output the stated field whose scale it takes.

    If the outputs `have_units`, those of a derivative are divided by lengths of the box.
    """

    def __init__(self, system: FirstOrder, built_in: BuiltIn, have_units: bool) -> None:
        self._problem, self._built_in = system.stated, built_in
        problem, enrichment, meanings = system.stated, built_in.enrichment, system.meanings
        self.fields = len(meanings)
        roots = [problem.fields.index(each.field) for each in meanings]
        slopes = [(k, each.axes[0]) for k, each in enumerate(meanings) if len(each.axes) == 1]
        halves = dict(zip(problem.axis_names, np.ptp(problem.bounds, axis=1) / 2, strict=True))
        units = [1 / np.prod([halves[name] for name in each.axes]) for each in meanings]
        own = built_in.vanishing[roots]
        # A field that is zero on a face has a slope there.
        inherited = own * np.array([axis.kind != "space" for axis in problem.axes])[:, None]
        own[len(problem.fields) :] = inherited[len(problem.fields) :]

        self.owners: list[int] = []
        self._vanishing: list[np.ndarray] = []
        self._entries: dict[tuple[int, int], sympy.Expr] = {}
        for number, factor in enumerate(enrichment.all_factors or [sympy.S.One]):
            first = len(self.owners)
            self.owners += roots
            self._vanishing += list(own * (number <= len(enrichment.factors)))
            for k, unit in enumerate(units):
                scaled = sympy.Mul(float(unit), factor, evaluate=False)
                self._entries[k, first + k] = scaled if have_units else factor
            for k, name in slopes:
                self._entries[k, first + roots[k]] = derivative(factor, problem.axis(name).symbol)
        for each in enrichment.inputs:
            for root in sorted({roots[k] for k, _ in slopes}):
                for k, name in slopes:
                    if roots[k] == root:
                        slope = derivative(each, problem.axis(name).symbol)
                        self._entries[k, len(self.owners)] = slope
                self.owners.append(root)
                self._vanishing.append(inherited[root])

    @property
    def groups(self) -> list[int]:
        """A network gives real parts and then imaginary ones, for so many outputs at a time."""
        stated = len(self._problem.fields)
        return [stated, len(self.owners) - stated]

    def frame(self, takes_inputs: bool) -> Frame:
        problem, built_in = self._problem, self._built_in
        groups = np.split(np.array(self._vanishing), self.groups[:1])
        vanishing = np.concatenate([each for each in groups for _ in range(1 + problem.is_complex)])
        inputs = len(built_in.enrichment.inputs) * takes_inputs
        return Frame(problem.bounds, built_in.periodic, vanishing, inputs)

    def at(self, places: Places, fields: int) -> tuple[Jet, Jet]:
        """The inputs, and the matrix from the outputs to so many of the fields."""
        inputs = self._built_in.enrichment.inputs
        entries = {key: value for key, value in self._entries.items() if key[0] < fields}
        found = places.values([*inputs, *entries.values()]).real
        # At its own corner, a singular term counts as zero.
        channels = found.channels.nan_to_num(0, 0, 0)
        matrix = channels.new_zeros(len(channels), fields, len(self.owners), channels.shape[-1])
        rows, columns = (list(each) for each in zip(*entries, strict=True))
        matrix[:, rows, columns] = channels[:, len(inputs) :]
        return Jet(places.basis, channels[:, : len(inputs)]), Jet(places.basis, matrix)
