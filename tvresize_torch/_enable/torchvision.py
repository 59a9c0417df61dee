"""The two functions in which torchvision resizes a tensor, for v1 and for v2.

Crops, tv_tensors and PIL images are dealt with before them. Both call `interpolate`, on a float32
copy where it lacks the dtype. We skip that copy, but give the result the strides that it leads to.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as v2

from .. import _internals, _originals
from .._arguments.modes import MODES
from .._arguments.sizes import output_size
from .._ops import calls
from . import agreement, speed
from .hook import Hook
from .reasons import MIGHT_DIFFER, NOT_OFFERED, SLOWER, WATCHED


def attempt_v1(image: Any, size: Any, mode: Any, antialias: Any) -> Tensor | str:
    if type(image) is not Tensor or _internals.is_watched():
        return WATCHED
    if image.ndim not in (3, 4) or type(size) not in (list, tuple) or len(size) != 2:
        return NOT_OFFERED
    if type(mode) is not str or mode == "lanczos":
        return NOT_OFFERED
    plan = _plan(image, size, None, mode, antialias)
    if isinstance(plan, str):
        return plan
    if image.dtype == torch.uint8 and image.is_cpu:
        return MIGHT_DIFFER  # it filters in float32, which no `match` reproduces
    if image.ndim == 4:
        return _resize(image, *plan, _is_converted(image))
    result = _resize(image.unsqueeze(0), *plan, _is_converted(image))
    return result if isinstance(result, str) else result.squeeze(0)


def attempt_v2(
    image: Any, size: Any, interpolation: Any, max_size: Any, antialias: Any
) -> Tensor | str:
    if type(image) is not Tensor or _internals.is_watched():
        return WATCHED
    if type(interpolation) is not InterpolationMode:
        try:
            interpolation = _internals.v2_interpolation(interpolation)
        except (KeyError, TypeError, ValueError):  # also if there is no such function
            return NOT_OFFERED
    plan = _plan(image, size, max_size, interpolation._value_, antialias)
    if isinstance(plan, str):
        return plan
    *leading, channels, height, width = image.shape
    batch = image.reshape(-1, channels, height, width)
    if batch.shape[0] == 1 and batch.is_contiguous(memory_format=torch.channels_last):
        batch = batch.as_strided(batch.shape, (batch.numel(), *batch.stride()[1:]))
    in_bytes = image.dtype == torch.uint8 and (image.is_cpu or MODES[plan[1]].picks)
    result = _resize(batch, *plan, _is_converted(image) and not in_bytes)
    return result if isinstance(result, str) else result.reshape(*leading, channels, *plan[0])


def _plan(
    image: Tensor, size: Any, max_size: Any, mode: str, antialias: Any
) -> tuple[list[int], str, bool] | str:
    """The result's size, the mode and antialias; or why the call is not worth a closer look."""
    if image.is_nested or mode not in speed.MODES or type(antialias) not in (bool, type(None)):
        return NOT_OFFERED
    shape, values = image.shape, image.numel()
    if len(shape) < 3 or values == 0 or not _are_integers(size, max_size):
        return NOT_OFFERED
    old_height, old_width = shape[-2], shape[-1]
    try:
        height, width = output_size(old_height, old_width, size, max_size)
    except ValueError:
        return NOT_OFFERED
    if height == old_height and width == old_width:
        return SLOWER
    antialias = bool(antialias) and not MODES[mode].picks
    planes = values // (old_height * old_width)
    reason = speed.objection(image, planes, old_height, old_width, height, width, mode, antialias)
    return reason or ([height, width], mode, antialias)


def _are_integers(size: Any, max_size: Any) -> bool:
    if max_size is not None and type(max_size) is not int:
        return False
    if type(size) in (list, tuple, torch.Size):
        return 0 < len(size) <= 2 and type(size[0]) is type(size[-1]) is int
    return size is None or type(size) is int


def _is_converted(image: Tensor) -> bool:
    return image.dtype not in (torch.float32, torch.float64)


def _resize(
    batch: Tensor, size: list[int], mode: str, antialias: bool, converted: bool
) -> Tensor | str:
    habits = agreement.habits(batch, torch.float32 if converted else batch.dtype, mode, antialias)
    if habits is None:
        return NOT_OFFERED
    if agreement.might_differ(batch, size, mode, ()):
        return MIGHT_DIFFER
    copy = torch.empty_like(batch, device="meta") if converted else batch
    channels_last = habits.channels_last(copy)
    placement, match = agreement.placement(False, ()), agreement.match(batch, mode)
    return calls.resample(batch, size, mode, antialias, *placement, False, channels_last, match)


def for_dynamo(hook: Hook, routed: bool) -> Callable[..., Tensor]:
    """What Dynamo traces in place of a hooked function. It is the original, but only a floating
    image, and only if `routed`, gets an `interpolate` that may become our op."""
    names = {k: v for k, v in hook.function.__globals__.items() if k != "__name__"}
    sealed = hook.copy(names | {"interpolate": torch.compiler.allow_in_graph(_torchs_interpolate)})
    original = hook.original

    def trace(image: Any, *arguments: Any) -> Tensor:
        is_open = torch.compiler.is_exporting() or (routed and image.is_floating_point())
        return (original if is_open else sealed)(image, *arguments)

    return trace


def _torchs_interpolate(*arguments: Any, **named: Any) -> Tensor:
    return _originals.untouched(_originals.interpolate, *arguments, **named)


V1_HOOK = Hook(
    _internals.v1_resize,
    "torchvision.transforms._functional_tensor",
    "img, size, interpolation, antialias",
)
V2_HOOK = Hook(
    v2.resize_image,
    "torchvision.transforms.v2.functional._geometry",
    "image, size, interpolation, max_size, antialias",
)
ATTEMPTS: dict[Hook, Callable[..., Tensor | str]] = {V1_HOOK: attempt_v1, V2_HOOK: attempt_v2}
