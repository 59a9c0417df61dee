"""Unedited calls, timed with `enable` on and off."""

import math
import time
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr
from tvresize_torch import _C
from tvresize_torch._enable import kernels
from tvresize_torch._ops import library

from .measure import OURS, Call, Row
from .workloads import noise


def image(shape: tuple[int, ...], dtype: torch.dtype, device: str, layout: str = "chw") -> Tensor:
    """`layout` is the order in memory of the last three dimensions."""
    order = [*range(len(shape) - 3), *(len(shape) - 3 + "chw".index(dim) for dim in layout)]
    values = noise(shape, torch.float32 if dtype == torch.bool else dtype, device)
    return torch.empty_permuted(shape, order, dtype=dtype, device=device).copy_(values)


def forward(input: Tensor, size: Any, mode: str, antialias: bool = False) -> Call:
    return lambda: F.interpolate(input, size, mode=mode, antialias=antialias)


def both_ways(input: Tensor, size: Any, mode: str, antialias: bool = False) -> Call:
    call = forward(input.requires_grad_(), size, mode, antialias)
    upstream = torch.rand_like(call())
    return lambda: torch.autograd.grad(call(), input, upstream)


def v2(input: Tensor, size: Any, mode: str = "bilinear", antialias: bool = True) -> Call:
    interpolation = InterpolationMode(mode)
    return lambda: TF.resize(input, size, interpolation, antialias=antialias)


def as_if_never_enabled() -> None:
    """After `disable`, our kernels would still hand each call to torch's."""
    library.replace_kernels(False)
    kernels.install.cache_clear()


def our_kernels_run(call: Call) -> bool:
    with tvr.enable() as calls:
        _C.probe_begin("")
        call()
        ran = _C.probe_ran()
        _C.probe_begin(None)
    return bool(ran or calls.taken)


def row(
    name: str, call: Call, seconds: float, wait: Call = lambda: None, least_repeats: int = 1
) -> Row:
    """The best wall time of a call in a short burst. On and off take turns."""

    def burst(repeats: int) -> float:
        call()  # brings this side's code and data back into the caches
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        wait()
        return (time.perf_counter() - start) * 1e6 / repeats

    taken = our_kernels_run(call)
    repeats = max(least_repeats, min(100, int(2000 / burst(1))))
    on = off = math.inf
    deadline, turns = time.perf_counter() + seconds, 0
    while turns < 3 or time.perf_counter() < deadline:
        as_if_never_enabled()
        off = min(off, burst(repeats))
        with tvr.enable():
            on = min(on, burst(repeats))
        turns += 1
    return Row(name if taken else f"{name} (passed on)", {OURS: on, "without": off})
