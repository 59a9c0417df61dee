"""`torch.nn.functional.interpolate` for lines, images and volumes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _originals
from .._arguments import numbers
from .._arguments.images import is_channels_last, is_interleaved
from .._arguments.modes import INTERPOLATE_MODES, MODES, torch_has
from .._internals import surely
from .._ops import calls, devices, for_onnx
from .._ops.library import Sampling
from .stepwise import is_for_onnx


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes lines, images or volumes, with the arguments of torch's `interpolate`.

    The gradient has the same bits on every run. Quantized tensors go to torch. So do lines, volumes
    and "area" on a device that we have no kernels for, and under `torch.jit.trace`.

    Args:
        input: `[N, C, W]`, `[N, C, H, W]` or `[N, C, D, H, W]`, with any strides.
        size: One side for each axis after `C`, or one number for all.
        scale_factor: Instead of `size`: one factor, or one for each axis. The sides are rounded
            down, but except in "area" the samples stay `1 / scale_factor` apart.
        mode: "nearest", "nearest-exact" or "area", or a filter: "linear" for lines; "bilinear",
            "bicubic" or "lanczos" for images; "trilinear" or "tricubic" for volumes. The nearest
            modes keep torch's float32 rule, which is inexact on sides past 2^24.
        align_corners: For the filters: whether the centres of the corner pixels coincide, instead
            of their outer edges.
        recompute_scale_factor: Whether `scale_factor` sets only the size.
        antialias: Whether a filter widens to cover every source pixel when shrinking.

    Example:
        >>> features = torch.rand(2, 64, 16, 16, requires_grad=True)
        >>> tvr.interpolate(features, scale_factor=2, mode="bilinear").shape
        torch.Size([2, 64, 32, 32])
    """
    arguments: Any = (size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    if not isinstance(input, Tensor):
        if torch.overrides.has_torch_function_unary(input):  # a torch.fx proxy
            return torch.overrides.handle_torch_function(interpolate, (input,), input, *arguments)
        raise TypeError(f"input must be a tensor, got {type(input).__name__}")
    axes = input.ndim - 2
    is_image = axes == 2 and mode != "area"
    if input.is_quantized or (not is_image and _is_left_to_torch(input, mode, antialias)):
        size = size if numbers.is_jit_tracing() else numbers.plain(size)
        return _originals.interpolate(input, size, *arguments[1:])

    interpolation = _interpolation(input.ndim, mode, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor must be given")
    scales = []
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("recompute_scale_factor applies to scale_factor, but size was given")
        sides = [numbers.integer(side, "size") for side in _per_axis(size, axes, "size")]
        numbers.check_magnitude(sides, "size")
    else:
        numbers.check_not_traced(input.shape[2], "the size that scale_factor gives")
        factors = [_factor(factor) for factor in _per_axis(scale_factor, axes, "scale_factor")]
        sides = [torch.sym_int(input.shape[2 + axis] * factors[axis]) for axis in range(axes)]
        if not (recompute_scale_factor or align_corners or mode == "area"):
            scales = [1 / factor for factor in factors]
    for side in sides:
        if surely(side < 1):
            given = f"size {size}" if size is not None else f"scale_factor {scale_factor}"
            raise ValueError(f"with {given}, the result would be {'x'.join(map(str, sides))}")

    if input.dtype in (torch.float16, torch.bfloat16) and _is_autocast(input, mode):
        input = input.float()
    coordinates = "align_corners" if align_corners else "default"
    sampling = (interpolation, bool(antialias), coordinates, "floor", scales, False)
    if is_image:
        return calls.resample(input, sides, *sampling, is_interleaved(input))
    # The Autograd kernel restates it too, but inference mode skips that.
    if is_for_onnx() and (same := for_onnx.restate(input, sides, Sampling(*sampling))) is not None:
        return same
    # torch makes lines contiguous except in "area", and volumes only in "area".
    keeps_format = axes < 3 if mode == "area" else axes == 3
    return calls.resample_nd(input, sides, *sampling, keeps_format and is_channels_last(input))


def _is_left_to_torch(input: Tensor, mode: str, antialias: bool) -> bool:
    """For a line, a volume or "area". The tracer follows sizes only through torch's own ops."""
    if numbers.is_jit_tracing():
        return torch_has(input, mode, antialias)
    return not (devices.has_kernels(input) or antialias or mode == "tricubic")


def _is_autocast(input: Tensor, mode: str) -> bool:
    """Whether torch would make this call in float32."""
    if mode == "area":
        return input.ndim == 5 and input.is_cpu and torch.is_autocast_enabled("cpu")
    return input.is_cuda and torch.is_autocast_enabled("cuda")


def _interpolation(ndim: int, mode: str, align_corners: bool | None, antialias: bool) -> str:
    """The ops' name for `mode`."""
    if ndim not in INTERPOLATE_MODES:
        raise NotImplementedError(f"input must have 3, 4 or 5 dimensions, but has {ndim}")
    modes = INTERPOLATE_MODES[ndim]
    if not isinstance(mode, str) or mode not in modes:
        raise NotImplementedError(
            f"mode must be one of {tuple(modes)} for {ndim}-D input, got {mode!r}"
        )
    name = modes[mode]
    if name == "area" or MODES[name].picks:
        if align_corners is not None or antialias:
            raise ValueError(f"align_corners and antialias apply to the filters, not to {mode!r}")
    elif MODES[name].needs_antialias and (align_corners or not antialias):
        raise ValueError(f"mode {mode!r} requires antialias=True, and no align_corners")
    return name


def _per_axis(value: Any, axes: int, name: str) -> Sequence[Any]:
    is_array = numbers.rank(value) > 0 and (len(value) > 1 or axes == 1)
    if not (is_array or isinstance(value, (list, tuple))):
        return (value,) * axes
    if len(value) != axes:
        counts = ("one number", "one number or two", "one number or three")[axes - 1]
        raise ValueError(f"{name} must be {counts} for {axes + 2}-D input, got {value!r}")
    return value


def _factor(value: Any) -> float:
    factor = numbers.real(value, "scale_factor")
    if not 0 < factor < 2**31:
        raise ValueError(f"scale_factor must be positive and below 2^31, got {value!r}")
    return factor
