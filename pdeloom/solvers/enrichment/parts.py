"""What a network is given so that it need not learn a singularity or a small scale by itself."""

from dataclasses import dataclass, field
from typing import NamedTuple

import sympy
from sympy import Expr

from pdeloom.problems import partials


class Shell(NamedTuple):
    """Distances from a sphere in these axes: even up to `inner`, then logarithmic up to `outer`."""

    axes: tuple[int, ...]
    centre: tuple[float, ...]
    inner: float
    outer: float
    radius: float = 0.0


Focus = tuple[Shell, ...]
"""A place that needs more points: one shell, or several in different axes at once."""


@dataclass(frozen=True)
class Enrichment:
    """A network N becomes base × N₀(x, inputs) + Σ factorₘ Nₘ(x, inputs) + Σ weightₖ termₖ.

    All are formulas of the axes. The fields after `terms` serve training only, and are not stored.
    """

    inputs: tuple[Expr, ...] = ()
    base: Expr = sympy.S.One
    factors: tuple[Expr, ...] = ()
    start_factors: tuple[Expr, ...] = ()
    """Factors that are zero at the start by themselves, so their outputs need no multiplier."""
    terms: dict[str, tuple[Expr, ...]] = field(default_factory=dict)
    """For each field, terms with one learned weight each."""
    foci: tuple[Focus, ...] = ()
    weight: Expr = sympy.S.One
    """Of the equations. It is small where a large residual does little harm."""
    clearance: Expr = sympy.S.One
    """Grows like the distance from singular points, and is near 1 far from them."""
    interfaces: tuple[Expr, ...] = ()
    """Functions at whose zeros some factor jumps."""
    frees_faces: bool = False
    """Whether boundary values must be fitted, since a multiplier would spoil a term's form."""
    frees_start: bool = False
    """The same for initial values."""
    is_periodic: bool = False
    """Whether its formulas are periodic along the periodic axes that they follow."""

    def __add__(self, other: "Enrichment") -> "Enrichment":
        names = dict.fromkeys([*self.terms, *other.terms])
        return Enrichment(
            self.inputs + other.inputs,
            self.base * other.base,
            self.factors + other.factors,
            self.start_factors + other.start_factors,
            {name: self.terms.get(name, ()) + other.terms.get(name, ()) for name in names},
            self.foci + other.foci,
            self.weight * other.weight,
            self.clearance * other.clearance,
            self.interfaces + other.interfaces,
            self.frees_faces or other.frees_faces,
            self.frees_start or other.frees_start,
            (self.is_periodic or not self.expressions)
            and (other.is_periodic or not other.expressions),
        )

    def tempered(self, residual: Expr, is_on_boundary: bool = False) -> Expr:
        """Toward a singular point, a residual grows the faster the higher its order.

        Times this power of the distance, each halving of that distance counts alike.
        """
        order = max(len(each.axes) for each in partials(residual))
        power = order - (sympy.S.Half if is_on_boundary else 1)
        return residual * self.clearance**power if power > 0 else residual

    @property
    def expressions(self) -> list[Expr]:
        """The inputs, all factors, and each field's terms, in that order."""
        terms = (term for each in self.terms.values() for term in each)
        return [*self.inputs, *self.all_factors, *terms]

    @property
    def all_factors(self) -> tuple[Expr, ...]:
        """One for each copy of the outputs, or none if there is nothing to multiply."""
        others = self.factors + self.start_factors
        return (self.base, *others) if others else ()
