"""A problem as a system of first order in space, with derivatives as fields of their own."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import sympy

from pdeloom.problems import (
    Condition,
    Equation,
    Partial,
    Problem,
    partial,
    partials,
    substitute_fields,
)


class FirstOrder:
    """`problem` is the twin of the `stated` one. Each of its fields stands for one of `meanings`.

    The stated fields come first, and then the extra ones, lowest order first.
    """

    def __init__(self, stated: Problem) -> None:
        self.stated, self._space = stated, {axis.name for axis in stated.space}
        on_boundary = [e for each in stated.conditions if each.parts for e in each.equations]
        needed = [(each.field, self._across(each)[:-1]) for each in _held(stated.equations)]
        needed += [(each.field, self._across(each)) for each in _held(on_boundary)]
        extra = {partial(field, *axes[: n + 1]) for field, axes in needed for n in range(len(axes))}
        self.meanings = [
            *map(partial, stated.fields),
            *sorted(extra, key=lambda d: (len(d.axes), stated.fields.index(d.field), d.axes)),
        ]
        links = [
            Equation(
                partial(_name(each)) - partial(_name(parent_of(each)), each.axes[-1]),
                f"{_name(each)} = {each}",
            )
            for each in self.meanings
            if each.axes
        ]
        self.problem = stated.restated(
            fields=tuple(map(_name, self.meanings)),
            equations=(*map(self._lowered, stated.equations), *links),
            conditions=tuple(map(self.condition, stated.conditions)),
        )

    def condition(self, stated: Condition) -> Condition:
        """On the boundary, a derivative across space becomes the value of an extra field."""
        if not stated.parts:
            return stated
        return replace(stated, equations=tuple(self._rewritten(e, 0) for e in stated.equations))

    def lifts(self, stated: dict[str, sympy.Expr]) -> dict[str, sympy.Expr]:
        """The extra fields' lifts are the derivatives of the stated fields'."""
        return {_name(each): substitute_fields(each, stated) for each in self.meanings}

    def tempered(self, clearance: sympy.Expr) -> Problem:
        """The twin, with each equation weighted near singular points by its stated order."""
        orders = [max(len(self._across(d)) for d in _held([e])) for e in self.stated.equations]
        powers = [max(order - 1, 0) for order in orders]
        # With no weight on p = ∇u a flow stops at a sharp edge, and with a full one it slips by.
        powers += [len(each.axes) - sympy.S.Half for each in self.meanings if each.axes]
        pairs = zip(self.problem.equations, powers, strict=True)
        equations = (replace(e, residual=e.residual * clearance**power) for e, power in pairs)
        return self.problem.restated(equations=tuple(equations))

    def _lowered(self, equation: Equation) -> Equation:
        orders = [len(self._across(each)) for each in partials(equation.residual)]
        # One of first order stays, so that a constraint such as div u = 0 acts on u itself.
        return self._rewritten(equation, 1) if max(orders) > 1 else replace(equation, fluxes=())

    def _rewritten(self, equation: Equation, most_left: int) -> Equation:
        """The highest derivatives keep `most_left` of their orders, and all others none."""
        held = partials(equation.residual)
        highest = max(len(self._across(each)) for each in held) - most_left
        replacements: Mapping[Partial, Partial] = {
            each: self._through_extra_field(each, highest) for each in held
        }
        return Equation(equation.residual.xreplace(replacements), equation.text)

    def _through_extra_field(self, derivative: Partial, highest: int) -> Partial:
        across = self._across(derivative)
        count = min(len(across), highest)
        if partial(derivative.field, *across[:count]) not in self.meanings:
            count -= 1
        others = [name for name in derivative.axes if name not in self._space]
        return partial(_name(partial(derivative.field, *across[:count])), *across[count:], *others)

    def _across(self, derivative: Partial) -> tuple[str, ...]:
        return tuple(name for name in derivative.axes if name in self._space)


def parent_of(derivative: Partial) -> Partial:
    return partial(derivative.field, *derivative.axes[:-1])


def _name(meaning: Partial) -> str:
    """No stated field can have such a name."""
    return f"{meaning.field}[{','.join(meaning.axes)}]" if meaning.axes else meaning.field


def _held(equations: Iterable[Equation]) -> set[Partial]:
    return set().union(*(partials(each.residual) for each in equations))
