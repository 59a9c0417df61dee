"""`correlate` on one CPU thread, beside `F.conv*d`."""

import functools
from collections.abc import Callable, Iterator

import tvresize_torch as tvr

from . import correlations, measure
from .correlations import Case
from .cpu_resize import cpu_threads
from .measure import OURS, Row

# Torch needs seconds and gigabytes for the GPU's sizes.
SIDES = {1: 150_000, 2: 512, 3: 64}


def measure_case(case: Case) -> Row:
    input = case.input("cpu")[(slice(SIDES[case.rank]),) * case.rank].contiguous()
    kernel = case.kernel("cpu")
    correlations.check(tvr.correlate(input, kernel), input, kernel)
    calls = {
        OURS: functools.partial(tvr.correlate, input, kernel),
        "F.conv": functools.partial(correlations.convolve, input, kernel),
    }
    with cpu_threads(1):
        return measure.cpu_row(case.name, calls, seconds=0.5)


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    return (measure_case(case) for case in correlations.CASES if wanted(case.name))
