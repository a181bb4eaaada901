"""Formulas in the complex coordinate z = x + iy of a problem with two axes of space."""

import sympy
from sympy import Expr

from pdeloom.problems import Problem


def number(value: complex) -> Expr:
    return sympy.Float(value.real) + sympy.I * sympy.Float(value.imag)


def measured_from(problem: Problem, origin: complex) -> Expr:
    x, y = problem.space
    return plus(x.symbol - origin.real, times(sympy.I, y.symbol - origin.imag))


# Left to itself, SymPy would multiply these out, slowly and across their branch cuts.
def plus(*terms: Expr | float) -> Expr:
    return sympy.Add(*terms, evaluate=False)


def times(*factors: Expr | float) -> Expr:
    return sympy.Mul(*factors, evaluate=False)


def power(base: Expr, exponent: float) -> Expr:
    whole = round(exponent)
    return sympy.Pow(base, whole if whole == exponent else exponent, evaluate=False)


def log(z: Expr) -> Expr:
    return sympy.log(z, evaluate=False)


def conjugate(z: Expr) -> Expr:
    return sympy.conjugate(z, evaluate=False)


def parts(*values: Expr) -> tuple[Expr, ...]:
    """The real and imaginary part of each."""
    return tuple(part(value, evaluate=False) for value in values for part in (sympy.re, sympy.im))


def clearance(problem: Problem, place: complex, reach: float) -> Expr:
    x, y = problem.space
    radius = sympy.sqrt((x.symbol - place.real) ** 2 + (y.symbol - place.imag) ** 2)
    return radius / (radius + reach)


def space_axes(problem: Problem) -> tuple[int, ...]:
    return tuple(problem.axes.index(axis) for axis in problem.space)


def is_planar_and_steady(problem: Problem) -> bool:
    """Whether a term's weight can be a constant, there being no time or parameter to follow."""
    return len(problem.space) == len(problem.axes) == 2
