"""`correlate` on the GPU, beside cuDNN and a naive kernel."""

import functools
from collections.abc import Callable, Iterator

import torch

import tvresize_torch as tvr

from . import correlations, measure
from .correlations import Case
from .measure import OURS, Row

FLOPS_PER_MICROSECOND = 60e6  # about an H100's in float32


@functools.cache
def measure_case(case: Case) -> Row:
    from . import naive_correlate  # needs Triton, which redrawing the docs does not

    kernel, first = case.kernel("cuda"), case.input("cuda")
    correlations.check(tvr.correlate(first, kernel), first, kernel)
    correlations.check(naive_correlate.correlate(first, kernel), first, kernel, tolerance=1e-5)

    inputs = measure.cold_inputs(lambda: case.input("cuda"), first.nbytes)
    contenders = {
        OURS: tvr.correlate,
        "cuDNN": correlations.convolve,
        "naive": naive_correlate.correlate,
    }
    calls = {
        name: measure.rotating(functools.partial(function, kernel=kernel), inputs)
        for name, function in contenders.items()
    }
    copying = (first.nbytes + 4 * case.outputs) / measure.copy_rate()
    arithmetic = 2 * case.outputs * kernel.numel() / FLOPS_PER_MICROSECOND
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        return measure.gpu_row(case.name, calls, max(copying, arithmetic))


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    return (measure_case(case) for case in correlations.CASES if wanted(case.name))
