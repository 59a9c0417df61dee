"""What is measured, and its form on disk: one JSON file for each suite."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

SAVED = Path(__file__).parents[1] / "results"

# Contenders that are treated apart. The last two are our own calls, shown as if they were peers.
OURS, FASTEST = "ours", "fastest peer"
TEN_TIMES, ONE_THREAD = "ten times", "one thread"


def is_ours(contender: str) -> bool:
    return contender.startswith(OURS) or contender in (TEN_TIMES, ONE_THREAD)


@dataclass
class Row:
    """One workload. Times are microseconds by contender, ours first; None means that it raised."""

    time: dict[str, float | None]
    floor: float | None = None
    wall: dict[str, float | None] = field(default_factory=dict)  # where `time` is GPU time
    extra: dict[str, float] = field(default_factory=dict)  # further columns, by heading
    note: str = ""  # shown after the row's name
    kernels: dict[str, str] = field(default_factory=dict)  # on a GPU, those that our calls ran


Table = dict[str, Row]  # by name


@dataclass
class Results:
    machine: str
    tables: dict[str, Table]


def path_of(suite: str, folder: Path = SAVED) -> Path:
    device, _, subject = suite.partition("_")
    return folder / device / f"{subject}.json"


def save(results: Results, suite: str, folder: Path) -> None:
    content = dataclasses.asdict(results, dict_factory=lambda pairs: {k: v for k, v in pairs if v})
    rounded = json.loads(json.dumps(content), parse_float=lambda text: round(float(text), 2))
    path = path_of(suite, folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def load(suite: str, folder: Path = SAVED) -> Results:
    content = json.loads(path_of(suite, folder).read_text())
    tables = {
        table: {name: Row(**row) for name, row in rows.items()}
        for table, rows in content["tables"].items()
    }
    return Results(content["machine"], tables)
