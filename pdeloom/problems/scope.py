"""What each name in a problem means: a field, a derivative, an axis, a constant or a parameter."""

import re
from collections.abc import Mapping, Sequence
from operator import ne
from typing import Any

import sympy

from pdeloom.errors import InputError, suggest
from pdeloom.problems.algebra import Algebra, Value, elements, number
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.expressions import FUNCTIONS, Builder, Flux
from pdeloom.problems.files import Files
from pdeloom.problems.limits import MAX_ORDER
from pdeloom.problems.places import at, check_keys, listed
from pdeloom.problems.symbols import normal, partial, symbol, symbols_in
from pdeloom.problems.syntax import NAME, RESERVED, parse_expression
from pdeloom.problems.tables import tabulated

_HINTS = {
    "e": "Write exp(1) for Euler's number.",
    "i": "Write 1j for the imaginary unit.",
    "I": "Write 1j for the imaginary unit.",
    "j": "Write 1j for the imaginary unit.",
    "t": "Add it to [domain] to make the problem depend on time.",
}


class Scope:
    """The names of one problem. A parameter is read at its first use, so any order will do."""

    def __init__(self, parameters: Mapping[str, Any], files: Files, is_complex: bool) -> None:
        self.parameters = parameters
        self.files = files
        self.algebra = Algebra(is_complex)
        self.fields: list[str] = []
        self.axis_names: dict[str, None] = {}  # an ordered set
        self.space: list[str] = []
        self.vectors: dict[str, tuple[str, ...]] = {}
        self.used: set[str] = set()
        self.texts: set[str] = set()  # the parameters that a shape takes as text
        self._roles: dict[str, str] = {}
        self._values: dict[str, Value] = {"pi": sympy.pi}
        self._fluxes: dict[str, list[Flux]] = {}
        self._reading: list[str] = []
        self._normals: set[sympy.Symbol] = set()

    def declare(self, name: str, role: str, value: Value = None) -> None:
        """Claim a name. `role` is what messages call it, such as "a field"."""
        if not NAME.fullmatch(name) or re.search("[π⁰¹²³⁴⁵⁶⁷⁸⁹]", name):
            raise InputError(
                f"'{name}' cannot be a name: use letters, digits and '_', starting with a letter."
            )
        if name in RESERVED:
            raise InputError(f"'{name}' is part of the format and cannot name {role}.")
        if name in self._roles:
            raise InputError(f"'{name}' is already {self._roles[name]}; it cannot be {role} too.")
        self._roles[name] = role
        if value is not None:
            self._values[name] = value

    def declare_field(self, name: str) -> None:
        self.declare(name, "a field", partial(name))
        self.fields.append(name)

    def declare_axis(self, name: str, is_space: bool) -> None:
        self.declare(name, "an axis", symbol(name))
        self.axis_names[name] = None
        if is_space:
            self.space.append(name)
            self._normals.add(normal(name))

    def declare_vector(self, name: str, axis_names: Sequence[str]) -> None:
        self.declare(name, "a vector of axes", tuple(map(symbol, axis_names)))
        self.vectors[name] = tuple(axis_names)

    def read(self, entry: Any) -> Value:
        """The value of a number, an expression or a list of them, as a file holds it."""
        return self._read(entry, Builder(self))

    def constants(self, entry: Any) -> tuple[sympy.Expr, ...]:
        """The exact real constants in an entry: one, or a list."""
        return tuple(map(self.require_constant, elements(self.read(entry))))

    def constant(self, entry: Any) -> sympy.Expr:
        return self.require_constant(self.read(entry))

    def require_constant(self, value: Value) -> sympy.Expr:
        if not isinstance(value, sympy.Expr):
            raise InputError("one number is expected here, not a list or a test.")
        if names := sorted(map(str, symbols_in(value))):
            raise InputError(f"a constant is expected here, but this depends on {listed(names)}.")
        if isinstance(evaluate(value, {}), complex):
            raise InputError(f"a real number is expected here, not {value}.")
        return value

    def text(self, entry: Any) -> str:
        """A file's or a profile's name, given as it is or through a text parameter."""
        if isinstance(entry, str) and entry in self.parameters:
            self.texts.add(entry)
            self.used.add(entry)
            entry = self.parameters[entry]
        if not isinstance(entry, str | int):  # A NACA code, once typed, looks like a number.
            raise InputError(f"a name in quotes is expected here, not {entry!r}.")
        return str(entry)

    def lookup(self, name: str) -> tuple[Value, list[Flux]]:
        """A name's value, and the fluxes that were differentiated to make it."""
        self.used.add(name)
        if name in self.parameters:
            return self.parameter(name), self._fluxes.get(name, [])
        return self._values[name] if name in self._values else self._undeclared(name), []

    def is_declared(self, name: str) -> bool:
        return name in self._roles or name == "pi"

    def is_normal(self, found: sympy.Symbol) -> bool:
        return found in self._normals

    def parameter(self, name: str) -> Value:
        if name in self._values:
            return self._values[name]
        if name in self._reading:
            circle = " → ".join([*self._reading[self._reading.index(name) :], name])
            raise InputError(f"parameters are defined in a circle: {circle}.")
        entry, builder = self.parameters[name], Builder(self)
        self._reading.append(name)
        try:
            with at(f"[parameters] {name}", entry):
                if isinstance(entry, dict):
                    check_keys(entry, ["file"], ["range"])
                    table = self.files.table(self.text(entry["file"]))
                    self._values[name] = tabulated(name, table, list(self.axis_names))
                else:
                    self._values[name] = self._read(entry, builder)
        finally:
            self._reading.pop()
        self._fluxes[name] = builder.fluxes
        return self._values[name]

    def _read(self, entry: Any, builder: Builder) -> Value:
        if isinstance(entry, str):
            return builder.value(parse_expression(entry))
        if isinstance(entry, list):
            return builder.as_list([self._read(item, builder) for item in entry])
        if isinstance(entry, bool) or not isinstance(entry, int | float):
            raise InputError(f"a number or an expression is expected here, not {entry!r}.")
        return number(entry)

    def _undeclared(self, name: str) -> Value:
        """A derivative such as u_xy, or else a component of the normal."""
        suffixes = {f: name[len(f) + 1 :] for f in self.fields if name.startswith(f"{f}_")}
        meanings = {
            partial(field, *axes) for field, rest in suffixes.items() for axes in self._splits(rest)
        }
        if len(meanings) > 1:
            first, second, *_ = sorted(f"{m.field} along {', '.join(m.axes)}" for m in meanings)
            raise InputError(f"'{name}' is ambiguous: {first}, or {second}. Write it with diff.")
        if meanings:
            found = meanings.pop()
            if len(found.axes) > MAX_ORDER:
                raise InputError(f"'{name}' is beyond the limit of {MAX_ORDER} on the order.")
            return found
        if name.startswith("n_") and name[2:] in self.space:
            return normal(name[2:])
        if name.startswith("n_") and name[2:] in self.vectors:
            return tuple(map(normal, self.vectors[name[2:]]))
        raise InputError(self._why_unknown(name, suffixes))

    def _splits(self, suffix: str) -> list[tuple[str, ...]]:
        """Ways to read a suffix as axis names; two are enough to show that it is ambiguous."""
        longest = max(map(len, self.axis_names), default=0)
        ways: list[list[tuple[str, ...]]] = [[()]]
        for end in range(1, len(suffix) + 1):
            found = {
                tuple(sorted((*way, suffix[start:end])))[: MAX_ORDER + 1]
                for start in range(max(end - longest, 0), end)
                if suffix[start:end] in self.axis_names
                for way in ways[start]
            }
            ways.append(sorted(found)[:2])
        return ways[-1] if suffix else []

    def _why_unknown(self, name: str, suffixes: Mapping[str, str]) -> str:
        stem, _, suffix = name.rpartition("_")
        if name in FUNCTIONS:
            return f"'{name}' is a function. Write {name}(...)."
        if stem in self.parameters and (splits := self._splits(suffix)):
            written = stem
            for axis in splits[0]:
                written = f"diff({written}, {axis})"
            return f"unknown name '{name}'. Only fields take a suffix: write {written}."
        derivatives = [
            f"{field}_{axis * order}"
            for field in self.fields
            for axis in list(self.axis_names)[:20]
            for order in (1, 2)
        ]
        if suffixes:
            return (
                f"'{name}' is a derivative along no axis; the axes are "
                f"{listed(list(self.axis_names))}. {suggest(name, [*derivatives, *self._roles])}"
            )
        names = [*self._roles, "pi", *(derivatives if len(name) > 1 else [])]
        # Among short names, a changed letter (mu for nu) is likelier than an added one (mu for u).
        alike = [n for n in names if len(n) == len(name) > 1 and sum(map(ne, n, name)) == 1]
        is_miscased = name.lower() in map(str.lower, self._roles)
        hint = None if is_miscased else _HINTS.get(name)
        nearest = suggest(name, alike if alike and not is_miscased else names)
        return f"unknown name '{name}'. {hint or nearest}"
