"""What a suite is made of.

A suite is a module in cpu/ or gpu/ with a dict `TABLES`. Each table maps the name of a row to a
function that makes the row's inputs, checks our result and returns a Trial. The harness times it.
"""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from .results import Row

Call = Callable[[], Any]
Calls = Mapping[str, Call]  # by contender, ours first


def best_times(calls: Calls, seconds: float = 1.5, least_turns: int = 5) -> Row:
    """The best wall time of each call. They take turns, so that a noisy spell hits all alike."""
    best = dict.fromkeys(calls, math.inf)
    deadline = time.perf_counter() + seconds
    for turn in itertools.count():
        if turn >= least_turns and time.perf_counter() > deadline:
            break
        for contender, call in calls.items():
            for _ in range(3):
                start = time.perf_counter()
                call()
                best[contender] = min(best[contender], (time.perf_counter() - start) * 1e6)
    return Row(dict(best))


@dataclass
class Trial:
    calls: Calls
    timer: Callable[[Calls], Row] = best_times
    floor: float | None = None
    extra: dict[str, float] = field(default_factory=dict)
    # What our calls need around them to reach our kernels. The timer sees to that by itself.
    setting: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext


Cases = dict[str, Callable[[], Trial]]  # a table's rows, by name
Tables = dict[str, Cases]


class Named(Protocol):
    @property
    def name(self) -> str: ...


Workload = TypeVar("Workload", bound=Named)


def each(make: Callable[[Workload], Trial], workloads: Iterable[Workload]) -> Cases:
    """A row for each workload."""
    return {workload.name: partial(make, workload) for workload in workloads}


def require(condition: Any, complaint: str = "our result is wrong") -> None:
    """Unlike `assert`, it holds under `python -O` too."""
    if not condition:
        raise AssertionError(complaint)
