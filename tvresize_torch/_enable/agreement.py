"""What torch's `interpolate` would answer, and whether our kernels answer the same."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .. import _originals
from .._arguments.modes import MODES
from .._internals import always

_LONGEST = 1 << 22  # float32 holds every position along a side up to this
_MOST_VALUES = 1 << 31  # from here on some of torch's kernels refuse


class Habits(NamedTuple):
    """Of torch's result."""

    dtype: torch.dtype
    keeps_channels_last: bool
    ignores_lone_stride: bool  # that of N, where N is 1

    def channels_last(self, batch: Tensor) -> bool:
        """Whether the result for `batch` is, as torch sees from strides that grow from C over W
        and H to N."""
        (images, channels, height, width), (image, channel, row, column) = (
            batch.shape,
            batch.stride(),
        )
        return (
            self.keeps_channels_last
            and 0 < channel * channels <= column
            and column * width <= row
            and channel != row * height
            and (row * height <= image or (images == 1 and self.ignores_lone_stride))
        )


def habits(batch: Tensor, dtype: torch.dtype, mode: str, antialias: bool) -> Habits | None:
    """For `batch` converted to `dtype`. None if torch refuses the call."""
    autocast = torch.is_autocast_enabled("cuda" if batch.is_cuda else "cpu")
    settings = (autocast, torch.are_deterministic_algorithms_enabled())
    channels = min(max(batch.shape[1], 2), 64)
    return _observe(batch.device, dtype, channels, mode, antialias, settings)


@functools.cache
def _observe(
    device: torch.device, dtype: torch.dtype, channels: int, mode: str, antialias: bool, _: object
) -> Habits | None:
    """They depend on torch's release and on its settings, so we ask it with tiny images."""
    pair = torch.zeros(2, 2, 2, channels, dtype=dtype, device=device).permute(0, 3, 1, 2)
    try:
        both, lone = (
            _originals.untouched(_originals.interpolate, batch, 3, mode=mode, antialias=antialias)
            for batch in (pair, pair[0].unsqueeze(0))
        )
    except (RuntimeError, ValueError):
        return None
    return Habits(both.dtype, both.stride(1) == 1, lone.stride(1) == 1)


def might_differ(batch: Tensor, size: Sequence[int], mode: str, factors: Sequence[float]) -> bool:
    """For a valid call. `factors` are those that space the samples, if `size` does not."""
    images, channels, *sides = batch.shape
    height, width = size
    if max(*sides, height, width) > _LONGEST:
        return True
    if max(batch.numel(), images * channels * height * width) >= _MOST_VALUES:
        return True
    if MODES[mode].picks:
        return not (is_plain_ratio(sides, size, factors) and _picks_alike(batch, size, mode))
    if width == 1:  # with antialias, torch's kernels can read the wrong rows
        return True
    if batch.dtype == torch.uint8:
        return not is_plain_ratio(sides, size, factors)
    return may_resample_in_place(sides, size, factors)


def is_plain_ratio(sides: Sequence[int], size: Sequence[int], factors: Sequence[float]) -> bool:
    return not factors or (sides[0] * factors[0], sides[1] * factors[1]) == tuple(size)


def may_resample_in_place(
    sides: Sequence[int], size: Sequence[int], factors: Sequence[float]
) -> bool:
    """Whether an axis may keep its size under a factor other than 1. torch's kernels disagree on
    whether to copy it."""
    return any(
        1 < factor < 2 and not always(new != old)
        for old, new, factor in zip(sides, size, factors, strict=False)
    )


def _picks_alike(batch: Tensor, size: Sequence[int], mode: str) -> bool:
    axes = list(zip(batch.shape[2:], size, strict=True))
    if batch.is_cuda:
        # torch's gradient rounds the inverse ratio, and is only sure to undo an exact one.
        gradient = batch.requires_grad and torch.is_grad_enabled()
        return not gradient or all(math.frexp(new / old)[0] == 0.5 for old, new in axes)
    # torch can round the other way where an output is centred between the first two pixels.
    return mode == "nearest" or not any(
        old == 2 * math.gcd(old, new) != 2 * new for old, new in axes
    )


def match(batch: Tensor, mode: str) -> str:
    """The arithmetic in which torch filters `batch`."""
    in_bytes = batch.dtype == torch.uint8 and batch.is_cpu and not MODES[mode].picks
    return "torchvision" if in_bytes else "none"


def placement(align_corners: bool, factors: Sequence[float]) -> tuple[str, str, list[float]]:
    """Where torch takes its samples, as the `coordinates`, `rounding` and `scales` of our op."""
    if align_corners:
        return "align_corners", "floor", []
    return "default", "floor", [1 / factor for factor in factors]
