"""What torch's `interpolate` would answer, for the calls that we make in its place."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _originals
from .._arguments.modes import FILTER_NAMES
from .._ops.library import Sampling
from . import kernels


class Habits(NamedTuple):
    """Of torch's result."""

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
    return Habits(both.stride(1) == 1, lone.stride(1) == 1)


def might_differ(image: Tensor, size: Sequence[int], mode: str, factors: Sequence[float]) -> bool:
    """Whether torch's kernels may depart from the rule that ours follow, in a valid call."""
    return kernels.describe(image, size, mode, factors=factors).might_differ()


def spacing_factors(
    axes: int, scale_factor: Any, mode: str, recompute: Any
) -> Sequence[float] | None:
    """Those that space the samples of a valid call: none if its size does. None unless they are
    plain numbers."""
    if scale_factor is None or recompute or mode == "area":
        return ()
    factors = scale_factor if isinstance(scale_factor, (list, tuple)) else (scale_factor,) * axes
    return factors if all(isinstance(factor, (int, float)) for factor in factors) else None


def sampling(
    mode: str, antialias: Any, align_corners: Any, factors: Sequence[float], channels_last: bool
) -> Sampling:
    """torch's arguments as our op's."""
    name = FILTER_NAMES.get(mode, str.__str__(mode))  # of a `str` enum too
    scales = [] if align_corners else [1 / float(factor) for factor in factors]
    coordinates = "align_corners" if align_corners else "default"
    return Sampling(name, bool(antialias), coordinates, scales=scales, channels_last=channels_last)
