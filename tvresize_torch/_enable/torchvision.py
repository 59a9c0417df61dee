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
from . import agreement, counts, interpolate, plans
from .counts import MIGHT_DIFFER, NOT_OFFERED, SLOWER, WATCHED
from .hook import Hook
from .plans import FLAGS, SEQUENCES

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

_PLAIN = frozenset([int, bool, str, InterpolationMode, type(None)])


def attach(routed: bool) -> None:
    """If not `routed`, this only keeps torchvision from our `interpolate`."""
    for hook, decide in [(V1_HOOK, _decide_v1), (V2_HOOK, _decide_v2)]:
        if hook.fits:
            fallback = interpolate.HOOK.original if interpolate.HOOK.fits else _torchs_interpolate
            hook.attach(_attempt(hook, decide, routed), hook.original_with(interpolate=fallback))


def detach() -> None:
    V1_HOOK.detach()
    V2_HOOK.detach()


def _attempt(
    hook: Hook, decide: Callable[..., plans.Plan], routed: bool
) -> Callable[..., Tensor | None]:
    original = hook.original
    sealed = hook.original_with(interpolate=torch.compiler.allow_in_graph(_torchs_interpolate))

    def attempt(image: Any, size: Any, *options: Any) -> Tensor | None:
        if is_dynamo_compiling():
            as_it_is = _is_exporting() or (routed and image.is_floating_point())
            return (original if as_it_is else sealed)(image, size, *options)
        if type(image) is not Tensor or is_watched():
            if routed and not hands_off.get():
                counts.passed["torchvision", WATCHED] += 1
            return untouched(original, image, size, *options)  # a handler may call `interpolate`
        if not routed or hands_off.get():
            return None
        if type(size) in SEQUENCES:
            size = tuple(size)
            plain = 0 < len(size) <= 2 and type(size[0]) is type(size[-1]) is int
        else:
            plain = size is None or type(size) is int
        plain = plain and _PLAIN.issuperset(map(type, options)) and type(options[-1]) in FLAGS
        plan = plans.recall(decide, image, size, *options) if plain else NOT_OFFERED
        if isinstance(plan, str):
            counts.passed["torchvision", plan] += 1
            return None
        counts.taken["torchvision"] += 1
        return plan(image)

    return attempt


def _torchs_interpolate(*arguments: Any, **named: Any) -> Tensor:
    return untouched(_originals.interpolate, *arguments, **named)


@torch.compiler.assume_constant_result
def _is_exporting() -> bool:
    """Asked directly, the Dynamo of torch 2.11 always says yes."""
    return torch.compiler.is_exporting()


def _decide_v1(image: Tensor, size: Any, mode: Any, antialias: Any) -> plans.Plan:
    if image.ndim not in (3, 4) or type(size) is not tuple or len(size) != 2 or mode == "lanczos":
        return NOT_OFFERED
    in_bytes = image.dtype == torch.uint8
    if in_bytes and image.is_cpu:
        return MIGHT_DIFFER  # it filters in float32, which no `match` reproduces
    antialias = _widens(mode, antialias)
    if reason := plans.objection(image, size, mode, antialias):
        return reason
    batch = image.unsqueeze(0) if image.ndim == 3 else image
    channels_last = _gives_channels_last(batch, mode, antialias, as_it_is=False)
    if channels_last is None:
        return NOT_OFFERED
    rounded_plane = in_bytes and batch.shape[1] == 1  # gets the usual strides
    return plans.resample(image, size, mode, antialias, channels_last and not rounded_plane)


def _decide_v2(
    image: Tensor, size: Any, interpolation: Any, max_size: Any, antialias: Any
) -> plans.Plan:
    try:
        mode = _internals.v2_interpolation(interpolation).value
        *_, channels, height, width = image.shape
        size = output_size(height, width, size, max_size)
    except (KeyError, TypeError, ValueError):
        return NOT_OFFERED
    if size == [height, width]:
        return SLOWER
    antialias = _widens(mode, antialias)
    if reason := plans.objection(image, size, mode, antialias):
        return reason
    batch = image.reshape(-1, channels, height, width)
    if len(batch) == 1 and batch.is_contiguous(memory_format=torch.channels_last):
        batch = batch.as_strided(batch.shape, (batch.numel(), *batch.stride()[1:]))
    in_bytes = image.dtype == torch.uint8 and (image.is_cpu or MODES[mode].picks)
    channels_last = _gives_channels_last(batch, mode, antialias, as_it_is=in_bytes)
    if channels_last is None:
        return NOT_OFFERED
    resample = plans.resample(image, size, mode, antialias, channels_last and channels > 1)
    if 1 not in image.shape[:-3]:
        return resample
    shape = (*image.shape[:-2], *size)
    return lambda image: resample(image).reshape(shape)  # for the strides of dimensions of 1


def _widens(mode: Any, antialias: Any) -> bool:
    return bool(antialias) and mode not in ("nearest", "nearest-exact")


def _gives_channels_last(batch: Tensor, mode: str, antialias: bool, as_it_is: bool) -> bool | None:
    """Whether `interpolate` would, for `batch` or its float32 copy. None if it would refuse."""
    converted = not (as_it_is or batch.dtype in (torch.float32, torch.float64))
    habits = agreement.habits(batch, torch.float32 if converted else batch.dtype, mode, antialias)
    return habits and habits.channels_last(batch, converted)
