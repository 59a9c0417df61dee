"""How the library's result of a step would lie in memory.

A step that we don't know can tell: noise is drawn in memory order, `view` needs certain strides,
and a convolution chooses its kernel by them. So we make such a step's input only where these few
rules say what the strides are. Anywhere else, the layout is None and the library makes it.
"""

from typing import Literal, TypeAlias

import numpy as np
from torch import Tensor

Layout: TypeAlias = Literal["planar", "interleaved", "planar crop", "interleaved crop"] | None

# What a new tensor can be. The other two are views, with gaps between their rows.
DENSE: tuple[Layout, ...] = ("planar", "interleaved")
PLANAR: tuple[Layout, ...] = ("planar", "planar crop")

# For each kind of step, the result's layout by the input's. A resize's depends on torch's release.
Change: TypeAlias = dict[Layout, Layout]
SHORTENED: Change = {
    "planar": "planar crop",
    "planar crop": "planar crop",
    "interleaved crop": "interleaved crop",
}
NARROWED: Change = SHORTENED | {"interleaved": "interleaved crop"}
MAYBE_COPIED: Change = {layout: layout for layout in DENSE}
COPIED: Change = MAYBE_COPIED | {"planar crop": "planar", "interleaved crop": "interleaved"}
PADDED: Change = dict.fromkeys(COPIED, "planar")


def of(image: Tensor | np.ndarray) -> Layout:
    """That of a real `[..., C, H, W]` image."""
    shape = image.shape
    channels, height, width = shape[-3:]
    if 1 in (channels, height, width):  # the stride of such a dimension follows no rule
        return None
    if isinstance(image, Tensor):
        strides = image.stride()
    else:
        strides = tuple([stride // image.itemsize for stride in image.strides])
    plane, row, column = strides[-3:]
    if column == 1:
        gaps = [strides[i] - shape[i + 1] * strides[i + 1] for i in range(len(shape) - 1)]
        return None if min(gaps) < 0 else "planar crop" if any(gaps) else "planar"
    if len(shape) == 3 and (plane, column) == (1, channels) and row >= width * channels:
        return "interleaved" if row == width * channels else "interleaved crop"
    return None
