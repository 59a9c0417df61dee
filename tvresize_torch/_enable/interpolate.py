"""`torch.nn.functional.interpolate`."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.overrides import has_torch_function_unary

from .. import _originals
from .._arguments.modes import PICKING
from .._arguments.numbers import BIG
from .._internals import UPSAMPLE, compile_context, in_dispatch_mode, in_jit_trace, is_watched
from .._originals import hands_off
from . import agreement, compiled, counts, plans, ranks, speed
from .counts import MIGHT_DIFFER, NOT_OFFERED, SMALL, WATCHED
from .hook import Hook
from .plans import FLAGS, INTEGERS, REALS, SEQUENCES

HOOK = Hook(
    _originals.interpolate,
    "torch.nn.functional",
    "input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias",
)


def attempt(
    input: Any,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: Any,
    recompute: Any,
    antialias: Any,
) -> Tensor | None:
    """A small call pays for every step up to `is_small`, so they are few and written out flat."""
    if hands_off.get() or has_torch_function_unary(input):
        return None  # a handler sees the call first, and usually makes it again
    if (type(input) is not Tensor and type(input) is not Parameter) or in_dispatch_mode():
        if compile_context() is None:
            return _pass_on(WATCHED)
        rest = (mode, align_corners, recompute, antialias)
        return compiled.interpolate(HOOK.original, input, size, scale_factor, *rest)
    if in_jit_trace():
        return _pass_on(WATCHED)
    shape = () if input.is_nested else input.shape
    if len(shape) != 4 or type(mode) is not str or mode not in speed.MODES:
        other = ranks.plan(input, size, scale_factor, mode, align_corners, recompute, antialias)
        if isinstance(other, str):
            return _pass_on(other)
        counts.taken["interpolate"] += 1
        return other(input)

    scaled = size is None
    given, allowed = (scale_factor, REALS) if scaled else (size, INTEGERS)
    pair = given if type(given) in SEQUENCES and len(given) == 2 else (given, given)
    first, second = pair
    if not (
        type(first) in allowed
        and type(second) in allowed
        and type(recompute) in FLAGS
        and (
            0 < first < BIG and 0 < second < BIG
            if scaled
            else scale_factor is None and not recompute
        )
        and (align_corners is None or (type(align_corners) is bool and mode not in PICKING))
        and type(antialias) is bool
    ):
        return _pass_on(NOT_OFFERED)
    images, channels, old_height, old_width = shape
    if scaled:
        height, width = int(old_height * first), int(old_width * second)
    else:
        height, width = int(first), int(second)
    factors = pair if scaled and not recompute else None

    sides, old = (height, width), old_height * old_width
    plan: plans.Plan | None
    if speed.is_small(input, images * channels, old, height * width, mode, antialias):
        plan = SMALL
    elif (plan := speed.objection(input, sides, mode, antialias)) is None:
        options = (mode, antialias, bool(align_corners), tuple(factors or ()))
        plan = WATCHED if is_watched() else plans.recall(_decide, input, sides, *options)
    if not isinstance(plan, str):
        counts.taken["interpolate"] += 1
        return plan(input)

    # torch's function would now repeat our checks and call this kernel. Going there directly wins
    # back the time that we took. In deterministic mode it may choose another filter.
    counts.passed["interpolate", plan] += 1
    kernel = UPSAMPLE.get((mode, antialias))
    if kernel is not None and mode in PICKING:
        return kernel(input, None if factors else sides, factors)
    if kernel is None or torch.are_deterministic_algorithms_enabled():
        return None
    return kernel(input, None if factors else sides, bool(align_corners), factors)


def _pass_on(reason: str) -> Any:
    counts.passed["interpolate", reason] += 1


def _decide(
    input: Tensor,
    size: tuple[int, int],
    mode: str,
    antialias: bool,
    align_corners: bool,
    factors: tuple[float, ...],
) -> plans.Plan:
    habits = agreement.habits(input, input.dtype, mode, antialias)
    filters_bytes = input.dtype == torch.uint8 and mode not in PICKING
    if habits is None or (align_corners and mode == "lanczos"):
        return NOT_OFFERED
    if filters_bytes and (align_corners or input.is_cuda):
        return NOT_OFFERED
    if agreement.might_differ(input, size, mode, factors):
        return MIGHT_DIFFER
    dtype = habits.dtype  # another under autocast
    channels_last = habits.channels_last(input, converted=dtype != input.dtype)
    resample = plans.resample(input, size, mode, antialias, channels_last, align_corners, factors)
    return resample if dtype == input.dtype else lambda input: resample(input.to(dtype))
