"""Reads the fields, the equations, [parameters], [unknowns] and [exact]."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy

from pdeloom.errors import InputError, suggest
from pdeloom.problems.conditions import refuse_normals
from pdeloom.problems.domain import parameter_axes
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.expressions import Equation, read_equations
from pdeloom.problems.files import Files
from pdeloom.problems.places import at, listed
from pdeloom.problems.sampling import Domain
from pdeloom.problems.scope import Scope
from pdeloom.problems.statement import Statement, is_complex
from pdeloom.problems.symbols import partials, symbol, symbols_in
from pdeloom.problems.tables import Tabulated


def declare_names(statement: Statement, files: Files) -> Scope:
    """A scope with every name but the axes', whose number may depend on a parameter."""
    axes = parameter_axes(statement)
    parameters = {k: v for k, v in statement.get("parameters", {}).items() if k not in axes}
    scope = Scope(parameters, files, is_complex(statement))
    with at("fields"):
        if not statement["fields"] or not all(isinstance(f, str) for f in statement["fields"]):
            raise InputError('a list of names is expected, such as ["u"].')
        for name in statement["fields"]:
            scope.declare_field(name)
    for name in parameters:
        with at(f"[parameters] {name}"):
            scope.declare(name, "a parameter")
    for name in statement.get("unknowns", {}):
        with at(f"[unknowns] {name}"):
            scope.declare(name, "an unknown", symbol(name))
    return scope


def check_parameters(domain: Domain, scope: Scope) -> None:
    """Read every parameter, used or not, and see that each table covers the domain."""
    for name, entry in scope.parameters.items():
        if isinstance(entry, dict):
            with at(f"[parameters] {name}"):
                _check_coverage(scope.parameter(name), domain)
    for name in scope.parameters:
        if name not in scope.texts:
            scope.parameter(name)


def _check_coverage(table: Tabulated, domain: Domain) -> None:
    grid, *coordinates = table.args
    for nodes, coordinate in zip(grid.nodes, coordinates, strict=True):
        axis = domain.axis(coordinate.name)
        printed = 1e-4 * (axis.high - axis.low)  # A table's ends are rounded: 6.2832 for 2*pi.
        if nodes[0] > axis.low + printed or nodes[-1] < axis.high - printed:
            raise InputError(
                f"the table covers {axis.name} from {nodes[0]:g} to {nodes[-1]:g}, but the domain "
                f"runs from {axis.low:g} to {axis.high:g}."
            )


def read_system(texts: Sequence[Any], domain: Domain, scope: Scope) -> tuple[Equation, ...]:
    """The equations: one for each field."""
    equations: list[Equation] = []
    for number, text in enumerate(texts, start=1):
        with at(f"equation {number}", text):
            for equation in read_equations(text, scope):
                refuse_normals(equation.residual, scope)
                for found in partials(equation.residual):
                    if any(domain.axis(name).kind == "parameter" for name in found.axes):
                        raise InputError(f"{found} is a derivative along a parameter axis.")
                equations.append(equation)
    with at("equations"):
        if len(equations) != len(scope.fields):
            hint = " A list gives one equation an element; reduce it with sum or prod."
            raise InputError(
                f"each field ({listed(scope.fields)}) needs one equation, which makes "
                f"{len(scope.fields)}; this list has {len(equations)}."
                + (hint if len(equations) > len(texts) else "")
            )
        present = {found.field for each in equations for found in partials(each.residual)}
        if absent := [name for name in scope.fields if name not in present]:
            raise InputError(f"no equation holds the field {listed(absent)}.")
        if len({equation.residual for equation in equations}) < len(equations):
            raise InputError("two equations are the same.")
    return tuple(equations)


def read_unknowns(
    statement: Statement, equations: Sequence[Equation], scope: Scope
) -> dict[str, float]:
    guesses = {}
    for name, guess in statement.get("unknowns", {}).items():
        with at(f"[unknowns] {name}"):
            guesses[name] = evaluate(scope.constant(guess), {})
            if not any(symbol(name) in symbols_in(equation.residual) for equation in equations):
                raise InputError("this is in no equation or condition, so nothing can find it.")
    return guesses


def read_exact(table: Mapping[str, Any], scope: Scope) -> dict[str, sympy.Expr]:
    exact = {}
    for name, entry in table.items():
        with at(f"[exact] {name}", entry):
            if name not in scope.fields:
                raise InputError(f"'{name}' is not a field. {suggest(name, scope.fields)}")
            exact[name] = scope.read(entry)
            if not isinstance(exact[name], sympy.Expr):
                raise InputError("one value is expected. Reduce a list with sum or prod.")
            if held := sorted(map(str, partials(exact[name]))):
                raise InputError(f"a closed form cannot hold a field, and this has {listed(held)}.")
            refuse_normals(exact[name], scope)
    return {name: exact[name] for name in scope.fields if name in exact}
