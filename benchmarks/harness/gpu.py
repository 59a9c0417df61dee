"""Timing on a GPU."""

import collections
import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch.profiler import ProfilerActivity, profile

from .results import OURS, Row, is_ours
from .trial import Call, Calls, Trial, best_times

T = TypeVar("T")


def cold_inputs(make: Callable[[], torch.Tensor]) -> list[torch.Tensor]:
    """Enough inputs that none is still in L2 when its turn comes again."""
    first, cache = make(), torch.cuda.get_device_properties().L2_cache_size
    count = min(max(2, math.ceil(3 * cache / first.nbytes)), 256)
    return [first, *(make() for _ in range(count - 1))]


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


def gpu_and_wall_time(call: Call) -> tuple[float, float]:
    """The summed time of all kernels and copies in one call, and the wall time of one."""
    _wall_time(call, 4)
    repeats = int(min(max(10_000 / _wall_time(call, 1), 2), 100))
    wall = statistics.median(_wall_time(call, repeats) for _ in range(3))
    return sum(times_by_name(call, repeats).values()), wall


def times_by_name(call: Call, repeats: int) -> dict[str, float]:
    """Of each kernel and each kind of copy, in one call."""
    with profile(activities=[ProfilerActivity.CUDA], acc_events=True) as trace:
        _wall_time(call, repeats)
    times: dict[str, float] = collections.defaultdict(float)
    for event in trace.events():
        if event.device_type.name == "CUDA":
            times[event.name] += event.device_time / repeats
    if not times:
        raise SystemExit("the profiler saw no GPU work; is another profiler attached?")
    return times


@functools.cache
def _copy_rate() -> float:
    """Bytes read plus bytes written per microsecond, in a large device-to-device copy."""
    source = torch.randint(256, (1 << 30,), dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    return 2 * source.nbytes / gpu_and_wall_time(lambda: target.copy_(source))[0]


def floor(bytes_moved: int) -> float:
    return bytes_moved / _copy_rate()


# ---- Timers, for a Trial. ----


def times(calls: Calls) -> Row:
    """GPU and wall time of each call. A peer may refuse the workload; we may not."""
    row = Row({})
    for contender, call in calls.items():
        try:
            row.time[contender], row.wall[contender] = gpu_and_wall_time(call)
        except Exception as error:
            if is_ours(contender):
                raise
            print(f"({contender} raised: {str(error).strip().splitlines()[0][:100]})", end=" ")
            row.time[contender] = row.wall[contender] = None
    return row


def times_with_peers_wall(calls: Calls) -> Row:
    """The same, for tables that show the wall time of the peers too."""
    row = times(calls)
    row.extra = {f"{peer}, wall": us for peer, us in row.wall.items() if peer != OURS and us}
    return row


def times_until_finished(calls: Calls, seconds: float = 1.5, least_turns: int = 5) -> Row:
    """The best wall time of each call, from its start on the host until the GPU has finished."""

    def finished(call: Call) -> None:
        call()
        torch.cuda.synchronize()

    finishing = {name: functools.partial(finished, call) for name, call in calls.items()}
    return best_times(finishing, seconds, least_turns)


def trial(
    functions: Mapping[str, Callable[[T], Any]],
    inputs: Sequence[T],
    bytes_moved: int,
    timer: Callable[[Calls], Row] = times,
) -> Trial:
    """Each contender's function, on each input in turn, above the floor for that many bytes."""
    calls = {contender: rotating(function, inputs) for contender, function in functions.items()}
    return Trial(calls, timer, floor(bytes_moved))
