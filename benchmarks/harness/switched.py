"""Times an unedited call with `enable` on and off."""

import contextlib
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator

import tvresize_torch as tvr
from tvresize_torch._enable import kernels
from tvresize_torch._enable.switch import Calls as Counts
from tvresize_torch._ops import library

from . import probe
from .results import OURS, Row
from .trial import Call, Calls, Trial

WITHOUT = "without"


@contextlib.contextmanager
def enabled() -> Iterator[Counts]:
    """`enable`, but it leaves torch as it found it. After `disable` alone, our kernels would stay
    under torch's ops and hand each call on, which would slow torch down in all later rows."""
    try:
        with tvr.enable() as counts:
            yield counts
    finally:
        library.replace_kernels(False)
        kernels.install.cache_clear()


def _burst(call: Call, repeats: int, wait: Call) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    wait()
    return (time.perf_counter() - start) * 1e6 / repeats


def _in_turns(measure: Callable[[], float], seconds: float) -> dict[str, list[float]]:
    """What `measure` gives on each side, turn by turn. The sides go first alternately."""
    times: dict[str, list[float]] = {OURS: [], WITHOUT: []}
    deadline = time.perf_counter() + seconds
    for turn, order in enumerate(itertools.cycle(itertools.permutations(times))):
        if turn >= 3 and time.perf_counter() > deadline:
            break
        for side in order:
            with enabled() if side == OURS else contextlib.nullcontext():
                times[side].append(measure())
    return times


def _note_on(call: Call) -> str:
    with enabled() as counts:
        return "" if probe.kernels_of(call) or counts.taken else "passed on"


def trial(call: Call, seconds: float, wait: Call = lambda: None, least_repeats: int = 1) -> Trial:
    """The best wall time of a call in a short burst. `wait` returns once the device is done."""

    def timer(calls: Calls) -> Row:
        call = calls[OURS]
        note = _note_on(call)
        _burst(call, 1, wait)
        repeats = max(1, min(100, int(2000 / _burst(call, 1, wait))))

        def measure() -> float:
            # A switch exchanges functions' code, so the next few calls are slow.
            _burst(call, repeats, wait)
            return _burst(call, max(repeats, least_repeats), wait)

        times = _in_turns(measure, seconds)
        return Row({side: min(each) for side, each in times.items()}, note=note)

    return Trial({OURS: call}, timer, setting=enabled)


def paired_trial(call: Call, seconds: float, wait: Call) -> Trial:
    """The geometric mean of single wall times, for a long call that the switch hardly changes.

    A shared host's speed drifts by more than that change, so the best time goes to whichever side
    met the quietest moment. Calls that follow each other share the drift, and it cancels out.
    """

    def timer(calls: Calls) -> Row:
        call = calls[OURS]
        note = _note_on(call)
        _burst(call, 3, wait)
        times = _in_turns(lambda: _burst(call, 1, wait), seconds)
        gains = [math.log(without / ours) for ours, without in zip(*times.values(), strict=True)]
        error = statistics.stdev(gains) / math.sqrt(len(gains))
        means = {side: statistics.geometric_mean(each) for side, each in times.items()}
        return Row(dict(means), extra={"standard error, %": 100 * error}, note=note)

    return Trial({OURS: call}, timer, setting=enabled)
