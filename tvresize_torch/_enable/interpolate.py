"""`torch.nn.functional.interpolate`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter
from torch.overrides import has_torch_function_unary

from .. import _originals
from .._arguments.modes import MODES
from .._arguments.numbers import BIG
from .._internals import compile_context, in_dispatch_mode, in_jit_trace, is_watched
from .._originals import hands_off
from . import agreement, compiled, counts, plans, speed
from .counts import NOT_OFFERED, SMALL, WATCHED
from .hook import Hook
from .plans import FLAGS, SEQUENCES

HOOK = Hook(
    _originals.interpolate,
    "torch.nn.functional",
    "input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias",
)

_INTEGERS = frozenset([int, np.int32, np.int64])
_REALS = frozenset([int, float, np.float64])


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
        options = (mode, align_corners, recompute, antialias)
        return compiled.interpolate(HOOK.original, input, size, scale_factor, *options)
    if in_jit_trace():
        return _pass_on(WATCHED)

    if input.is_nested or type(mode) is not str or mode not in speed.MODES:
        return _pass_on(NOT_OFFERED)
    shape, given = input.shape, size if scale_factor is None else scale_factor
    first, second = given if type(given) in SEQUENCES and len(given) == 2 else (given, given)
    allowed = _INTEGERS if scale_factor is None else _REALS
    if len(shape) != 4 or type(first) not in allowed or type(second) not in allowed:
        return _pass_on(NOT_OFFERED)
    if not (0 < first < BIG and 0 < second < BIG):
        return _pass_on(NOT_OFFERED)
    old = shape.numel()
    new = 1.0 * (shape[0] * shape[1] if scale_factor is None else old) * first * second
    if speed.is_small(input, old, new, mode, antialias is True):
        counts.passed["interpolate", SMALL] += 1
        return None

    if is_watched():
        return _pass_on(WATCHED)
    flags = (align_corners, recompute, antialias)
    if not FLAGS.issuperset(map(type, flags)) or (size is not None and scale_factor is not None):
        return _pass_on(NOT_OFFERED)
    plan = plans.recall(_decide, input, (first, second), size is None, mode, *flags)
    if isinstance(plan, str):
        return _pass_on(plan)
    counts.taken["interpolate"] += 1
    return plan(input)


def _pass_on(reason: str) -> Any:
    counts.passed["interpolate", reason] += 1


def _decide(
    input: Tensor,
    given: tuple[Any, Any],
    scaled: bool,
    mode: str,
    align_corners: bool | None,
    recompute: bool | None,
    antialias: bool | None,
) -> plans.Plan:
    if antialias is None or (recompute and not scaled):
        return NOT_OFFERED
    if align_corners is not None and MODES[mode].picks:
        return NOT_OFFERED
    if align_corners and (mode == "lanczos" or input.dtype == torch.uint8):
        return NOT_OFFERED
    size = [int(old * x if scaled else x) for old, x in zip(input.shape[2:], given, strict=True)]
    factors = given if scaled and not recompute else ()
    if reason := plans.objection(input, size, mode, antialias, factors):
        return reason
    habits = agreement.habits(input, input.dtype, mode, antialias)
    if habits is None:
        return NOT_OFFERED

    dtype = habits.dtype  # another under autocast
    channels_last = habits.channels_last(input, converted=dtype != input.dtype)
    resample = plans.resample(
        input, size, mode, antialias, channels_last, bool(align_corners), factors
    )
    return resample if dtype == input.dtype else lambda input: resample(input.to(dtype))
