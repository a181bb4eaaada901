"""Reads [conditions]: where each key applies, and its equations."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import sympy

from pdeloom.errors import InputError, suggest
from pdeloom.geometry import BoundaryPart
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.expressions import Builder, Equation, read_equations
from pdeloom.problems.places import at, listed
from pdeloom.problems.sampling import Domain
from pdeloom.problems.scope import Scope
from pdeloom.problems.statement import as_list
from pdeloom.problems.symbols import partials, symbols_in
from pdeloom.problems.syntax import parse_equations

_WORDS = {"ic": "initial", "bc": "boundary"}


@dataclass(frozen=True)
class Condition:
    """Equations that hold on `parts` of the boundary, or where some axes have `fixed` values."""

    key: str
    kind: Literal["initial", "boundary", "point"]
    equations: tuple[Equation, ...] = ()
    parts: tuple[BoundaryPart, ...] = ()
    fixed: dict[str, float] = field(default_factory=dict, hash=False)


def place_of(key: str) -> str:
    return f"[conditions] {key}" if key.isidentifier() else f'[conditions] "{key}"'


def read_conditions(
    table: Mapping[str, Any], domain: Domain, scope: Scope
) -> tuple[Condition, ...]:
    located: dict[str, Condition] = {}
    key_of_place: dict[object, str] = {}
    for key in table:
        if key != "boundary":
            with at(place_of(key)):
                condition = located[key] = _locate(key, domain, scope)
                names = tuple(part.name for part in condition.parts)
                earlier = key_of_place.setdefault((names, frozenset(condition.fixed.items())), key)
                if earlier != key:
                    raise InputError(
                        f'this is the same place as "{earlier}". Give one key a list of equations.'
                    )
    if "boundary" in table:
        with at(place_of("boundary")):
            located["boundary"] = _rest_of_boundary(list(located.values()), domain)
    return tuple(_with_equations(located[key], entry, scope) for key, entry in table.items())


def _locate(key: str, domain: Domain, scope: Scope) -> Condition:
    region = domain.region
    if key == "initial":
        if domain.time is None:
            raise InputError('there is no time: add an axis t, or name the place, as in "x = 0".')
        return _at_coordinates(key, {"t": domain.time.low}, domain)
    if "<" in key or ">" in key:
        raise InputError(
            "a key names a whole face. For part of one, choose in the equation: "
            '"where(x < 0.5, u, dn(u)) = 0".'
        )
    if "=" in key:
        return _at_coordinates(key, _coordinates(key, scope), domain)
    shapes = [*region.holes, *(["inside"] if region.inside else [])] if region else []
    if key not in shapes:
        if key == "periodic":
            raise InputError('this belongs in [domain], as periodic = ["x"].')
        faces = [part.name for part in domain.open_parts if part.face][:6]
        hint = suggest(_WORDS.get(key.lower(), key), ["initial", "boundary", *shapes, *faces])
        raise InputError(f"this names no part of the domain. {hint}")
    parts = tuple(part for part in domain.open_parts if part.face is None and part.name == key)
    if not parts:
        raise InputError("this matches no point: none of that shape's surface bounds the domain.")
    return Condition(key, "boundary", parts=parts)


def _coordinates(key: str, scope: Scope) -> dict[str, float]:
    coordinates: dict[str, float] = {}
    pairs = parse_equations(key) if key.count("=") <= key.count(",") + 1 else []
    if not pairs or not all(isinstance(left, ast.Name) for left, _ in pairs):
        raise InputError('write a point as "x = 0, y = 0", and give each face a key: "x = 0".')
    for left, right in pairs:
        name = ast.unparse(left)
        if name in scope.vectors:
            raise InputError(f"'{name}' is a vector. Name its axes: {listed(scope.vectors[name])}.")
        if name not in scope.axis_names:
            raise InputError(f"'{name}' is not an axis. {suggest(name, scope.axis_names)}")
        if name in coordinates:
            raise InputError(f"'{name}' is given twice. Two faces need two keys.")
        coordinates[name] = evaluate(scope.require_constant(Builder(scope).value(right)), {})
    return coordinates


def _at_coordinates(key: str, coordinates: Mapping[str, float], domain: Domain) -> Condition:
    fixed = {name: _snapped(value, name, domain) for name, value in coordinates.items()}
    name, value = next(iter(fixed.items()))
    axis = domain.axis(name)
    if len(fixed) > 1 or axis.kind == "parameter" or axis.low < value < axis.high:
        if not len(domain.sample_section(fixed, 1, np.random.default_rng(0), "uniform")):
            raise InputError("this matches no point: it lies in a hole, or outside 'inside'.")
        return Condition(key, "point", fixed=fixed)
    if axis.periodic:
        raise InputError(
            f"{name} is periodic, so its ends take no condition. "
            "To fix a free constant, name an interior point."
        )
    if axis.kind == "time":
        return Condition(key, "initial" if value == axis.low else "point", fixed=fixed)
    face = (domain.space.index(axis), int(value == axis.high))
    if not (parts := tuple(part for part in domain.open_parts if part.face == face)):
        raise InputError("this matches no point: the shapes leave nothing of that face.")
    return Condition(key, "boundary", parts=parts)


def _snapped(value: float, name: str, domain: Domain) -> float:
    """The end of the axis that a value means, or else the value."""
    axis = domain.axis(name)
    end = min(axis.low, axis.high, key=lambda candidate: abs(value - candidate))
    if abs(value - end) <= axis.slack:
        return end
    is_short = float(f"{end:.12g}") == end
    written = f"{end:.12g}" if is_short else axis.ends[end == axis.high]
    hint = f'Did you mean "{name} = {written}"?'
    if not axis.low < value < axis.high:
        raise InputError(
            f"this matches no point: {name} runs from {axis.low:.12g} to {axis.high:.12g}. {hint}"
        )
    # 3.1416 for pi would otherwise become an interior point, and leave the face to `boundary`.
    if not is_short and abs(value - end) < 1e-3 * min(abs(end), axis.high - axis.low):
        raise InputError(f"this is almost, but not quite, an end of {name}. {hint}")
    return value


def _rest_of_boundary(others: list[Condition], domain: Domain) -> Condition:
    named = {part.name for condition in others for part in condition.parts}
    if parts := tuple(part for part in domain.open_parts if part.name not in named):
        return Condition("boundary", "boundary", parts=parts)
    if domain.region is None:
        raise InputError('there is no axis of space. Name the place, as in "t = 1".')
    reason = "other keys name every part" if named else "every axis of space is periodic"
    raise InputError(f"this matches no point: {reason}. Remove it.")


def _with_equations(condition: Condition, entry: Any, scope: Scope) -> Condition:
    place = place_of(condition.key)
    equations: list[Equation] = []
    for text in as_list(entry):
        with at(place, text):
            for equation in read_equations(text, scope):
                if condition.kind != "boundary":
                    refuse_normals(equation.residual, scope)
                equations.append(equation)
    with at(place):
        if not equations:
            raise InputError("the list of equations is empty.")
        _refuse_repeats(equations)
    return replace(condition, equations=tuple(equations))


def refuse_normals(expr: sympy.Expr, scope: Scope) -> None:
    if any(map(scope.is_normal, symbols_in(expr))):
        raise InputError(
            "dn and the normal (n_x, …) exist only in a condition on a face, a hole or 'boundary'."
        )


def _refuse_repeats(equations: list[Equation]) -> None:
    """Catch u = 0 beside u = 1, and u - sin(pi*x) = 0 where a vector x was not reduced."""
    seen: dict[sympy.Expr, Equation] = {}
    for equation in equations:
        held = sympy.Add(*filter(partials, sympy.Add.make_args(equation.residual)))
        if (earlier := seen.setdefault(held, equation)) is not equation:
            is_one_text = earlier.text == equation.text
            hint = " If that is a list, reduce it with sum or prod." if is_one_text else ""
            raise InputError(f'{held} is set twice, the second time by "{equation.text}".{hint}')
