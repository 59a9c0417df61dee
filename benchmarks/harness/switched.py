"""Times an unedited call with `enable` on and off."""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator

import tvresize_torch as tvr
from tvresize_torch._enable import kernels
from tvresize_torch._enable.switch import Calls as Counts
from tvresize_torch._ops import library

from . import probe
from .results import OURS, Row
from .trial import Call, Calls, Trial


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


def trial(
    call: Call,
    seconds: float,
    wait: Call = lambda: None,
    least_repeats: int = 1,
    control: bool = False,
) -> Trial:
    """`wait` returns when the device has finished. With `control`, the call is timed twice without
    `enable`, and the difference between those two shows the noise."""
    sides = [OURS, "without", *["without, again"] * control]

    def burst(call: Call, repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        wait()
        return (time.perf_counter() - start) * 1e6 / repeats

    def timer(calls: Calls) -> Row:
        """The best wall time of a call in a short burst. The sides take turns, in every order."""
        call = calls[OURS]
        with enabled() as counts:
            taken = probe.kernels_of(call) or counts.taken
        burst(call, 1)
        repeats = max(1, min(100, int(2000 / burst(call, 1))))
        best = dict.fromkeys(sides, math.inf)
        deadline = time.perf_counter() + seconds
        for turn, order in enumerate(itertools.cycle(itertools.permutations(sides))):
            if turn >= 3 and time.perf_counter() > deadline:
                break
            for side in order:
                with enabled() if side == OURS else contextlib.nullcontext():
                    # A switch exchanges functions' code, so the next few calls are slow.
                    burst(call, repeats)
                    best[side] = min(best[side], burst(call, max(repeats, least_repeats)))
        return Row(dict(best), note="" if taken else "passed on")

    return Trial({OURS: call}, timer, setting=enabled)
