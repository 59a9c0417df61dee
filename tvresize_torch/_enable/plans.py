"""What to do with an eager call on a tensor: a reason to pass it on, or our call to make."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arguments.modes import MODES, RULES
from .._internals import direct_call
from .._ops import calls, errors, library
from . import agreement
from .counts import NOT_OFFERED

Plan = str | Callable[[Tensor], Tensor]

# The types of argument that we read. The original makes what it will of any other.
SEQUENCES = frozenset([tuple, list, torch.Size])
INTEGERS = frozenset([int, np.int32, np.int64])
REALS = frozenset([int, float, np.float64])
FLAGS = frozenset([bool, type(None)])

# Deciding costs as much as resizing a small photo, and most programs repeat their sizes.
remembered: dict[tuple[Any, ...], Plan] = {}
MOST_REMEMBERED = 4096

_resize_eager = direct_call(library.resize_eager)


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
    if match != "none":
        factors = ()  # they are the ratios of the sizes
    if not (align_corners or factors or image.requires_grad):
        # torch filters up to 4 channels of bytes on one thread, so programs fork around such calls.
        # Its pool of threads would hang them.
        threads = match == "none" or image.shape[-3] > 4
        arguments = (*size, MODES[mode].native, antialias, RULES[match], channels_last, threads)
        return functools.partial(_resize_eagerly, arguments)
    sampling = agreement.sampling(mode, antialias, align_corners, factors, channels_last)
    return lambda image: calls.resample(image, size, *sampling)


def _resize_eagerly(arguments: tuple[int, ...], image: Tensor) -> Tensor:
    try:
        return _resize_eager(image, *arguments)
    except errors.RAISED as error:
        errors.raise_if_ours(error, image)
        raise
