"""A box of a tensor, with zeros where it reaches outside."""

import torch
from torch import Tensor

from .._arguments.numbers import is_jit_tracing
from .._internals import surely


def is_inside(image: Tensor, top: int, left: int, height: int, width: int) -> bool:
    """False also where a graph could not tell."""
    if is_jit_tracing():
        return False
    shape = image.shape
    return surely(
        (top >= 0) & (left >= 0) & (top + height <= shape[-2]) & (left + width <= shape[-1])
    )


def padded(image: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    """A copy of any box. Nothing branches on the image's sides, so a trace serves every size."""
    part = image[..., max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    above, before = min(max(-top, 0), height), min(max(-left, 0), width)
    below, after = height - above - part.shape[-2], width - before - part.shape[-1]
    return torch.nn.functional.pad(part, [before, after, above, below])


def crop(image: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    if is_inside(image, top, left, height, width):
        return image[..., top : top + height, left : left + width]
    return padded(image, top, left, height, width)
