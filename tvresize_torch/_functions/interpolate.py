"""`torch.nn.functional.interpolate` for lines, images and volumes."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _internals, _originals
from .._arguments import interpolation, numbers
from .._arguments.images import is_channels_last, is_interleaved
from .._arguments.modes import torch_has
from .._ops import devices, for_onnx, run
from .._ops.library import Sampling
from .stepwise import is_for_onnx

_HALVES = (torch.float16, torch.bfloat16)
_WIDENS: dict[tuple[str, int], bool] = {}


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

    sides, name, scales = interpolation.read(input.shape, *arguments)
    if input.dtype in _HALVES and _is_autocast(input, mode, antialias):
        input = input.float()
    coordinates = "align_corners" if align_corners else "default"
    sampling = (name, bool(antialias), coordinates, "floor", scales, False)
    if is_image:
        return run.resample(input, sides, *sampling, is_interleaved(input))
    # The Autograd kernel restates it too, but inference mode skips that.
    if is_for_onnx() and (same := for_onnx.restate(input, sides, Sampling(*sampling))) is not None:
        return same
    # torch makes lines contiguous except in "area", and volumes only in "area".
    keeps_format = axes < 3 if mode == "area" else axes == 3
    return run.resample(
        input, sides, *sampling, keeps_format and is_channels_last(input, axes, True)
    )


def _is_left_to_torch(input: Tensor, mode: str, antialias: bool) -> bool:
    """For a line, a volume or "area". The tracer follows sizes only through torch's own ops."""
    if numbers.is_jit_tracing():
        return torch_has(input, mode, antialias)
    return not (devices.has_kernels(input) or antialias or mode == "tricubic")


def _is_autocast(input: Tensor, mode: str, antialias: bool) -> bool:
    """Whether torch would make this call in float32."""
    if mode == "area":
        return input.ndim == 5 and input.is_cpu and torch.is_autocast_enabled("cpu")
    if not (input.is_cuda and torch.is_autocast_enabled("cuda")):
        return False
    if antialias or mode not in ("bilinear", "bicubic", "trilinear"):
        return True
    return not torch.are_deterministic_algorithms_enabled() or _widens(
        input.device, input.ndim, mode
    )


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _widens(device: torch.device, ndim: int, mode: str) -> bool:
    """In deterministic mode, torch computes some modes from ops that autocast leaves alone. Which
    ones depends on its release, so it is asked."""
    if (mode, ndim) not in _WIDENS:
        with _internals.unseen_by_handlers(), _internals.unseen_by_modes():
            tiny = torch.zeros([1] * ndim, dtype=torch.float16, device=device)
            result = _originals.untouched(
                inspect.unwrap(_originals.interpolate), tiny, 1, mode=mode
            )
        _WIDENS[mode, ndim] = result.dtype == torch.float32
    return _WIDENS[mode, ndim]
