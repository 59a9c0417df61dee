"""The two functions in which torchvision resizes a tensor, for v1 and for v2.

Crops, tv_tensors and PIL images are dealt with before them. Both call `interpolate`, on a float32
copy where it lacks the dtype. A call goes one of three ways:

- A plain tensor goes straight to our op. That skips the copy, but gives the strides it leads to.
- Where autograd, a subclass or a mode takes part, the original runs with a routed `interpolate`.
- A call that we pass on gets torch's own `interpolate`: ours could round an integer the other way.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as v2

from .. import _internals, _originals
from .._arguments.modes import INTERPOLATE_MODES, MODES, PICKING
from .._arguments.numbers import BIG, SEQUENCES, as_int
from .._arguments.sizes import output_size
from .._internals import is_watched
from .._ops import library, run
from .._originals import hands_off, untouched
from . import agreement, counts, interpolate, kernels, plans
from .counts import MIGHT_DIFFER, NO_MEMORY, NOT_OFFERED, TAKEN, WATCHED
from .hook import Attempt, Hook
from .plans import Plan

_FLAGS = frozenset([bool, type(None)])
_MODES = frozenset(INTERPOLATE_MODES[4]) - {"area"}
# torchvision works out the other side in the arithmetic of NumPy's or torch's integers.
_IN_OTHER_TYPES = "one side, in other types"

V1_HOOK = Hook(_internals.v1_resize, _internals.V1_MODULE, "img, size, interpolation, antialias")
V2_HOOK = Hook(
    v2.resize_image, _internals.V2_MODULE, "image, size, interpolation, max_size, antialias"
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
    with_our_kernels = hook.original_with(interpolate=_routed_interpolate)

    def attempt(image: Any, *options: Any) -> Tensor | None:
        if is_dynamo_compiling():
            as_it_is = _is_exporting() or (routed and image.is_floating_point())
            return (original if as_it_is else sealed)(image, *options)
        counted = routed and not hands_off.get()
        plan: Plan = WATCHED
        if type(image) is Tensor and not (is_watched() or image.requires_grad):
            if not counted:
                return None
            plan = find_plan(image, *options)
            if not isinstance(plan, str):
                return _carry_out(plan, image)
            if plan is not _IN_OTHER_TYPES:
                counts.add("torchvision", plan)
                return None
        if counted and _may_be_routed(image, hook):
            return untouched(with_our_kernels, image, *options)
        if counted:
            counts.add("torchvision", WATCHED if plan is WATCHED else NOT_OFFERED)
        return untouched(original, image, *options)  # a handler may call `interpolate`

    return attempt


def _carry_out(plan: Callable[[Tensor], Tensor], image: Tensor) -> Tensor | None:
    """torch has other limits, such as on alignment, and needs no workspace."""
    try:
        result, verdict = plan(image), TAKEN
    except ValueError:
        result, verdict = None, NOT_OFFERED
    except torch.OutOfMemoryError:
        result, verdict = None, NO_MEMORY
    counts.add("torchvision", verdict)
    return result


def _may_be_routed(image: Any, hook: Hook) -> bool:
    if not (isinstance(image, Tensor) and interpolate.HOOK.fits):
        return False
    with _internals.unseen_by_handlers():
        keeps_bytes = image.dtype == torch.uint8 and (hook is V2_HOOK or image.is_cuda)
        return keeps_bytes or image.is_floating_point()


def _routed_interpolate(
    input: Tensor, size: Any, mode: str, align_corners: bool | None, antialias: bool
) -> Tensor:
    arguments = (input, size, None, mode, align_corners, None, antialias)
    result = interpolate.attempt(*arguments, "torchvision")
    return interpolate.HOOK.original(*arguments) if result is None else result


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
            return _IN_OTHER_TYPES if _is_one_side(size, max_size, as_int) else NOT_OFFERED
    except (IndexError, RuntimeError, ValueError):
        return NOT_OFFERED  # too few dimensions, a bad size, a nested tensor
    if type(height) is not int or type(width) is not int:
        height, width = as_int(height), as_int(width)
    if height is None or width is None or type(antialias) not in _FLAGS:
        return NOT_OFFERED
    if height == old_height and width == old_width:
        return _itself if decide is _decide_v2 and mode != "lanczos" else NOT_OFFERED
    return plans.recall(
        decide, image, (height, width), mode, antialias is True and mode not in PICKING
    )


def _itself(image: Tensor) -> Tensor:
    return image


def _is_one_side(size: Any, max_size: Any, read: Callable[[Any], Any] = lambda n: n) -> bool:
    side = size[0] if type(size) in SEQUENCES and len(size) == 1 else size
    return all(number is None or type(read(number)) is int for number in (side, max_size))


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
    return _resize(image, size, mode, antialias, channels_last and not rounded_plane)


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
    resample = _resize(image, size, mode, antialias, channels_last and batch.shape[1] > 1)
    if 1 not in image.shape[:-3]:
        return resample
    shape = (*image.shape[:-2], *size)
    return lambda image: resample(image).reshape(shape)  # for the strides of dimensions of 1


def _objection(image: Tensor, size: tuple[int, int], mode: str, antialias: bool) -> str | None:
    if mode not in _MODES or not all(0 < side < BIG for side in size):
        return NOT_OFFERED
    if (verdict := kernels.judge_device(image.device)) == TAKEN:
        verdict = kernels.describe(image, size, mode, antialias).against_torchvision()
    return None if verdict == TAKEN else verdict


def _resize(
    image: Tensor, size: tuple[int, int], mode: str, antialias: bool, channels_last: bool
) -> Callable[[Tensor], Tensor]:
    """Our call for images like this one."""
    in_bytes = image.dtype == torch.uint8 and image.is_cpu and mode not in PICKING
    sampling = library.Sampling(
        mode,
        antialias,
        channels_last=channels_last,
        rule="torchvision" if in_bytes else "none",
        threads=not in_bytes or image.shape[-3] > 4,  # as in csrc/torch/aten/kernels.cpp
    )
    return lambda image: run.resample(image, size, *sampling)


def _gives_channels_last(batch: Tensor, mode: str, antialias: bool, as_it_is: bool) -> bool | None:
    """Whether `interpolate` would, for `batch` or its float32 copy. None if it would refuse."""
    converted = not (as_it_is or batch.dtype in (torch.float32, torch.float64))
    habits = agreement.habits(batch, torch.float32 if converted else batch.dtype, mode, antialias)
    return habits and habits.channels_last(batch, converted)
