"""Nearest-neighbour resize by ONNX's and TVM's conventions."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _arguments
from .._ops import autograd as _autograd
from .._ops import calls as _calls

_COORDINATES = (
    "asymmetric",
    "half_pixel",
    "pytorch_half_pixel",
    "align_corners",
    "tf_half_pixel_for_nn",
)
# Types that the kernels do not know, and one of the same width that they do.
_AS_BITS = {
    torch.uint32: torch.int32,
    torch.uint64: torch.int64,
    torch.complex32: torch.int32,
    torch.complex64: torch.int64,
    torch.float8_e4m3fn: torch.uint8,
    torch.float8_e4m3fnuz: torch.uint8,
    torch.float8_e5m2: torch.uint8,
    torch.float8_e5m2fnuz: torch.uint8,
}
_ROUNDINGS = ("floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil")


def resize_nearest(
    input: Tensor,
    size: int | Sequence[int],
    *,
    coordinates: str = "asymmetric",
    rounding: str = "floor",
    layout: str = "NCHW",
) -> Tensor:
    """Picks each output pixel from `input`, keeping its bits. Always returns a new tensor.

    Args:
        input: A tensor with any leading dimensions.
        size: `(height, width)`, or the length of the short side, as in `resize`.
        coordinates: Where output index x lies, in float32, for source extent S and output extent D:
            "asymmetric" x*(S/D); "half_pixel" (x+0.5)*(S/D)-0.5; "pytorch_half_pixel" the same, but
            0 when D is 1; "align_corners" x*((S-1)/(D-1)), or 0 when D is 1;
            "tf_half_pixel_for_nn" (x+0.5)*(S/D).
        rounding: How that becomes an index, which is then clamped to the image: "floor", "ceil",
            "round" (ties to even), "round_prefer_floor" or "round_prefer_ceil".
        layout: As in `resize`; "NCHW8c" means `[N, C/8, H, W, 8]`.
    """
    _arguments.check_image(input, "input")
    if coordinates not in _COORDINATES:
        raise ValueError(f"coordinates must be one of {_COORDINATES}, got {coordinates!r}")
    if rounding not in _ROUNDINGS:
        raise ValueError(f"rounding must be one of {_ROUNDINGS}, got {rounding!r}")
    if size is None:
        raise TypeError("size must be an integer or (height, width), got None")
    if input.dtype in _AS_BITS and not _autograd.needs_grad([input]):
        bits = input.view(_AS_BITS[input.dtype])
        rule = {"coordinates": coordinates, "rounding": rounding, "layout": layout}
        return resize_nearest(bits, size, **rule).view(input.dtype)
    last = _arguments.channels_are_last(layout, input)
    image = input.movedim(-1, -3) if last else input
    new_size = _arguments.output_size(image.shape[-2], image.shape[-1], size, None)
    result = _calls.resize_nearest(image, new_size, coordinates, rounding)
    return result.movedim(-3, -1) if last else result
