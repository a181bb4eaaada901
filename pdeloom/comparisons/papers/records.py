"""Our values and a paper's, as flat records and as a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pdeloom.comparisons.papers.exhibit import Exhibit, Line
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
    "mae": _Look("MAE", ".2e", ".1e"),
    "mape": _Look("MAPE", ".3%", ".3%"),
    "wmape": _Look("WMAPE", ".2e", ".1e"),
    "loss": _Look("Last loss", ".2e", ".1e"),
    "gradient_cv": _Look("CV", ".3f", ".3f"),
    "variance_ratio": _Look("Variance ratio", ".3g", ".2g"),
}
_VERDICT = "within_two_std"
_VERDICT_NOTE = "Within 2 std: whether our error is at most the paper's mean plus twice its std."


def record_of(
    line: Line, exhibit: Exhibit, entrant: Entrant | None, row: Row | None
) -> dict[str, Any]:
    """Each measure's mean and spread, ours and the paper's, in plain units."""
    record: dict[str, Any] = {
        "row": line.name,
        "method": entrant.label if entrant else line.method,
        "recipe": entrant.recipe if entrant else None,
        "status": row.status if row else "planned" if entrant else NOT_RUN,
    }
    columns, kind = exhibit.columns, exhibit.spread
    for (measure, unit), printed in zip(
        columns, line.printed or [None] * len(columns), strict=True
    ):
        mean, spread = printed if isinstance(printed, tuple) else (printed, None)
        record |= {
            measure: row.mean(measure) if row else None,
            f"{measure}_{kind}": getattr(row, kind)(measure) if row else None,
            f"paper_{measure}": _in_plain_units(mean, unit),
            f"paper_{measure}_{kind}": _in_plain_units(spread, unit),
        }
    if (spread := record.get("paper_relative_l2_std")) is not None:
        # The mean of only those runs that finished would flatter a row.
        is_whole = row and row.error_mean is not None and row.finished == row.outcomes
        bound = record["paper_relative_l2"] + 2 * spread
        record[_VERDICT] = record["relative_l2"] <= bound if is_whole else None
    return record


def side_by_side(
    exhibit: Exhibit, records: Sequence[dict[str, Any]], notes: Sequence[str]
) -> Table:
    """A paper's column with no value in it is left out."""
    cells = [("Row", [each["row"] for each in records])]
    cells.append(("Method", [each["method"] for each in records]))
    for measure in (column.measure for column in exhibit.columns):
        kind, _, where = measure.partition(" ")
        look = _LOOKS[kind]
        heading = f"{look.heading} {where}".strip()
        ours, theirs = (
            [_cell(each[name], each[f"{name}_{exhibit.spread}"], look) for each in records]
            for name in (measure, f"paper_{measure}")
        )
        cells.append((heading, ours))
        if set(theirs) != {NOTHING}:
            cells.append((f"{heading}, paper", theirs))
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


def _cell(mean: float | None, std: float | None, look: _Look) -> str:
    if mean is None:
        return NOTHING
    return f"{mean:{look.mean}}" + (f" ± {std:{look.std}}" if look.std and std is not None else "")
