"""The two functions in which torchvision resizes a tensor, for v1 and for v2.

Crops, tv_tensors and PIL images are dealt with before them. Both call `interpolate`, on a float32
copy where it lacks the dtype. We skip that copy, but give the result the strides that it leads to.
A call that we pass on gets torch's own `interpolate`: ours could round an integer the other way.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as v2

from .. import _internals, _originals
from .._arguments.modes import MODES
from .._arguments.sizes import output_size
from .._internals import is_watched
from .._originals import hands_off, untouched
from . import agreement, counts, interpolate, plans, speed
from .counts import MIGHT_DIFFER, NOT_OFFERED, SMALL, WATCHED
from .hook import Attempt, Hook
from .plans import FLAGS, SEQUENCES, Plan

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


def attach(routed: bool) -> None:
    """If not `routed`, this only keeps torchvision from our `interpolate`."""
    torchs = interpolate.HOOK.original if interpolate.HOOK.fits else _torchs_interpolate
    planners: dict[Hook, Callable[..., Plan]] = {V1_HOOK: _plan_v1, V2_HOOK: _plan_v2}
    for hook, plan in planners.items():
        if hook.fits:
            hook.attach(_attempt(hook, plan, routed), hook.original_with(interpolate=torchs))


def detach() -> None:
    V1_HOOK.detach()
    V2_HOOK.detach()


def _attempt(hook: Hook, find_plan: Callable[..., Plan], routed: bool) -> Attempt:
    original = hook.original
    sealed = hook.original_with(interpolate=torch.compiler.allow_in_graph(_torchs_interpolate))

    def attempt(image: Any, *options: Any) -> Tensor | None:
        if is_dynamo_compiling():
            as_it_is = _is_exporting() or (routed and image.is_floating_point())
            return (original if as_it_is else sealed)(image, *options)
        counted = routed and not hands_off.get()
        if type(image) is not Tensor or is_watched():
            if counted:
                counts.passed["torchvision", WATCHED] += 1
            return untouched(original, image, *options)  # a handler may call `interpolate`
        if not counted:
            return None
        plan = find_plan(image, *options)
        if isinstance(plan, str):
            counts.passed["torchvision", plan] += 1
            return None
        counts.taken["torchvision"] += 1
        return plan(image)

    return attempt


def _torchs_interpolate(*arguments: Any, **named: Any) -> Tensor:
    return untouched(_originals.interpolate, *arguments, **named)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_exporting() -> bool:
    """Asked directly, the Dynamo of torch 2.11 always says yes."""
    return torch.compiler.is_exporting()


def _plan_v1(image: Tensor, size: Any, mode: Any, antialias: Any) -> Plan:
    if image.dtype is torch.uint8 and image.is_cpu:
        return MIGHT_DIFFER  # it filters in float32, which no `match` reproduces
    if type(size) not in SEQUENCES or len(size) != 2 or type(mode) is not str:
        return NOT_OFFERED
    return _plan(_decide_v1, image, size, mode, None, antialias)


def _plan_v2(image: Tensor, size: Any, interpolation: Any, max_size: Any, antialias: Any) -> Plan:
    if type(interpolation) is not InterpolationMode:
        try:
            interpolation = _internals.v2_interpolation(interpolation)
        except (KeyError, TypeError, ValueError):
            return NOT_OFFERED
    return _plan(_decide_v2, image, size, interpolation._value_, max_size, antialias)


def _plan(
    decide: Callable[..., Plan], image: Tensor, size: Any, mode: str, max_size: Any, antialias: Any
) -> Plan:
    try:
        shape = image.shape
        _, old_height, old_width = shape[-3], shape[-2], shape[-1]
        if max_size is None and type(size) in SEQUENCES and len(size) == 2:
            height, width = size
        elif _is_one_side(size, max_size):
            height, width = output_size(old_height, old_width, size, max_size)
        else:
            return NOT_OFFERED
    except (IndexError, RuntimeError, ValueError):
        return NOT_OFFERED  # too few dimensions, a bad size, a nested tensor
    if type(height) is not int or type(width) is not int or type(antialias) not in FLAGS:
        return NOT_OFFERED
    if height == old_height and width == old_width:
        return _itself if decide is _decide_v2 and mode != "lanczos" else NOT_OFFERED
    if mode not in speed.MODES or not (image.dtype in speed.DTYPES or image.requires_grad):
        return NOT_OFFERED
    picks = MODES[mode].picks
    widens = antialias is True and not picks
    # Otherwise no call is too small, because torchvision's own steps cost more than ours.
    if image.requires_grad or (image.is_cuda and (image.dtype == torch.float32 or picks)):
        planes, old = shape[:-2].numel(), old_height * old_width
        if speed.is_small(image, planes, old, height * width, mode, widens):
            return SMALL
    return plans.recall(decide, image, (height, width), mode, widens)


def _itself(image: Tensor) -> Tensor:
    return image


def _is_one_side(size: Any, max_size: Any) -> bool:
    side = size[0] if type(size) in SEQUENCES and len(size) == 1 else size
    return (type(side) is int or size is None) and (max_size is None or type(max_size) is int)


def _decide_v1(image: Tensor, size: tuple[int, int], mode: str, antialias: bool) -> Plan:
    if image.ndim > 4 or mode == "lanczos":
        return NOT_OFFERED
    if reason := _objection(image, size, mode, antialias):
        return reason
    batch = image.unsqueeze(0) if image.ndim == 3 else image
    channels_last = _gives_channels_last(batch, mode, antialias, as_it_is=False)
    if channels_last is None:
        return NOT_OFFERED
    rounded_plane = image.dtype == torch.uint8 and batch.shape[1] == 1  # gets the usual strides
    return plans.resample(image, size, mode, antialias, channels_last and not rounded_plane)


def _decide_v2(image: Tensor, size: tuple[int, int], mode: str, antialias: bool) -> Plan:
    if reason := _objection(image, size, mode, antialias):
        return reason
    batch = image.reshape(-1, *image.shape[-3:])
    if batch.shape[0] == 1 and batch.is_contiguous(memory_format=torch.channels_last):
        batch = batch.as_strided(batch.shape, (batch.numel(), *batch.stride()[1:]))
    in_bytes = image.dtype == torch.uint8 and (image.is_cpu or MODES[mode].picks)
    channels_last = _gives_channels_last(batch, mode, antialias, as_it_is=in_bytes)
    if channels_last is None:
        return NOT_OFFERED
    resample = plans.resample(image, size, mode, antialias, channels_last and batch.shape[1] > 1)
    if 1 not in image.shape[:-3]:
        return resample
    shape = (*image.shape[:-2], *size)
    return lambda image: resample(image).reshape(shape)  # for the strides of dimensions of 1


def _objection(image: Tensor, size: tuple[int, int], mode: str, antialias: bool) -> str | None:
    if reason := speed.objection(image, size, mode, antialias):
        return reason
    return MIGHT_DIFFER if agreement.might_differ(image, size, mode, ()) else None


def _gives_channels_last(batch: Tensor, mode: str, antialias: bool, as_it_is: bool) -> bool | None:
    """Whether `interpolate` would, for `batch` or its float32 copy. None if it would refuse."""
    converted = not (as_it_is or batch.dtype in (torch.float32, torch.float64))
    habits = agreement.habits(batch, torch.float32 if converted else batch.dtype, mode, antialias)
    return habits and habits.channels_last(batch, converted)
