"""The steps that we know, of transformers' two back ends and of the functions that they call."""

from collections.abc import Callable, Hashable
from functools import cache, partial
from operator import is_
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

from ... import _internals
from ..._calls import Calls
from ..._inputs.lists import copy_of
from .. import check, geometry, methods, sources
from ..calls import CUSTOMISED, DIFFERS, NotFusable
from ..deferred import Deferred, Step, apply
from ..fusion import Fusion
from ..handles import Handle, TensorHandle, handle_of
from ..origins import is_from
from ..plan import Plan
from ..tables import key_of
from .session import Arguments, Options, Ours, Session, closed

_CHANNELS_FIRST = dict.fromkeys(["data_format", "input_data_format"], "channels_first")


def _holds(function: Hashable, example: Step, arrays: bool, floats: bool = False) -> bool:
    """Whether the example's `record` agrees with the library's `function`."""
    ours, images = partial(Deferred.then, step=example), check.arrays if arrays else check.tensors
    return check.once(function, lambda: check.agree(ours, example, images(), floats))


def _refuse(*_: Any, **__: Any) -> Plan:
    raise NotFusable(DIFFERS)


def _after(step: Step, image: Any, calls: Calls) -> Any:
    """`image`, which is real or a handle, after `step`."""
    image = image.deferred if isinstance(image, Handle) else image
    result = apply(step, image, calls, takes_gpu=False, takes_arrays=True)
    if type(result) is not Deferred:
        return result
    if result.parents[0] is image:
        return handle_of(result)
    # A new pass, on an image that the processor's code also holds, and may change.
    if not result.is_new:
        return result.real()
    result.plans[0].source.keep()
    return handle_of(result.unstack())


# ---- torchvision's functions ----


def _resized(plan: Plan, size: Any, interpolation: Any, max_size: Any, antialias: Any) -> Plan:
    sides = _internals.resized_size(plan.sides(), size, max_size)
    return methods.as_torchvision(plan.ready_for(sides), sides, interpolation, antialias)


def _as_rgb(plan: Plan) -> Plan:
    if plan.table.channels < 3:
        raise NotFusable("it changes the number of channels")
    return plan


def _register(function: Any, record: Callable[..., Plan], *example: Any) -> None:
    """Makes torchvision's `function` defer a handle."""
    name = function.__name__
    holds = cache(lambda: _holds(function, Step(name, record, function, example), arrays=False))

    @_internals.register_kernel(function, TensorHandle)  # type: ignore[untyped-decorator]
    def kernel(image: Handle, *arguments: Any, **options: Any) -> Any:
        step = Step(name, record if holds() else _refuse, function, arguments, options)
        return _after(step, image, image.deferred.calls)


if _internals.register_kernel is not None:
    _register(F.resize, _resized, 9, InterpolationMode.BICUBIC, 11, True)
    _register(F.crop, Plan.crop, 1, 2, 7, 9)
    _register(F.center_crop, geometry.center_crop, [8, 21])
    _register(F.pad, geometry.pad, [1, 2, 3, 4], 7, "constant")
    _register(F.grayscale_to_rgb, _as_rgb)

# ---- transformers' functions, which its methods find among their globals ----


def deferring(session: Session, example: Step) -> Callable[..., Any]:
    """The example's function of one `[C, H, W]` image, for handles too."""
    name, function, calls = example.name, example.function, session.calls
    if not is_from(function, ("transformers",)):
        return partial(session.outside, CUSTOMISED, function)
    record = example.record if _holds(function, example, session.uses_arrays) else _refuse

    def ours(*arguments: Any, **options: Any) -> Any:
        if not arguments:
            return function(**options)
        return _after(Step(name, record, function, arguments[1:], options, 3), arguments[0], calls)

    return ours


def resize_array(session: Session, function: Any) -> Callable[..., Any]:
    """It turns an array into a PIL image, and back."""
    example = {"size": (7, 23), "resample": 3, "reducing_gap": None, **_CHANNELS_FIRST}
    return deferring(session, Step("resize", _resized_array, function, (), example))


