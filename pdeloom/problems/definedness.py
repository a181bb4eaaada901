"""Looks for coefficients and data that are not numbers where they apply, such as log(x - 2)."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from pdeloom.errors import InputError
from pdeloom.problems.conditions import place_of
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.places import at, listed
from pdeloom.problems.symbols import partials, symbol

if TYPE_CHECKING:
    from pdeloom.problems.problem import Problem

_PROBES = 64


def check_definedness(problem: "Problem") -> None:
    rng = np.random.default_rng(0)
    guesses = {symbol(name): guess for name, guess in problem.unknowns.items()}
    inside = problem.bind(problem.sample(_PROBES, rng, "uniform"))
    places = [
        (f"equation {number}", equation.text, equation.residual, inside)
        for number, equation in enumerate(problem.equations, start=1)
    ]
    for condition in problem.conditions:
        there = problem.bind(*problem.sample_condition(condition, _PROBES, rng, "uniform"))
        places += [
            (place_of(condition.key), e.text, e.residual, there) for e in condition.equations
        ]
    places += [(f"[exact] {name}", "", expr, inside) for name, expr in problem.exact.items()]
    for place, text, expr, bound in places:
        with at(place, text or None):
            _check(expr, bound | guesses, problem)


def _check(expr: sympy.Expr, bound: dict[sympy.Symbol, Any], problem: "Problem") -> None:
    for part in _field_free_parts(expr):
        values = np.atleast_1d(evaluate(part, bound))
        # An overflow here and there may do no harm, as in tanh(u + exp(1000*x)).
        is_bad = np.isnan(values) | np.isinf(values).all()
        if is_bad.any():
            point = [f"{a.name} = {bound[a.symbol][is_bad.argmax()]:.4g}" for a in problem.axes]
            guessed = " with the first guesses in [unknowns]" if problem.unknowns else ""
            raise InputError(f"this is not a finite number at {listed(point)}{guessed}.")


def _field_free_parts(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    if not partials(expr):
        if not expr.is_Atom:
            yield expr
    elif not isinstance(expr, sympy.Piecewise):  # Its branches need not be defined everywhere.
        for arg in expr.args:
            yield from _field_free_parts(arg)
