"""The `Problem`: one statement from which every solver, reference and metric works."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import sympy

from pdeloom.errors import InputError
from pdeloom.problems import contents
from pdeloom.problems.calculus import derivative, has_kink
from pdeloom.problems.conditions import Condition, read_conditions, refuse_normals
from pdeloom.problems.definedness import check_definedness
from pdeloom.problems.domain import read_axes, read_region
from pdeloom.problems.expressions import Equation
from pdeloom.problems.files import Files
from pdeloom.problems.forms import linear_form
from pdeloom.problems.places import at, in_source
from pdeloom.problems.posedness import check_posedness
from pdeloom.problems.readings import Readings, read_readings
from pdeloom.problems.sampling import Domain
from pdeloom.problems.statement import (
    Statement,
    normalised,
    overridden,
    parse_toml,
    read_overrides,
    texts_in,
    to_toml,
)
from pdeloom.problems.symbols import partials, symbol


class Problem(Domain):
    """Equations for some fields on a domain, with their conditions. It cannot be changed.

    The keywords are the keys and tables of a problem file, and paths are relative to the working
    directory:

        Problem(
            fields=["u"],
            equations=["-u_xx = 1"],
            domain={"x": [0, 1]},
            conditions={"boundary": "u = 0"},
        )
    """

    name: str  # for display only
    fields: tuple[str, ...]
    equations: tuple[Equation, ...]
    conditions: tuple[Condition, ...]
    exact: dict[str, sympy.Expr]
    unknowns: dict[str, float]  # the first guesses
    readings: Readings | None
    is_complex: bool
    paper: dict[str, Any]
    text: str  # with `files`, all that `from_text` needs
    files: dict[str, str]

    _is_frozen = False

    def __init__(self, *, name: str = "problem", **keys: Any) -> None:
        self._read(normalised(keys), Files(Path()), name)

    @classmethod
    def from_text(
        cls, text: str, files: Mapping[str, str] | None = None, name: str = "problem"
    ) -> "Problem":
        """The problem with this `text` and these `files`. Nothing is read from disk."""
        return build_problem(normalised(parse_toml(text)), name, {}, stored=files, text=text)

    def _read(self, statement: Statement, files: Files, name: str, text: str = "") -> None:
        scope = contents.declare_names(statement, files)
        axes = read_axes(statement, scope)
        space = [axis for axis in axes if axis.kind == "space"]
        super().__init__(axes, read_region(statement, space, scope))
        self.name = name
        self.fields = tuple(scope.fields)
        self.is_complex = scope.algebra.is_complex
        self.paper = statement.get("paper", {})
        self.readings = None
        if "data" in statement:
            with at("[data]"):
                self.readings = read_readings(statement["data"], self, scope)
        contents.check_parameters(self, scope)
        self.equations = contents.read_system(statement["equations"], self, scope)
        self.conditions = read_conditions(statement.get("conditions", {}), self, scope)
        self.exact = contents.read_exact(statement.get("exact", {}), scope)
        self.unknowns = contents.read_unknowns(statement, self.all_equations, scope)
        self.unused_parameters = tuple(name for name in scope.parameters if name not in scope.used)
        self.text = text or to_toml(statement)
        self.files = dict(files.used)
        self._statement, self._scope = statement, scope
        check_definedness(self)
        check_posedness(self)
        self._is_frozen = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_frozen:
            raise AttributeError("A Problem cannot be changed. Use with_parameters for a new one.")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem.from_text, (self.text, self.files, self.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        equations = "; ".join(dict.fromkeys(equation.text for equation in self.equations))
        return f"<Problem {self.name}: {equations}>"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content. The name, comments and layout do not count."""
        content = json.dumps([self._statement, sorted(self.files.items())])
        return hashlib.sha256(content.encode()).hexdigest()

    def with_parameters(self, /, **overrides: Any) -> "Problem":
        with in_source(self.name):
            return build_problem(self._statement, self.name, overrides, stored=self.files)

    def without_exact(self) -> "Problem":
        """The same problem with no closed form, in its attributes or in its text."""
        statement = {key: value for key, value in self._statement.items() if key != "exact"}
        twin = object.__new__(Problem)
        vars(twin).update(vars(self), exact={}, text=to_toml(statement), _statement=statement)
        vars(twin).pop("fingerprint", None)
        return twin

    def with_constants(self, values: Mapping[str, float]) -> "Problem":
        """The forward problem: no readings, and the unknowns as parameters with these values."""
        statement = {k: v for k, v in self._statement.items() if k not in ("unknowns", "data")}
        statement["parameters"] = statement.get("parameters", {}) | dict(values)
        with in_source(self.name):
            return build_problem(normalised(statement), self.name, {}, stored=self.files)

    def bind(
        self, points: np.ndarray, normals: np.ndarray | None = None
    ) -> dict[sympy.Symbol, Any]:
        """The unknown constants stand at their guesses."""
        guesses = {symbol(name): guess for name, guess in vars(self).get("unknowns", {}).items()}
        return super().bind(points, normals) | guesses

    def restated(self, **attributes: Any) -> "Problem":
        """A twin with other `fields`, `equations`, `conditions` and so on, for a solver's own use.

        Its `text` is still the original's, so it is not for saving or comparing.
        """
        twin = object.__new__(Problem)
        cached = ("open_parts", "_orders", "is_linear", "has_jumps")
        vars(twin).update({k: v for k, v in vars(self).items() if k not in cached}, **attributes)
        vars(twin).update(vars(Domain(twin.axes, twin.region)))
        return twin

    def expression(self, text: str) -> sympy.Expr:
        """An expression in the problem's own names, such as "-k*u_x"."""
        with in_source(self.name), at("the expression", text):
            expr = self._scope.read(text)
            if not isinstance(expr, sympy.Expr):
                raise InputError("one value is expected, not a list or a test.")
            refuse_normals(expr, self._scope)
        return expr

    @property
    def all_equations(self) -> list[Equation]:
        """The equations, then those of each condition."""
        return [*self.equations, *(e for condition in self.conditions for e in condition.equations)]

    @cached_property
    def _orders(self) -> dict[tuple[str, str | None], int]:
        orders: dict[tuple[str, str | None], int] = {}
        for found in set().union(*(partials(equation.residual) for equation in self.equations)):
            for axis_name in found.axes:
                for key in (axis_name, found.field), (axis_name, None):
                    orders[key] = max(orders.get(key, 0), found.axes.count(axis_name))
        return orders

    def order(self, axis_name: str, field: str | None = None) -> int:
        """The highest derivative along an axis in the equations, of one field or of any."""
        return self._orders.get((axis_name, field), 0)

    @cached_property
    def is_linear(self) -> bool:
        """Whether the equations and the conditions are all linear in the fields."""
        return all(linear_form(equation.residual) is not None for equation in self.all_equations)

    @cached_property
    def has_jumps(self) -> bool:
        """Whether a where, abs, min or max is inside a flux or in a derivative's coefficient."""
        fluxes = [flux for equation in self.equations for _, flux in equation.fluxes]
        kinked = [equation.residual for equation in self.equations if has_kink(equation.residual)]
        coefficients = (derivative(r, found) for r in kinked for found in partials(r) if found.axes)
        return any(map(has_kink, fluxes)) or any(map(has_kink, coefficients))

    def sample_condition(
        self, condition: Condition, count: int, rng: np.random.Generator, method: str = "sobol"
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points where a condition applies, and outward normals, which are zero off the boundary.

        Where it applies at a single point, or at the two ends of an ODE, each is given once.
        """
        if condition.kind == "boundary":
            return self.sample_parts(condition.parts, count, rng, method)
        points = self.sample_section(condition.fixed, count, rng, method)
        return points, np.zeros_like(points)


def build_problem(
    statement: Statement,
    name: str,
    overrides: Mapping[str, Any],
    *,
    folder: Path | None = None,
    stored: Mapping[str, str] | None = None,
    text: str = "",
) -> Problem:
    """A problem whose files are `stored` or in `folder`. Its `text` is kept if still true."""
    values = read_overrides(overrides)
    files = Files(folder, stored, typed=set(texts_in(values)))
    problem = object.__new__(Problem)
    problem._read(overridden(statement, values), files, name, "" if overrides else text)
    return problem
