"""The table that people read, and its text for a terminal, Markdown and LaTeX."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pdeloom.comparisons.rows import Row, accuracy_name

NOTHING = "–"

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LATEX = str.maketrans(
    {special: f"\\{special}" for special in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the \\ that ends a row, these would be read as its arguments.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", NOTHING: "--"}
)


@dataclass
class Table:
    """All is plain text on one line. The first two columns and the last are words."""

    header: list[str]
    body: list[list[str]]
    notes: list[str]

    def is_numeric(self, column: int) -> bool:
        return 2 <= column < len(self.header) - 1

    def as_text(self) -> str:
        lines = [self.header, *self.body]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        aligned = (
            "  ".join(
                cell.rjust(width) if self.is_numeric(column) else cell.ljust(width)
                for column, (cell, width) in enumerate(zip(line, widths, strict=True))
            ).rstrip()
            for line in lines
        )
        return "\n".join([*aligned, "", *self.notes])

    def as_markdown(self) -> str:
        rule = ["---:" if self.is_numeric(column) else "---" for column in range(len(self.header))]
        header, *body = (list(map(_markdown, line)) for line in (self.header, *self.body))
        lines = [f"| {' | '.join(line)} |" for line in (header, rule, *body)]
        return "\n".join([*lines, "", *(f"- {_markdown(note)}" for note in self.notes), ""])

    def as_latex(self) -> str:
        """A bare `tabular`, to put into a float of one's own. The notes are comments."""
        columns = "".join("r" if self.is_numeric(i) else "l" for i in range(len(self.header)))
        header, *body = (
            " & ".join(cell.translate(_LATEX) for cell in line) + r" \\"
            for line in (self.header, *self.body)
        )
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}.",
                rf"\begin{{tabular}}{{{columns}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}",
                *(f"% {note.translate(_LATEX)}" for note in self.notes),
                "",
            ]
        )


def tabulate(rows: Sequence[Row], accuracies: Sequence[float], notes: Sequence[str]) -> Table:
    times = [f"s to {accuracy_name(accuracy)}" for accuracy in accuracies]
    header = ["Problem", "Method", "Error", *times, "Time s", "Params", "Peak MB", "VI", "Status"]
    body = [list(map(one_line, _cells(row, accuracies))) for row in rows]
    return Table(header, body, list(map(one_line, notes)))


def one_line(text: str) -> str:
    """Without line breaks, which end a row, and control codes, which a terminal obeys."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def time_allowed(seconds: float) -> str:
    return "no time limit" if math.isinf(seconds) else f"at most {seconds:,g} s"


def _cells(row: Row, accuracies: Sequence[float]) -> list[str]:
    memory = row.peak_memory_bytes
    return [
        row.problem,
        row.entrant.label,
        _error(row),
        *(_time_to(row, accuracy) for accuracy in accuracies),
        _number(row.mean("seconds"), ".1f"),
        _number(row.mean("parameters"), ",.0f"),
        _number(memory and memory / 1e6, ",.0f"),
        _number(row.mean("vi"), ".4f"),
        row.status,
    ]


def _error(row: Row) -> str:
    if row.error_mean is None:
        estimate = row.mean("estimated_error")
        return NOTHING if estimate is None else f"est. {estimate:.1e}"
    return f"{row.error_mean:.2e}" + ("" if row.error_std is None else f" ± {row.error_std:.1e}")


def _time_to(row: Row, accuracy: float) -> str:
    seconds, count = row.time_to(accuracy)
    share = f" ({count}/{len(row.outcomes)})" if 0 < count < len(row.outcomes) else ""
    return _number(seconds, ".2f") + share


def _number(value: float | None, form: str) -> str:
    return NOTHING if value is None else format(value, form)


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)
