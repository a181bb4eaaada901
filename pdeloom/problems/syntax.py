"""From text to a syntax tree. Only the format's own tokens get through to `ast`; nothing is run."""

import ast
import itertools
import math
import re

from pdeloom.errors import InputError
from pdeloom.problems.limits import MAX_DEPTH, MAX_LENGTH

NAME = re.compile(r"[^\W\d]\w*")
RESERVED = ("pi", "and", "or")

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_IMAGINARY = re.compile(rf"(?<![\w.]){_NUMBER}[jJ]\b")
_TOKEN = re.compile(rf"{_NUMBER}(?:[jJ]\b)?|{NAME.pattern}|\*\*|//|[<>=!]=|\S")
_OPERATORS = {"+", "-", "*", "/", "**", "<", "<=", ">", ">=", "=", ",", "(", ")", "[", "]"}
_CLOSING = {"(": ")", "[": "]"}
_PASTED = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/", "π": " pi "}
    | {"≤": "<=", "≥": ">=", "^": "**", "\u200b": "", "\ufeff": ""}
)
_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED, "-0123456789")
_HINTS = {
    "==": "An equation has a single '='; a test uses < <= > >=.",
    "!=": "A test uses < <= > >=.",
    "&": "Write 'and'.",
    "|": "Write abs(...) for a modulus, and 'or' between tests.",
    "'": "Write a derivative as u_x or diff(u, x).",
    "∂": "Write a derivative as u_x or diff(u, x).",
    "∇": "Write grad(u), div(...) or lap(u).",
    "∆": "Write lap(u).",
    "√": "Write sqrt(...).",
    ";": 'Several equations go in a list: ["u = 0", "v = 0"].',
    "{": "Group with round brackets.",
} | dict.fromkeys("“”‘’", "Remove the curly quotes.")


def has_imaginary_literal(text: str) -> bool:
    return _IMAGINARY.search(text.translate(_PASTED)) is not None


def parse_expression(text: str) -> ast.expr:
    tokens = _tokens(text)
    if "=" in tokens:
        raise InputError("an expression is expected here, with no '='.")
    return _tree(tokens)


def parse_equation(text: str) -> tuple[ast.expr, ast.expr]:
    return _sides(_tokens(text))


def parse_equations(text: str) -> list[tuple[ast.expr, ast.expr]]:
    """The sides of each equation in a text such as "x = 0, y = 0"."""
    return [_sides(tokens) for tokens in _split(_tokens(text), ",")]


def _sides(tokens: list[str]) -> tuple[ast.expr, ast.expr]:
    if "=" not in tokens:
        raise InputError("an equation needs an '='. Did you mean to end it with '= 0'?")
    if tokens.count("=") > 1:
        raise InputError(
            'an equation has only one \'=\'. Several equations go in a list: ["u = 0", "v = 0"].'
        )
    sides = _split(tokens, "=")
    if len(sides) == 1:
        raise InputError("the '=' is inside brackets.")
    if not all(sides):
        raise InputError("one side of the '=' is empty.")
    return _tree(sides[0]), _tree(sides[1])


def _split(tokens: list[str], separator: str) -> list[list[str]]:
    """Split at each separator that is outside all brackets."""
    pieces: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in _CLOSING) - (token in _CLOSING.values())
        if token == separator and depth == 0:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


def _is_number(token: str) -> bool:
    return re.match(_NUMBER, token) is not None


def _is_name(token: str) -> bool:
    return NAME.match(token) is not None and token not in ("and", "or")


def _tokens(text: str) -> list[str]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"this is longer than the limit of {MAX_LENGTH:,} characters.")
    text = re.sub(f"[{_RAISED}]+", lambda power: f"^{power[0].translate(_LOWERED)} ", text)
    tokens = _TOKEN.findall(text.translate(_PASTED))
    for token in tokens:
        if not (token in _OPERATORS or NAME.match(token) or _is_number(token)):
            raise InputError(f"'{token}' has no meaning here. {_HINTS.get(token, '')}".strip())
    _check_brackets(tokens)
    for left, right in itertools.pairwise(tokens):
        _check_neighbours(left, right)
    return tokens


def _check_brackets(tokens: list[str]) -> None:
    opened = []
    for token in tokens:
        if token in _CLOSING:
            opened.append(token)
            if len(opened) > MAX_DEPTH:
                raise InputError(f"brackets are nested deeper than the limit of {MAX_DEPTH}.")
        elif token in _CLOSING.values() and (not opened or _CLOSING[opened.pop()] != token):
            raise InputError(f"a '{token}' has no opening bracket to match.")
    if opened:
        raise InputError(f"a '{opened[-1]}' is never closed.")


def _check_neighbours(left: str, right: str) -> None:
    if not (_is_name(left) or _is_number(left) or left in _CLOSING.values()):
        return
    if right == "[":
        raise InputError(
            "lists cannot be indexed. A vector's axes are named x1, x2, …, and sum and prod "
            "reduce a list."
        )
    if _is_number(left) and right in ("i", "I"):
        raise InputError(f"write {left}j for an imaginary number, or {left}*{right} for a product.")
    if _is_name(right) or _is_number(right) or (right == "(" and not _is_name(left)):
        call = f", or '{left}({right})'" if _is_name(left) else ""
        raise InputError(
            f"an operator is missing between '{left}' and '{right}'. "
            f"Did you mean '{left}*{right}'{call}?"
        )


def _number(token: str) -> str:
    digits = token.rstrip("jJ")
    value = float(digits)
    if math.isinf(value) or (value == 0 and re.match("[0.]*[1-9]", digits)):
        raise InputError(f"{token} is beyond the range of double precision.")
    return repr(value).removesuffix(".0") + token[len(digits) :]


def _tree(tokens: list[str]) -> ast.expr:
    if not tokens:
        raise InputError("the expression is empty.")
    if len(_split(tokens, ",")) > 1:
        raise InputError("a comma is outside all brackets. Write decimals with a point: 0.5.")
    # Python sees each name as its position, so that `lambda` and `in` are names like any other.
    words = [
        f"_{position}" if _is_name(token) else _number(token) if _is_number(token) else token
        for position, token in enumerate(tokens)
    ]
    try:
        tree = ast.parse(" ".join(words), mode="eval").body
    except SyntaxError as error:
        if not error.offset or (tokens[-1] not in (")", "]") and tokens[-1] in _OPERATORS):
            raise InputError(f"something is missing after '{tokens[-1]}'.") from None
        position = min(" ".join(words)[: error.offset].count(" "), len(tokens) - 1)
        nearby = " ".join(tokens[max(position - 2, 0) : position + 3])
        raise InputError(f"this cannot be read near '{nearby}'.") from None
    except (MemoryError, RecursionError):  # How Python's parser says that its stack is full.
        raise InputError("this has too many operations in a row. Use sum or prod.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = tokens[int(node.id[1:])]
    return tree
