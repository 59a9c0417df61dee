"""GPU time and peak memory, at a usual size and at ten times the pixels."""

from collections.abc import Callable, Iterator

import torch

from . import scaling
from .measure import Call, Row, gpu_time


def _peak_bytes(call: Call) -> int:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return torch.cuda.max_memory_allocated() - before


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    cases = scaling.cases("cuda", images=16)  # enough that no input fits in L2
    return scaling.rows(cases, wanted, lambda call: gpu_time(call)[0], _peak_bytes)
