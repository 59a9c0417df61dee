"""`resize` for a NumPy array."""

from typing import Any

import numpy as np

from .._arguments.modes import Interpolation
from .._arguments.sizes import Size
from .._arguments.streams import Stream
from .._inputs import arrays
from . import tensors

# size, interpolation, max_size, antialias, match
Steps = tuple[Size, Interpolation, int | None, bool | None, str | None]


def resize(
    array: np.ndarray, steps: Steps, layout: str | None, out: Any, stream: Stream | None
) -> np.ndarray:
    axis = arrays.channel_axis(layout)
    target = None
    if out is not None:
        _check_out(out, array)
        target = arrays.Image(out, axis, "out").tensor
        array = array.copy() if arrays.is_backwards(array, axis) else array
    image = arrays.Image(array, axis, "inpt")
    result = tensors.resize(image.tensor, *steps, layout or "NHWC", target, stream)
    if out is not None:
        return out
    return array if result is image.tensor else image.array_of(result)


def _check_out(out: Any, array: np.ndarray) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, as inpt is, got {type(out).__name__}")
    if not (out.flags.writeable and arrays.is_shareable(out)):
        raise ValueError(
            "out must be writeable and aligned, in native byte order, with no negative stride"
        )
    if out.ndim != array.ndim:
        raise ValueError(f"out must have {array.ndim} dimensions, got shape {list(out.shape)}")
