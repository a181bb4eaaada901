"""Our values and a paper's, as flat records and as a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pdeloom.comparisons.papers.exhibit import Column, Line
from pdeloom.comparisons.plan import Entrant
from pdeloom.comparisons.rows import Row
from pdeloom.comparisons.table import NOTHING, Table, one_line

NOT_RUN = "not run"


class _Look(NamedTuple):
    heading: str
    mean: str
    std: str = ""


_LOOKS = {
    "relative_l2": _Look("Error", ".2e", ".1e"),
    "vi": _Look("VI", ".2%", ".2%"),
    "seconds": _Look("Time s", ",.1f"),
    "steps": _Look("Steps", ",.0f"),
    "parameters": _Look("Params", ",.0f"),
}
_VERDICT = "within_two_std"
_VERDICT_NOTE = "Within 2 std: whether our error is at most the paper's mean plus twice its std."


def record_of(
    line: Line, columns: Sequence[Column], entrant: Entrant | None, row: Row | None
) -> dict[str, Any]:
    """Each measure's mean and standard deviation, ours and the paper's, in plain units."""
    record: dict[str, Any] = {
        "row": line.name,
        "method": entrant.label if entrant else line.method,
        "status": row.status if row else "planned" if entrant else NOT_RUN,
    }
    for (measure, unit), printed in zip(
        columns, line.printed or [None] * len(columns), strict=True
    ):
        mean, std = printed if isinstance(printed, tuple) else (printed, None)
        record |= {
            measure: row.mean(measure) if row else None,
            f"{measure}_std": row.std(measure) if row else None,
            f"paper_{measure}": _in_plain_units(mean, unit),
            f"paper_{measure}_std": _in_plain_units(std, unit),
        }
    if (spread := record.get("paper_relative_l2_std")) is not None:
        # The mean of only those runs that finished would flatter a row.
        is_whole = row and row.error_mean is not None and row.finished == row.outcomes
        bound = record["paper_relative_l2"] + 2 * spread
        record[_VERDICT] = record["relative_l2"] <= bound if is_whole else None
    return record


def side_by_side(
    columns: Sequence[Column], records: Sequence[dict[str, Any]], notes: Sequence[str]
) -> Table:
    """A paper's column with no value in it is left out."""
    cells = [("Row", [each["row"] for each in records])]
    cells.append(("Method", [each["method"] for each in records]))
    for measure, _ in columns:
        look = _LOOKS[measure]
        cells.append((look.heading, [_cell(each, measure, look) for each in records]))
        if set(theirs := [_cell(each, f"paper_{measure}", look) for each in records]) != {NOTHING}:
            cells.append((f"{look.heading}, paper", theirs))
    if any(each.get(_VERDICT) is not None for each in records):
        words = {True: "yes", False: "no", None: NOTHING}
        cells.append(("Within 2 std", [words[each.get(_VERDICT)] for each in records]))
        notes = [*notes, _VERDICT_NOTE]
    cells.append(("Status", [each["status"] for each in records]))
    body = [list(line) for line in zip(*(column for _, column in cells), strict=True)]
    return Table([heading for heading, _ in cells], body, list(map(one_line, notes)))


def _in_plain_units(printed: float | None, unit: float) -> float | None:
    """Without the last digits that a product leaves, as in 0.00019299999999999997."""
    return None if printed is None else float(f"{printed * unit:.12g}")


def _cell(record: dict[str, Any], name: str, look: _Look) -> str:
    mean, std = record[name], record[f"{name}_std"]
    if mean is None:
        return NOTHING
    return f"{mean:{look.mean}}" + (f" ± {std:{look.std}}" if look.std and std is not None else "")
