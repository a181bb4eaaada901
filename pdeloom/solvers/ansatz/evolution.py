"""What the first-order equations in time say about how their solution starts and grows."""

from collections.abc import Iterator

import numpy as np
import sympy

from pdeloom.problems import (
    Axis,
    Problem,
    derivative,
    evaluate,
    partial,
    partials,
    substitute_fields,
    symbol,
)
from pdeloom.problems.structure import initial_values, solve_for

_MOST_E_FOLDS = 6.0
_TEMPERING = 0.7
"""With the full weight, the error only moves to where the weight is least."""


def rates(problem: Problem) -> Iterator[tuple[str, sympy.Expr]]:
    """Each field whose equation can be written as field_t = rate, with that rate."""
    for equation in problem.equations:
        timed = [each for each in partials(equation.residual) if "t" in each.axes]
        if len(timed) == 1 and timed[0].axes == ("t",):
            rate = solve_for(equation.residual, timed[0])
            if rate is not None:
                yield timed[0].field, rate


def amplification(problem: Problem) -> sympy.Expr:
    """A weight for the equations: roughly how much an error made at a point grows by the end.

    Unweighted, least squares prefers a small error early, which leads to a wrong solution later.
    The rate of growth is the one at the start, kept near its mean, since it does not last.
    """
    if problem.time is None:
        return sympy.S.One
    time, fields = problem.time, dict.fromkeys(problem.fields, sympy.S.Zero)
    fields |= initial_values(problem)
    probes = problem.bind(problem.sample(256, np.random.default_rng(0), "lattice"))
    guesses = {symbol(name): sympy.Float(guess) for name, guess in problem.unknowns.items()}
    growth, mean = sympy.S.Zero, 0.0
    for field, rate in rates(problem):
        local = substitute_fields(derivative(rate, partial(field)), fields).xreplace(guesses)
        local = sympy.re(local, evaluate=False) if problem.is_complex else local
        values = evaluate(local, probes)
        if np.isfinite(values).all() and (size := float(np.mean(np.maximum(values, 0)))) > mean:
            growth, mean = local, size
    if not mean:
        return sympy.S.One
    most = min(1.25 * mean, _MOST_E_FOLDS / (time.high - time.low))
    growth = sympy.Max(sympy.Min(growth, most, evaluate=False), most / 5, evaluate=False)
    return sympy.exp(_TEMPERING * growth * (time.high - time.symbol), evaluate=False)


def seam_layer(problem: Problem, field: str, start: sympy.Expr, axis: Axis) -> sympy.Expr:
    """How diffusion first smooths a jump or a kink that `start` has across the periodic ends.

    This is the heat equation's similarity solution. It is zero at the start, and it holds the
    √t singularity, which no smooth network can.
    """
    rate = dict(rates(problem)).get(field, sympy.S.Zero)
    diffusivity = derivative(rate, partial(field, axis.name, axis.name))
    is_heat_like = problem.order(axis.name, field) == 2 and diffusivity.is_number
    if problem.time is None or not (is_heat_like and diffusivity.is_positive):
        return sympy.S.Zero
    time, (low, high) = problem.time, axis.ends
    start = start.xreplace({time.symbol: time.ends[0]})
    jump, kink = (
        each.xreplace({axis.symbol: high}) - each.xreplace({axis.symbol: low})
        for each in (start, derivative(start, axis.symbol))
    )
    # The floor keeps the formula finite at the start, and is far below rounding.
    elapsed = sympy.Max(time.symbol - time.ends[0], 1e-40 * (time.high - time.low))
    width, layer = 2 * sympy.sqrt(diffusivity * elapsed), sympy.S.Zero
    for side, distance in ((1, axis.symbol - low), (-1, high - axis.symbol)):
        step = (1 - sympy.erf(distance / width)) / 2
        bump = width / (2 * sympy.sqrt(sympy.pi)) * sympy.exp(-((distance / width) ** 2))
        layer += side * jump * step - kink * (bump - distance * step)
    return layer
