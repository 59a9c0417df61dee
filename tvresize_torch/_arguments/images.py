"""Image tensors: what their dimensions mean, how their memory lies, and their limits."""

import math
from typing import Any

import torch
from torch import Tensor

from .._internals import surely
from .numbers import BIG


def channels_are_last(layout: str, image: Tensor | None = None) -> bool:
    """Whether `layout` means [..., H, W, C]. A channel-blocked `image` is such a tensor too."""
    if layout in ("NCHW", "CHW"):
        return False
    if layout in ("NHWC", "HWC"):
        return True
    blocked = isinstance(layout, str) and layout[:4] == "NCHW" and layout[-1] == "c"
    if image is None or not (blocked and layout[4:-1].isdecimal()):
        also = "" if image is None else ", or channel-blocked such as 'NCHW8c'"
        raise ValueError(f"layout must be 'NCHW', 'CHW', 'NHWC' or 'HWC'{also}; got {layout!r}")
    block = int(layout[4:-1])
    if image.ndim < 4 or image.shape[-1] != block:
        raise ValueError(
            f"layout {layout!r} needs shape [N, C/{block}, H, W, {block}], got {list(image.shape)}"
        )
    return True


def check_image(image: Any, name: str) -> None:
    if not isinstance(image, Tensor):
        raise TypeError(f"{name} must be a tensor, got {type(image).__name__}")
    if image.ndim < 3:
        raise ValueError(
            f"{name} needs channel, height and width dimensions, but has shape {list(image.shape)}"
        )


def check_writable(out: Tensor, device: torch.device, input_requires_grad: bool = False) -> None:
    """What an op cannot know of `out`, or would find out too late."""
    if out.device != device:
        raise ValueError(f"out is on {out.device}, but the result is made on {device}")
    if torch.is_grad_enabled() and (input_requires_grad or out.requires_grad):
        raise RuntimeError("out= does not support gradients, but a tensor here requires them")
    if (
        not (torch.compiler.is_compiling() or torch.is_inference_mode_enabled())
        and out.is_inference()
    ):
        raise RuntimeError("out is an inference tensor, which only inference mode may write to")


def check_limits(shape: list[int], itemsize: int, name: str) -> None:
    """The ops' limits, for a tensor of shape [..., C, H, W] that is yet to be made."""
    if math.prod(shape) * itemsize > 1 << 60:
        raise ValueError(f"{name} is too large: it has more than 2^60 bytes")
    if all(shape) and max(math.prod(shape[:-3]), *shape[-3:]) >= BIG:
        raise ValueError(
            f"{name} must have sides, a channel count and an image count below 2^31, got {shape}"
        )


def has_adjacent_channels(image: Tensor, axes: int = 2) -> bool:
    """Whether a [..., C, *axes] tensor has several channels, and they are innermost in memory."""
    return surely(image.stride()[-axes - 1] == 1) and not surely(image.shape[-axes - 1] <= 1)


def is_interleaved(image: Tensor, hwc: bool = False, axes: int = 2) -> bool:
    """Whether the result of resizing a [..., C, *axes] tensor gets its channels innermost.

    A single pixel has adjacent channels in either format. As in torch, the stride of its width
    decides, unless the caller's layout is `hwc`.
    """
    if not has_adjacent_channels(image, axes):
        return False
    if hwc or not surely(image.stride()[-1] == 1):
        return True
    return not all(surely(side == 1) for side in image.shape[-axes:])


def is_channels_last(image: Tensor, axes: int, batched: bool = False) -> bool:
    """torch's stricter rule: the strides also grow from C over W, H and D, and on to any N."""
    if not is_interleaved(image, axes=axes):
        return False
    shape, strides = image.shape, image.stride()
    least = shape[-axes - 1]
    for axis in range(-1, -axes - 1, -1):
        if surely(strides[axis] < least):
            return False
        least = strides[axis] * shape[axis]
    return not (batched and surely(shape[0] > 1) and surely(strides[0] < least))
