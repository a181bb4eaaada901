"""The symbols that a problem's expressions are made of."""

import functools
from collections.abc import Mapping
from typing import Any

import sympy


def symbol(name: str) -> sympy.Symbol:
    """The real symbol of an axis, an unknown constant or a component of the normal."""
    return sympy.Symbol(name, real=True)


def normal(axis_name: str) -> sympy.Symbol:
    """The symbol of the outward normal's component along an axis."""
    return symbol(f"n_{axis_name}")


class Partial(sympy.Symbol):
    """A field, or one of its derivatives, as a plain symbol. Make one with `partial`."""

    __slots__ = ("axes", "field")
    field: str
    axes: tuple[str, ...]

    def __new__(cls, field: str, axes: tuple[str, ...]) -> "Partial":
        self = sympy.Symbol.__xnew__(cls, f"{field}_{''.join(axes)}" if axes else field)
        self.field = field
        self.axes = axes
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.field, self.axes), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.field, self.axes)


def partial(field: str, *axis_names: str) -> Partial:
    """The derivative of a field along these axes, in any order; with none, its value."""
    return Partial(field, tuple(sorted(axis_names)))


def partials(expr: sympy.Basic) -> set[Partial]:
    """The fields and derivatives that an expression holds."""
    return {found for found in symbols_in(expr) if isinstance(found, Partial)}


@functools.lru_cache(maxsize=1 << 16)
def symbols_in(expr: sympy.Basic) -> frozenset[sympy.Symbol]:
    """`free_symbols`, which SymPy finds anew at each call and in each copy of a shared part."""
    if expr.is_Symbol:
        return frozenset([expr])
    return frozenset().union(*map(symbols_in, expr.args))


def renamed(expr: sympy.Basic, aliases: Mapping[sympy.Symbol, sympy.Symbol]) -> sympy.Basic:
    """A smooth expression in other symbols, and otherwise untouched.

    Under one alias, the like terms of a thousand axes are one term, whose algebra is done once.
    """
    if symbols_in(expr).isdisjoint(aliases):
        return expr
    if expr.is_Symbol:
        return aliases[expr]
    return expr.func(*(renamed(arg, aliases) for arg in expr.args), evaluate=False)
