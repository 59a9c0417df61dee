"""What to do with an eager call on a tensor: a reason to pass it on, or our call to make."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._arguments.images import is_interleaved
from .._functions import eager
from .._ops import calls
from . import agreement, speed
from .counts import MIGHT_DIFFER, NOT_OFFERED

Plan = str | Callable[[Tensor], Tensor]

# The types of argument that we read. The original makes what it will of any other.
SEQUENCES = frozenset([tuple, list, torch.Size])
FLAGS = frozenset([bool, type(None)])

# Deciding costs as much as resizing a small photo, and most programs repeat their sizes.
remembered: dict[tuple[Any, ...], Plan] = {}
MOST_REMEMBERED = 4096


def recall(decide: Callable[..., Plan], image: Tensor, *arguments: Any) -> Plan:
    """`decide(image, *arguments)`. Equal arguments must mean the same: 2.0 cannot stand for 2."""
    if image.layout is not torch.strided:
        return NOT_OFFERED
    key = (
        decide,
        arguments,
        image.shape,
        image.stride(),
        image.dtype,
        image.device,
        image.requires_grad,
        torch.is_grad_enabled(),
        agreement.settings(image),
    )
    plan = remembered.get(key)
    if plan is None:
        if len(remembered) >= MOST_REMEMBERED:
            remembered.clear()
        plan = remembered[key] = decide(image, *arguments)
    return plan


def objection(
    image: Tensor, size: Sequence[int], mode: str, antialias: bool, factors: Sequence[float] = ()
) -> str | None:
    """To any call on a `[..., C, H, W]` image."""
    if image.numel() == 0 or min(size) < 1:
        return NOT_OFFERED
    if reason := speed.objection(image, size, mode, antialias):
        return reason
    return MIGHT_DIFFER if agreement.might_differ(image, size, mode, factors) else None


def resample(
    image: Tensor,
    size: Sequence[int],
    mode: str,
    antialias: bool,
    channels_last: bool,
    align_corners: bool = False,
    factors: Sequence[float] = (),
) -> Callable[[Tensor], Tensor]:
    """Our quickest call for images like this one."""
    match = agreement.match(image, mode)
    if match is not None:
        factors = ()  # they are the ratios of the sizes
    sampling = agreement.sampling(mode, antialias, align_corners, factors, channels_last)
    sampling = sampling._replace(rule=match) if match else sampling
    usual = not (align_corners or factors) and channels_last == is_interleaved(image)
    quick = usual and tuple(size) != image.shape[-2:]

    def call(image: Tensor) -> Tensor:
        result = eager.resize(image, size, mode, None, antialias, match) if quick else None
        return calls.resample(image, size, *sampling) if result is None else result

    return call