def _resized_array(plan: Plan, size: Any, resample: Any, reducing_gap: Any, **formats: Any) -> Plan:
    if formats != _CHANNELS_FIRST or reducing_gap is not None:
        raise NotFusable("it resizes with a reducing_gap, or with channels last")
    if not plan.table.is_identity:  # it would go back to bytes first
        raise NotFusable("it resizes converted values")
    resized = methods.as_pillow(plan.ready_for(size), size, resample)
    return resized.copied(np.ndarray, "interleaved")


# ---- The back ends' methods. The first argument is the image. ----


def _values(arguments: Arguments, options: Options) -> Arguments:
    """All of a call but its image."""
    return (*arguments[1:], *options, *options.values()) if options else arguments[1:]


def _are(values: Arguments, others: Arguments) -> bool:
    """Whether they are the very same objects."""
    return len(values) == len(others) and all(map(is_, values, others))


def resize_tensor(session: Session, method: Any) -> Ours:
    """It ends in torchvision's function, which only a handle brings to us. Tiles are resized to
    the size that they have. Once that has given one back, so will the very same arguments."""
    idle_shape: tuple[int, ...] | None = None
    idle_values: Arguments = ()

    def ours(arguments: Arguments, options: Options) -> Any:
        nonlocal idle_shape, idle_values
        image = arguments[0]
        if type(image) is TensorHandle and (before := image.deferred).value is None:
            if before.shape == idle_shape and _are(idle_values, _values(arguments, options)):
                session.calls.taken["resize"] += 1
                return image
            resized = method(*arguments, **options)
            if type(resized) is TensorHandle and resized.deferred.shape == before.shape:
                idle_shape, idle_values = before.shape, _values(arguments, options)
            return resized
        if isinstance(image, Handle):
            return method(*arguments, **options)
        reason = sources.objection(image)
        if reason or type(image) is not Tensor:
            session.calls.passed["resize", reason or "its input is a tv_tensor"] += 1
            return method(*arguments, **options)
        known = Deferred.of(image, session.calls)
        known.real()
        return method(handle_of(known), *arguments[1:], **options)

    return ours


# Functions of single values, each with an example of its arguments.
POINTWISE = {
    "rescale": (1 / 251,),
    "normalize": ((0.1, 0.2, 0.3), (0.7, 0.6, 0.5)),
    "rescale_and_normalize": (True, 1 / 251, True, (0.1, 0.2, 0.3), (0.7, 0.6, 0.5)),
}


# The models whose own version of one of those is such a function too.
OWN_POINTWISE = {("Llama4ImageProcessor", "rescale_and_normalize")}


def pointwise(session: Session, method: Any) -> Ours:
    """Images that get the very same arguments, as a batch's usually do, share one step."""
    name, arrays = method.__name__, session.uses_arrays
    step = _on_table(session.fusion, method, POINTWISE[name], {})
    holds = _holds(method.__func__, step, arrays, floats=name == "normalize" and not arrays)
    last: Arguments | None = None

    def ours(arguments: Arguments, options: Options) -> Any:
        nonlocal last, step
        values = _values(arguments, options)
        if last is None or not _are(values, last):
            last, step = values, _on_table(session.fusion, method, arguments[1:], options)
            step.record = step.record if holds else _refuse
        return _after(step, arguments[0], session.calls)

    return ours


def _on_table(fusion: Fusion, method: Any, arguments: Arguments, options: Options) -> Step:
    """The library's own method runs on the table, instead of on the image."""
    arguments = tuple(map(_as_it_is_now, arguments))
    options = {name: _as_it_is_now(value) for name, value in options.items()}
    key = None

    def run(image: Any) -> Any:
        return closed(method, image, *arguments, **options)

    def record(plan: Plan) -> Plan:
        nonlocal key
        if key is None:
            if method.__name__ == "normalize" and (options.get("inplace") or arguments[2:]):
                raise NotFusable("it works in place")
            key = fusion, method.__func__, key_of((*arguments, *options.values())), *options
        if plan.kind is np.ndarray:
            return plan.convert(key, lambda ramp: torch.as_tensor(run(ramp.numpy())))
        return plan.convert(key, run)

    return Step(method.__name__, record, run)


def _as_it_is_now(argument: Any) -> Any:
    """An override may change a mean in place before the step is replayed."""
    return argument[:] if type(argument) is list else copy_of(argument, "an argument")
