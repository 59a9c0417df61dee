"""`torch.nn.functional.interpolate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import has_torch_function_unary

from .. import _internals, _originals
from .._arguments.modes import MODES
from .._internals import in_dispatch_mode, in_jit_trace
from .._ops import calls
from . import agreement, compiled, speed
from .hook import Hook
from .reasons import MIGHT_DIFFER, NOT_OFFERED, WATCHED

HOOK = Hook(
    _originals.interpolate,
    "torch.nn.functional",
    "input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias",
)

_SEQUENCES = frozenset([tuple, list, torch.Size])
_INTEGERS = frozenset([int, np.int32, np.int64])
_REALS = frozenset([int, float, np.float64])


def attempt(
    input: Any,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: Any,
    recompute_scale_factor: Any,
    antialias: Any,
) -> Tensor | str | None:
    if has_torch_function_unary(input):
        return None  # a handler sees the call first, and will probably make it again
    kind = type(input)
    if (kind is not Tensor and kind is not torch.nn.Parameter) or in_dispatch_mode():
        if _internals.compile_context() is None:
            return WATCHED
        options = (mode, align_corners, recompute_scale_factor, antialias)
        return compiled.interpolate(HOOK.original, input, size, scale_factor, *options)
    if in_jit_trace():
        return WATCHED
    if input.is_nested or type(mode) is not str or mode not in speed.MODES:
        return NOT_OFFERED
    shape = input.shape
    if len(shape) != 4 or type(antialias) is not bool:
        return NOT_OFFERED
    images, channels, old_height, old_width = shape

    if scale_factor is None:
        given, allowed = size, _INTEGERS
    elif size is None:
        given, allowed = scale_factor, _REALS
    else:
        return NOT_OFFERED
    first, second = given if type(given) in _SEQUENCES and len(given) == 2 else (given, given)
    if type(first) not in allowed or type(second) not in allowed:
        return NOT_OFFERED
    if not (0 < first < 2**31 and 0 < second < 2**31):
        return NOT_OFFERED
    if size is None:
        height, width = int(old_height * first), int(old_width * second)
    else:
        height, width = int(first), int(second)

    planes = images * channels
    if reason := speed.objection(
        input, planes, old_height, old_width, height, width, mode, antialias
    ):
        return reason
    if not _are_valid(mode, align_corners, recompute_scale_factor, size):
        return NOT_OFFERED
    factors = () if size is not None or recompute_scale_factor else (first, second)
    return _resize(input, [height, width], mode, antialias, bool(align_corners), factors)


def _are_valid(mode: str, align_corners: Any, recompute_scale_factor: Any, size: Any) -> bool:
    """Of what `agreement.habits` does not try."""
    if any(
        type(flag) not in (bool, type(None)) for flag in (align_corners, recompute_scale_factor)
    ):
        return False
    if recompute_scale_factor and size is not None:
        return False
    if MODES[mode].picks:
        return align_corners is None
    return not (align_corners and MODES[mode].needs_antialias)


def _resize(
    input: Tensor,
    size: list[int],
    mode: str,
    antialias: bool,
    align_corners: bool,
    factors: Sequence[float],
) -> Tensor | str:
    if _internals.is_watched():
        return WATCHED
    habits = agreement.habits(input, input.dtype, mode, antialias)
    match = agreement.match(input, mode)
    if habits is None or 0 in (*size, input.numel()) or (align_corners and match != "none"):
        return NOT_OFFERED
    if agreement.might_differ(input, size, mode, factors):
        return MIGHT_DIFFER
    if habits.dtype != input.dtype:  # under autocast
        input = input.to(habits.dtype)
    channels_last = habits.channels_last(input)
    placement = agreement.placement(align_corners, factors if match == "none" else ())
    return calls.resample(input, size, mode, antialias, *placement, False, channels_last, match)
