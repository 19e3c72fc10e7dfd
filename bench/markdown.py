"""Tables in Markdown, and the cells that hold a figure against its target."""

import operator
from collections.abc import Sequence

ABSENT = "-"


def table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """Aligned, so that it also reads well on a terminal."""
    rows = [[cell.replace("|", "\\|") for cell in row] for row in (header, *body)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([title.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) + " |"
        for title, *cells in rows
    )


def cell(
    value: float | None,
    form: str,
    least: float | None = None,
    most: float | None = None,
    under: float | None = None,
) -> str:
    """As in "1.84x, meets 1.70x". The verdict is that of the unrounded value."""
    if value is None:
        return ABSENT
    for target, meets in ((least, operator.ge), (most, operator.le), (under, operator.lt)):
        if target is not None:
            verdict = "meets" if meets(value, target) else "misses"
            return f"{form.format(value)}, {verdict} {form.format(target)}"
    return form.format(value)
