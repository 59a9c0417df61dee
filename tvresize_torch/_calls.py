"""The counts that show what was taken on, and why anything was passed on."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(eq=False)
class Calls:
    """`taken` counts our work by name, and `passed` the rest by name and reason."""

    taken: Counter[str] = field(default_factory=Counter)
    passed: Counter[tuple[str, str]] = field(default_factory=Counter)
