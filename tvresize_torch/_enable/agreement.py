"""What torch's `interpolate` would answer, and whether our kernels answer the same."""

import functools
import inspect
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .. import _originals
from .._arguments.modes import FILTER_NAMES, PICKING
from .._internals import always
from .._ops.library import Sampling

_LONGEST = 1 << 22  # float32 holds every position along a side up to this
_TOO_MANY = 1 << 31  # values, for some of torch's kernels


class Habits(NamedTuple):
    """Of torch's result."""

    dtype: torch.dtype
    keeps_channels_last: bool
    ignores_lone_stride: bool  # that of N, where N is 1

    def channels_last(self, batch: Tensor, converted: bool) -> bool:
        """Whether the result for `batch`, or for its copy in another dtype, has that format. torch
        looks for strides that grow from C over W, H and D to N."""
        images, channels, *sides = batch.shape
        laid_out = torch.empty_like(batch, device="meta") if converted else batch
        image, channel, *steps = laid_out.stride()
        least = channel * channels
        for side, step in zip(reversed(sides), reversed(steps), strict=True):
            if not 0 < least <= step:
                return False
            least = step * side
        return (
            self.keeps_channels_last
            and channel != least
            and (least <= image or (images == 1 and self.ignores_lone_stride))
        )


def settings(image: Tensor) -> tuple[bool, bool]:
    """Those on which torch's habits depend."""
    autocast = torch.is_autocast_enabled("cuda" if image.is_cuda else "cpu")
    return autocast, torch.are_deterministic_algorithms_enabled()


def habits(batch: Tensor, dtype: torch.dtype, mode: str, antialias: bool) -> Habits | None:
    """For `batch` converted to `dtype`. None if torch refuses the call."""
    shape = (*[2] * (batch.ndim - 1), min(max(batch.shape[1], 2), 64))
    return _observe(batch.device, dtype, shape, mode, antialias, settings(batch))


@functools.cache
def _observe(
    device: torch.device,
    dtype: torch.dtype,
    shape: tuple[int, ...],
    mode: str,
    antialias: bool,
    _: object,
) -> Habits | None:
    """They depend on torch's release and on its settings, so we ask it with tiny images."""
    torchs = inspect.unwrap(_originals.interpolate)  # not a program's wrapper of it
    pair = torch.zeros(shape, dtype=dtype, device=device).movedim(-1, 1)
    try:
        both, lone = (
            _originals.untouched(torchs, batch, 3, mode=mode, antialias=antialias)
            for batch in (pair, pair[0].unsqueeze(0))
        )
    except (RuntimeError, ValueError):
        return None
    return Habits(both.dtype, both.stride(1) == 1, lone.stride(1) == 1)


def might_differ(image: Tensor, size: Sequence[int], mode: str, factors: Sequence[float]) -> bool:
    """For a valid call. `factors` are those that space the samples, if `size` does not."""
    sides = image.shape[-len(size) :]
    planes = image.numel() // sides.numel()
    if max(*sides, *size) > _LONGEST or planes * max(sides.numel(), math.prod(size)) >= _TOO_MANY:
        return True
    # Some kernels read a lone column's wrong rows, and "area" to one pixel has strides of its own.
    if size[-1] == 1 or sides[-1] == 1 < sides.numel():
        return True
    if mode == "area":  # torch's GPU kernels find their windows in 32 bits
        return image.is_cuda and max(map(operator.mul, sides, size)) >= _TOO_MANY
    if mode in PICKING:
        return not (_are_ratios(sides, size, factors) and _picks_alike(image, size, mode))
    if image.dtype == torch.uint8:
        return not _are_ratios(sides, size, factors)
    return may_resample_in_place(sides, size, factors)


def _are_ratios(sides: Sequence[int], size: Sequence[int], factors: Sequence[float]) -> bool:
    return not factors or tuple(map(operator.mul, sides, factors)) == tuple(size)


def may_resample_in_place(
    sides: Sequence[int], size: Sequence[int], factors: Sequence[float]
) -> bool:
    """Whether an axis may keep its size under a factor other than 1. torch's kernels disagree on
    whether to copy it."""
    return any(
        1 < factor < 2 and not always(new != old)
        for old, new, factor in zip(sides, size, factors, strict=False)
    )


def _picks_alike(image: Tensor, size: Sequence[int], mode: str) -> bool:
    axes = list(zip(image.shape[-len(size) :], size, strict=True))
    if image.is_cuda:
        # torch's gradient rounds the inverse ratio, so only a power of two is sure to undo a pick.
        gradient = image.requires_grad and torch.is_grad_enabled()
        return not gradient or all(math.frexp(new / old)[0] == 0.5 for old, new in axes)
    # torch can round the other way where an output is centred between the first two pixels.
    ties = any(old == 2 * math.gcd(old, new) != 2 * new for old, new in axes)
    return mode == "nearest" or not ties


def match(image: Tensor, mode: str) -> str:
    """The arithmetic in which torch filters `image`."""
    in_bytes = image.dtype == torch.uint8 and image.is_cpu and mode not in PICKING
    return "torchvision" if in_bytes else "none"


def sampling(
    mode: str, antialias: bool, align_corners: bool, factors: Sequence[float], channels_last: bool
) -> Sampling:
    """torch's arguments as our op's."""
    mode = FILTER_NAMES.get(mode, mode)
    if align_corners:
        return Sampling(mode, antialias, "align_corners", channels_last=channels_last)
    return Sampling(mode, antialias, scales=[1 / x for x in factors], channels_last=channels_last)
