"""Timing. docs/benchmarks.md explains the method."""

import collections
import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch.profiler import ProfilerActivity, profile

OURS, FASTEST = "ours", "fastest peer"
T = TypeVar("T")
Call = Callable[[], Any]


@dataclass
class Row:
    """One workload. Times are microseconds by contender, ours first; None means that it raised."""

    name: str
    time: dict[str, float | None]
    floor: float | None = None
    wall: dict[str, float | None] = field(default_factory=dict)  # where `time` is GPU time
    extra: dict[str, float] = field(default_factory=dict)  # further columns, by heading


def cpu_row(name: str, calls: Mapping[str, Call], seconds: float = 1.5) -> Row:
    """The best time of each call. They take turns, so that a noisy spell hits all alike."""
    best = dict.fromkeys(calls, math.inf)
    deadline = time.perf_counter() + seconds
    for turn in itertools.count():
        if turn >= 5 and time.perf_counter() > deadline:
            break
        for contender, call in calls.items():
            for _ in range(3):
                start = time.perf_counter()
                call()
                best[contender] = min(best[contender], (time.perf_counter() - start) * 1e6)
    return Row(name, dict(best))


def cold_inputs(make: Callable[[], T], nbytes: int) -> list[T]:
    """Enough inputs of `nbytes` each that none is still in L2 when its turn comes again."""
    cache = torch.cuda.get_device_properties().L2_cache_size
    return [make() for _ in range(min(max(2, math.ceil(3 * cache / nbytes)), 256))]


def rotating(function: Callable[[T], Any], inputs: Sequence[T]) -> Call:
    """Calls `function` on each input in turn. Results live a while, so outputs rotate too."""
    turns = itertools.cycle(inputs)
    results: collections.deque[Any] = collections.deque(maxlen=2)
    return lambda: results.append(function(next(turns)))


def _wall_time(call: Call, repeats: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6 / repeats


def gpu_time(call: Call) -> tuple[float, float]:
    """The summed time of all kernels and copies in one call, and the wall time of one."""
    _wall_time(call, 4)
    repeats = int(min(max(10_000 / _wall_time(call, 1), 2), 100))
    wall = statistics.median(_wall_time(call, repeats) for _ in range(3))
    with profile(activities=[ProfilerActivity.CUDA], acc_events=True) as trace:
        _wall_time(call, repeats)
    on_gpu = [e for e in trace.events() if e.device_type.name == "CUDA"]
    if not on_gpu:
        raise SystemExit("the profiler saw no GPU work; is another profiler attached?")
    return sum(event.device_time for event in on_gpu) / repeats, wall


@functools.cache
def copy_rate() -> float:
    """Bytes read plus bytes written per microsecond, in a large device-to-device copy."""
    source = torch.randint(256, (1 << 30,), dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    return 2 * source.nbytes / gpu_time(lambda: target.copy_(source))[0]


def gpu_row(name: str, calls: Mapping[str, Call], floor: float | None) -> Row:
    """GPU and wall time of each call. A peer may refuse the workload; we may not."""
    row = Row(name, {}, floor)
    for contender, call in calls.items():
        try:
            row.time[contender], row.wall[contender] = gpu_time(call)
        except Exception as error:
            if contender.startswith(OURS):
                raise
            print(f"  {contender} raised: {str(error).strip().splitlines()[0][:100]}")
            row.time[contender] = row.wall[contender] = None
    return row
