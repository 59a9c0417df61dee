"""Our kernels under torch's own ops (csrc/torch/aten), and the rules that they go by."""

import functools
import math
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _C, _internals
from .._arguments.modes import FILTER_NAMES, MODES
from .._ops import library
from .counts import UNTUNED

_DTYPES = {getattr(torch, dtype.name.lower()): dtype.value for dtype in _C.Dtype}

_C.set_cpu_is_tuned(torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"))


@functools.cache
def install() -> None:
    """They stay for good, since another thread may be inside one. While `enable` is off, they hand
    every call to torch's."""
    with warnings.catch_warnings(), _internals.unseen_by_handlers(), _internals.unseen_by_modes():
        warnings.simplefilter("ignore")  # that a kernel is replaced
        # Below an op, torch 2.11 would print the warning. Below `apply_`, it is Python's.
        torch.zeros(1, device="cpu").apply_(lambda _: library.replace_kernels(True) or 0)


def judge_device(device: torch.device) -> str:
    """`TAKEN` if this build has tuned kernels that `device` can run, or else the reason."""
    if device.type == "cpu":
        return _C.judge_device(None)
    is_nvidia = device.type == "cuda" and not torch.version.hip
    return _C.judge_device(device.index) if is_nvidia else UNTUNED


def describe(
    image: Tensor,
    size: Sequence[int],
    mode: str,
    antialias: bool = False,
    factors: Sequence[float] = (),
) -> _C.Call:
    """A call on a `[..., C, *sides]` tensor. `factors` are those that space the samples, if `size`
    does not."""
    channel = -len(size) - 1
    return _C.Call(
        (math.prod(image.shape[:channel]), *image.shape[channel:]),
        image.stride()[channel:],
        size,
        factors,
        number_of(mode),
        antialias,
        _DTYPES.get(image.dtype),
        image.device.index if image.is_cuda else None,
    )


def number_of(mode: str) -> int:
    return _C.Interpolation.AREA if mode == "area" else MODES[FILTER_NAMES.get(mode, mode)].native
