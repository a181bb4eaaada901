"""A problem as plain data: from TOML or from Python, with overrides, and back to TOML."""

import copy
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tomli_w

from pdeloom.errors import InputError, suggest
from pdeloom.problems.places import at, check_keys, shortened
from pdeloom.problems.syntax import has_imaginary_literal

Statement = dict[str, Any]

_LISTS = ("fields", "equations")
_TABLES = ("parameters", "unknowns", "domain", "holes", "conditions", "data", "exact", "paper")
_REQUIRED = (*_LISTS, "domain")
_MAX_NESTING = 10
_PASTED = str.maketrans({"−": "-", "\u00a0": " "})


def parse_toml(text: str) -> Statement:
    text = text.removeprefix("\ufeff").translate(_PASTED)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(_explain(error, text)) from None


def _explain(error: Exception, text: str) -> str:
    message = f"this is not valid TOML: {error}."
    if not (position := re.search(r"at line (\d+)", str(error))):
        return message
    line = text.split("\n")[int(position[1]) - 1].strip()
    if re.search("[“”‘’]", line):
        hint = 'Replace the curly quotes with straight ones (").'
    elif re.search("overwrite|twice|Duplicate", str(error)):
        hint = "A key or a table can be given only once; several equations go in a list."
    elif "\\" in line:
        hint = "Separate folders with '/'."
    else:
        hint = 'An expression goes in quotes, and so does a key such as "x = 0".'
    return f"{message} The line is: {shortened(line)}\n{hint}"


def to_toml(statement: Statement) -> str:
    lines = [_entry(key, statement[key]) for key in _LISTS]
    for table in _TABLES:
        if table in statement:
            lines += ["", f"[{table}]", *(_entry(*item) for item in statement[table].items())]
    return "\n".join(lines) + "\n"


def _entry(key: str, value: Any) -> str:
    """Inline, since `tomli_w` alone moves a table's inner tables last, which reorders the axes."""
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_entry(*item) for item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").removesuffix("\n")


def normalised(data: Mapping[str, Any]) -> Statement:
    """The statement in TOML's own types, with its tables checked and in a fixed order."""
    data = {key: value for key, value in data.items() if value is not None}
    for key in _LISTS:
        for table in _TABLES:
            if key not in data and isinstance(data.get(table), dict) and key in data[table]:
                raise InputError(f"'{key}' is inside [{table}]. Move it above the first table.")
    if "periodic" in data:
        raise InputError("'periodic' belongs in [domain].")
    check_keys(data, _REQUIRED, [table for table in _TABLES if table not in _REQUIRED])
    statement = {}
    for key in (*_LISTS, *_TABLES):
        if key in data:
            with at(key if key in _LISTS else f"[{key}]"):
                value = _plain(data[key])
                if key in _TABLES and not isinstance(value, dict):
                    raise InputError("a table of keys and values is expected here.")
            statement[key] = as_list(value) if key in _LISTS else value
    return statement


def as_list(entry: Any) -> list[Any]:
    """Where the format takes a list, it takes a single item too."""
    return entry if isinstance(entry, list) else [entry]


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_NESTING:
        raise InputError("lists or tables are nested too deeply.")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    match value:
        case int() if abs(value) > 1e308:
            raise InputError("a number is beyond the range of double precision.")
        case bool() | int() | float():
            return value
        case str():
            # Half of a surrogate pair could not be saved.
            return value.encode(errors="replace").decode().translate(_PASTED)
        case complex():
            return repr(value)
        case os.PathLike():
            return os.fspath(value)
        case list() | tuple() | range():
            return [_plain(item, depth + 1) for item in value]
        case Mapping():
            return {_plain(str(key)): _plain(item, depth + 1) for key, item in value.items()}
    raise InputError(f"a number, a text, a list or a table is expected, not {value!r}.")


def read_overrides(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Overrides as a file would hold them. Text that is a TOML value, such as "[1, 2]", is read."""
    values = {}
    for name, value in overrides.items():
        with at(f"the override of '{name}'"):
            if isinstance(value, str):
                try:
                    (value,) = parse_toml(f"value = {value}").values()
                except ValueError:
                    value = value.strip()
            values[name] = _plain(value)
    return values


def overridden(statement: Statement, overrides: Mapping[str, Any]) -> Statement:
    statement = copy.deepcopy(statement)
    parameters = statement.get("parameters", {})
    for name, value in overrides.items():
        if name in statement.get("unknowns", {}):
            raise InputError(f"cannot set '{name}': it is in [unknowns], not in [parameters].")
        if name not in parameters:
            raise InputError(
                f"cannot set '{name}': there is no such parameter. {suggest(name, parameters)}"
            )
        was_table = isinstance(parameters[name], dict) and "file" in parameters[name]
        is_file = was_table and isinstance(value, str) and re.search(r"\.[A-Za-z]{2,4}$", value)
        parameters[name] = {"file": value} if is_file else value
    return statement


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def is_complex(statement: Statement) -> bool:
    """[exact] has no say, so that removing it changes nothing."""
    stated = [statement.get(key) for key in ("equations", "conditions", "parameters")]
    return any(map(has_imaginary_literal, texts_in(stated)))
