"""`torch.nn.functional.interpolate` for images and feature maps."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _originals
from .._arguments import numbers
from .._arguments.images import is_interleaved
from .._arguments.modes import MODES
from .._internals import surely
from .._ops import calls

_TORCHS_MODES = tuple(name for name, mode in MODES.items() if mode.in_torchvision)


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes an `[N, C, H, W]` tensor, with the arguments of torch's `interpolate`.

    The gradient has the same bits on every run. Other ranks, quantized tensors and the mode "area"
    go to torch.

    Args:
        input: A tensor with any strides.
        size: `(height, width)`, or one number for both.
        scale_factor: Instead of `size`: one factor, or one for each axis. The sides are rounded
            down, but the samples stay `1 / scale_factor` apart.
        mode: "nearest", "nearest-exact", "bilinear", "bicubic" or "lanczos".
        align_corners: For the filters: whether the centres of the corner pixels coincide, instead
            of their outer edges.
        recompute_scale_factor: Whether `scale_factor` sets only the size.
        antialias: Whether a filter widens to cover every source pixel when shrinking.
    """
    arguments: Any = (size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    if not isinstance(input, Tensor):
        if torch.overrides.has_torch_function_unary(input):  # a torch.fx proxy
            return torch.overrides.handle_torch_function(interpolate, (input,), input, *arguments)
        raise TypeError(f"input must be a tensor, got {type(input).__name__}")
    if input.ndim != 4 or mode == "area" or input.is_quantized:
        return _originals.interpolate(input, numbers.plain(size), *arguments[1:])

    _check_mode(mode, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor must be given")
    scales = []
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("recompute_scale_factor applies to scale_factor, but size was given")
        sides = [numbers.integer(side, "size") for side in _pair(size, "size")]
        numbers.check_magnitude(sides, "size")
    else:
        numbers.check_not_traced(input.shape[2], "the size that scale_factor gives")
        factors = [_factor(factor) for factor in _pair(scale_factor, "scale_factor")]
        sides = [torch.sym_int(input.shape[2 + axis] * factors[axis]) for axis in range(2)]
        if not (recompute_scale_factor or align_corners):
            scales = [1 / factor for factor in factors]
    if surely((sides[0] < 1) | (sides[1] < 1)):
        given = f"size {size}" if size is not None else f"scale_factor {scale_factor}"
        raise ValueError(f"with {given}, the result would be {sides[0]}x{sides[1]}")

    half = input.dtype in (torch.float16, torch.bfloat16)
    if half and input.is_cuda and torch.is_autocast_enabled("cuda"):
        input = input.float()
    coordinates = "align_corners" if align_corners else "default"
    sampling = (mode, bool(antialias), coordinates, "floor", scales, False)
    return calls.resample(input, sides, *sampling, is_interleaved(input))


def _check_mode(mode: str, align_corners: bool | None, antialias: bool) -> None:
    if mode not in _TORCHS_MODES:
        raise NotImplementedError(
            f"mode must be one of {(*_TORCHS_MODES, 'area')} for 4-D input, got {mode!r}"
        )
    if MODES[mode].picks and (align_corners is not None or antialias):
        raise ValueError(f"align_corners and antialias apply to the filters, not to {mode!r}")
    if MODES[mode].needs_antialias and (align_corners or not antialias):
        raise ValueError(f"mode {mode!r} requires antialias=True, and no align_corners")


def _pair(value: Any, name: str) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        return value, value
    if len(value) != 2:
        raise ValueError(f"{name} must be one number or two for 4-D input, got {value!r}")
    return value


def _factor(value: Any) -> float:
    factor = numbers.real(value, "scale_factor")
    if not 0 < factor < 2**31:
        raise ValueError(f"scale_factor must be positive and below 2^31, got {value!r}")
    return factor
