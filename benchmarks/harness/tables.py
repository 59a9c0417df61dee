"""Results as Markdown, and the parts of the manual that are generated from them."""

import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from . import results
from .results import FASTEST, OURS, Table

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
PAGES = PAGE, PAGE.parents[1] / "README.md"
MOST_ROWS_UNFOLDED = 10


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"


def _ratios(table: Table, contender: str) -> list[float | None]:
    """Our times over the floor, or a peer's over ours."""
    pairs = [
        (row.time.get(contender), row.floor if contender.startswith(OURS) else row.time[OURS])
        for row in table.values()
    ]
    return [time / base if time and base else None for time, base in pairs]


def _mean(ratios: Sequence[float | None]) -> float:
    return statistics.geometric_mean(filter(None, ratios))


def markdown(table: Table) -> str:
    rows = table.values()
    names = [f"{name} ({row.note})" if row.note else name for name, row in table.items()]
    columns = {"case": [*names, "**mean**"]}

    def add(heading: str, values: list[float | None]) -> None:
        if any(value is not None for value in values):
            columns[heading] = [*map(_number, values), ""]

    def add_with_ratios(contender: str) -> None:
        ratios = _ratios(table, contender)
        cells = [
            _number(row.time.get(contender)) + (f" ({ratio:.2f}x)" if ratio else "")
            for row, ratio in zip(rows, ratios, strict=True)
        ]
        columns[contender] = [*cells, f"**{_mean(ratios):.2f}x**" if any(ratios) else ""]

    contenders = dict.fromkeys(contender for row in rows for contender in row.time)
    own = [contender for contender in contenders if contender.startswith(OURS)]
    add("floor", [row.floor for row in rows])
    for contender in own:
        add_with_ratios(contender)
    add("ours, wall", [row.wall.get(OURS) for row in rows])
    for peer in sorted((c for c in contenders if c not in own), key=FASTEST.__eq__):
        add_with_ratios(peer)
    for heading in dict.fromkeys(heading for row in rows for heading in row.extra):
        add(heading, [row.extra.get(heading) for row in rows])

    lines = [list(columns), ["---"] + ["--:"] * (len(columns) - 1)]
    lines += map(list, zip(*columns.values(), strict=True))
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def _headline(table: Table, column: str) -> str:
    """The mean of a column, which may be named without its release. A dash if it is absent."""
    for contender in {contender for row in table.values() for contender in row.time}:
        if contender.rstrip(" .0123456789") == column:
            mean = _mean(_ratios(table, contender))
            decimals = 0 if mean >= 10 else 1 if mean >= 1.5 else 2
            return f"{mean:.{decimals}f}x"
    return "-"


def filled(page: str) -> str:
    """The page with what the saved results say between each marker and its `<!-- end -->`.

    `<!-- results: SUITE TABLE -->` stands for a table, and `<!-- mean: SUITE TABLE COLUMN -->` for
    the mean of one of its columns.
    """

    def fill(marker: re.Match[str]) -> str:
        saved = results.load(marker["suite"])
        table = saved.tables[marker["table"]]
        if marker["kind"] == "mean":
            return f"{marker['start']}{_headline(table, marker['column'].strip())}<!-- end -->"
        caption = f"Microseconds. {saved.machine}. `python -m benchmarks {marker['suite']}`"
        text = f"{markdown(table)}\n\n{caption}"
        if len(table) > MOST_ROWS_UNFOLDED:
            text = f"<details><summary>All {len(table)} rows</summary>\n\n{text}\n\n</details>"
        return f"{marker['start']}\n{text}\n<!-- end -->"

    start = r"<!-- (?P<kind>results|mean): (?P<suite>\w+) (?P<table>\w+) (?P<column>[^>]*)-->"
    return re.sub(f"(?P<start>{start})(?:(?!<!--).)*<!-- end -->", fill, page, flags=re.S)
