"""Nearest-neighbour resize by ONNX's and TVM's conventions."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._arguments.images import channels_are_last, check_image, is_interleaved
from .._arguments.modes import COORDINATES, ROUNDINGS
from .._arguments.sizes import output_size
from .._ops import autograd, run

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

    Example:
        >>> row = torch.tensor([[[10, 20, 30]]])
        >>> tvr.resize_nearest(row, (1, 5), coordinates="align_corners", rounding="ceil")
        tensor([[[10, 20, 20, 30, 30]]])
    """
    check_image(input, "input")
    if coordinates not in COORDINATES:
        raise ValueError(f"coordinates must be one of {COORDINATES}, got {coordinates!r}")
    if rounding not in ROUNDINGS:
        raise ValueError(f"rounding must be one of {ROUNDINGS}, got {rounding!r}")
    if size is None:
        raise TypeError("size must be an integer or (height, width), got None")
    if input.dtype in _AS_BITS and not autograd.needs_grad([input]):
        bits = input.resolve_conj().resolve_neg().view(_AS_BITS[input.dtype])
        rule = {"coordinates": coordinates, "rounding": rounding, "layout": layout}
        return resize_nearest(bits, size, **rule).view(input.dtype)
    last = channels_are_last(layout, input)
    image = input.movedim(-1, -3) if last else input
    new_size = output_size(image.shape[-2], image.shape[-1], size, None)
    result = run.resize_nearest(image, new_size, coordinates, rounding, is_interleaved(image, last))
    return result.movedim(-3, -1) if last else result
