"""`correlate`, beside cuDNN and a naive kernel. The sweep has more sizes of kernel, for a chart."""

from functools import partial

import torch

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS, Row
from ..harness.trial import Calls, Tables, Trial, each
from ..workloads import correlations

FLOPS_PER_MICROSECOND = 60e6  # about an H100's in float32


def with_cudnn_tuned(calls: Calls) -> Row:
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        return gpu.times(calls)


def beside_peers(case: correlations.Case) -> Trial:
    from ..workloads import naive_correlate  # needs Triton, which a CPU-only torch lacks

    kernel, inputs = case.kernel("cuda"), gpu.cold_inputs(lambda: case.input("cuda"))
    functions = {
        OURS: partial(tvr.correlate, kernel=kernel),
        "cuDNN": partial(correlations.convolve, kernel=kernel),
        "naive": partial(naive_correlate.correlate, kernel=kernel),
    }
    correlations.check(functions[OURS](inputs[0]), inputs[0], kernel)
    correlations.check(functions["naive"](inputs[0]), inputs[0], kernel, tolerance=1e-5)

    trial = gpu.trial(functions, inputs, inputs[0].nbytes + 4 * case.outputs, with_cudnn_tuned)
    arithmetic = 2 * case.outputs * kernel.numel() / FLOPS_PER_MICROSECOND
    trial.floor = max(trial.floor or 0, arithmetic)
    return trial


TABLES: Tables = {
    "usual": each(beside_peers, correlations.CASES),
    "sweep": each(beside_peers, correlations.SWEEP),
}
