"""Eager calls of `interpolate` on lines and volumes, and in "area"."""

import math
from typing import Any

from torch import Tensor

from .._arguments.modes import PICKING
from .._arguments.numbers import BIG
from .._internals import is_watched
from .._ops import calls
from . import agreement, plans, speed
from .counts import MIGHT_DIFFER, NOT_OFFERED, SMALL, WATCHED
from .plans import FLAGS, INTEGERS, REALS, SEQUENCES


def plan(
    input: Tensor,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: Any,
    recompute: Any,
    antialias: Any,
) -> plans.Plan:
    shape = () if input.is_nested else input.shape
    axes, scaled = len(shape) - 2, size is None
    if type(mode) is not str or (axes, mode) not in speed.RANK_COSTS:
        return NOT_OFFERED
    given, allowed = (scale_factor, REALS) if scaled else (size, INTEGERS)
    values = given if type(given) in SEQUENCES else (given,) * axes
    if not (
        len(values) == axes
        and type(recompute) in FLAGS
        and (scaled or (scale_factor is None and not recompute))
        and (align_corners is None or (type(align_corners) is bool and mode.endswith("linear")))
        and antialias is False
    ):
        return NOT_OFFERED
    sides = []
    for axis, value in enumerate(values, 2):
        if type(value) not in allowed or not 0 < value < BIG:
            return NOT_OFFERED
        sides.append(int(shape[axis] * value if scaled else value))
    if speed.is_small_rank(input, shape, math.prod(sides), mode):
        return SMALL
    if is_watched():
        return WATCHED
    factors = tuple(values) if scaled and not recompute and mode != "area" else ()
    return plans.recall(_decide, input, tuple(sides), mode, bool(align_corners), factors)


def _decide(
    input: Tensor,
    size: tuple[int, ...],
    mode: str,
    align_corners: bool,
    factors: tuple[float, ...],
) -> plans.Plan:
    if reason := speed.rank_objection(input, size, mode):
        return reason
    habits = agreement.habits(input, input.dtype, mode, False)
    if habits is None or not (input.is_floating_point() or mode in PICKING):
        return NOT_OFFERED
    if agreement.might_differ(input, size, mode, factors):
        return MIGHT_DIFFER
    dtype = habits.dtype  # another under autocast
    channels_last = habits.channels_last(input, converted=dtype != input.dtype)
    sampling = agreement.sampling(mode, False, align_corners, factors, channels_last)
    return lambda input: calls.resample_nd(input.to(dtype), size, *sampling)
