"""GPU time and peak memory, at a usual size and at ten times the pixels."""

import torch

from ..harness import gpu
from ..harness.trial import Call, Tables
from ..workloads import scaling

IMAGES = 16  # enough that no input fits in L2


def _time(call: Call) -> float:
    return gpu.gpu_and_wall_time(call)[0]


def _peak_bytes(call: Call) -> int:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return torch.cuda.max_memory_allocated() - before


TABLES: Tables = {"tenfold": scaling.cases("cuda", IMAGES, _time, _peak_bytes)}
