"""Results on disk, and the tables in docs/ that are generated from them."""

import dataclasses
import json
import platform
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

import torch
import torchvision

from .measure import FASTEST, OURS, Row

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parents[1] / "docs"


def machine(device: str) -> str:
    if device == "cuda":
        name = torch.cuda.get_device_name()
    else:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        name = model[1] if model else platform.machine()
    return f"{name}, torch {torch.__version__}, torchvision {torchvision.__version__}"


def save(path: Path, device: str, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content = {"machine": machine(device), "rows": [dataclasses.asdict(row) for row in rows]}
    rounded = json.loads(json.dumps(content), parse_float=lambda text: round(float(text), 2))
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def load(path: Path) -> tuple[str, list[Row]]:
    content = json.loads(path.read_text())
    return content["machine"], [Row(**row) for row in content["rows"]]


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"


def table(rows: Sequence[Row]) -> str:
    """Markdown: our times over the floor, and each peer's time over ours."""
    contenders = dict.fromkeys(contender for row in rows for contender in row.time)
    own = [contender for contender in contenders if contender.startswith(OURS)]
    peers = sorted((c for c in contenders if c not in own), key=FASTEST.__eq__)
    columns: dict[str, list[str]] = {"case": [row.name for row in rows] + ["**mean**"]}

    def add_ratios(heading: str, times: list[float | None], ratios: list[float | None]) -> None:
        known = [ratio for ratio in ratios if ratio]
        cells = [
            f"{_number(t)} ({r:.2f}x)" if r else _number(t)
            for t, r in zip(times, ratios, strict=True)
        ]
        columns[heading] = [*cells, f"**{statistics.geometric_mean(known):.2f}x**" if known else ""]

    def add(heading: str, values: list[float | None]) -> None:
        if any(value is not None for value in values):
            columns[heading] = [*map(_number, values), ""]

    def ratio(a: float | None, b: float | None) -> float | None:
        return a / b if a and b else None

    ours = [row.time[OURS] for row in rows]
    add("floor", [row.floor for row in rows])
    for contender in own:
        times = [row.time.get(contender) for row in rows]
        add_ratios(contender, times, list(map(ratio, times, (row.floor for row in rows))))
    add("ours, wall", [row.wall.get(OURS) for row in rows])
    for peer in peers:
        theirs = [row.time.get(peer) for row in rows]
        add_ratios(peer, theirs, list(map(ratio, theirs, ours)))
    for heading in dict.fromkeys(heading for row in rows for heading in row.extra):
        add(heading, [row.extra.get(heading) for row in rows])

    lines = [list(columns), ["---"] + ["--:"] * (len(columns) - 1)]
    lines += map(list, zip(*columns.values(), strict=True))
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def rewrite_docs() -> None:
    """Fills each `<!-- results: suite -->` ... `<!-- end -->` in docs/ from that suite's file."""

    def fill(marker: re.Match[str]) -> str:
        measured_on, rows = load(RESULTS / f"{marker[1]}.json")
        caption = f"Microseconds. {measured_on}. `python -m benchmarks {marker[1]}`"
        return f"<!-- results: {marker[1]} -->\n{table(rows)}\n\n{caption}\n<!-- end -->"

    for page in DOCS.glob("*.md"):
        text = page.read_text()
        page.write_text(re.sub(r"<!-- results: (\w+) -->.*?<!-- end -->", fill, text, flags=re.S))
