"""The steps that we know, of transformers' two back ends and of the functions that they call."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

from ... import _internals
from .. import check, geometry, methods, sources
from ..calls import DIFFERS, Calls, NotFusable
from ..deferred import Deferred, Step, apply, real
from ..plan import Plan
from ..tables import key_of
from . import code
from .features import handle_of
from .handles import Handle, deferred_of
from .session import Session, closed
from .tensors import TensorHandle

Arguments = tuple[Any, ...]
Options = dict[str, Any]

_CHANNELS_FIRST = dict.fromkeys(["data_format", "input_data_format"], "channels_first")


_verdicts: dict[Hashable, bool] = {}  # whether our rule holds for each of the library's functions


def _judge(function: Hashable, example: Step, images: list[Any]) -> None:
    _verdicts[function] = check.agree(lambda image: image.then(example), example, images)


def _after(step: Step, holds: bool, image: Any, calls: Calls) -> Any:
    """`image`, which is real or a handle, after `step`."""
    image = deferred_of(image)
    if not holds:
        calls.passed[step.name, DIFFERS] += 1
        return step(real(image))
    result = apply(step, image, calls, _borrow)
    if type(result) is not Deferred or result.parents[0] is image:
        return handle_of(result)
    # A new pass, on an image that the processor's code also holds, and may change.
    if not result.is_new:
        return result.real()
    result.plans[0].source.keep()
    return handle_of(result.unstack())


def _borrow(image: Any, calls: Calls) -> Deferred | str:
    if isinstance(image, np.ndarray):
        reason = None if sources.is_array_of_bytes(image) else "its input is not bytes"
    else:
        reason = sources.objection(image, takes_gpu=False)
    return reason or Deferred.of(image, calls)


# ---- torchvision's functions ----


def _resized(plan: Plan, size: Any, interpolation: Any, max_size: Any, antialias: Any) -> Plan:
    sides = _internals.resized_size(plan.sides(), size, max_size)
    return methods.as_torchvision(plan, sides, interpolation, antialias)


def _as_rgb(plan: Plan) -> Plan:
    if plan.channels < 3:
        raise NotFusable("it changes the number of channels")
    return plan


def _center_cropped(plan: Plan, output_size: Any) -> Plan:
    return geometry.center_crop(plan, output_size)


def _padded(plan: Plan, padding: Any, fill: Any, padding_mode: str) -> Plan:
    return geometry.pad(plan, padding, fill, padding_mode)


def _register(function: Any, record: Callable[..., Plan], *example: Any) -> None:
    """Makes torchvision's `function` defer a handle."""
    name = function.__name__

    @_internals.register_kernel(function, TensorHandle)  # type: ignore[untyped-decorator]
    def kernel(image: Handle, *arguments: Any, **options: Any) -> Any:
        if function not in _verdicts:
            _judge(function, Step(name, record, function, example), check.tensors())
        step = Step(name, record, function, arguments, options)
        return _after(step, _verdicts[function], image, image.deferred.calls)


if _internals.register_kernel is not None:
    _register(F.resize, _resized, 9, InterpolationMode.BICUBIC, 11, True)
    _register(F.crop, Plan.crop, 1, 2, 7, 9)
    _register(F.center_crop, _center_cropped, [8, 21])
    _register(F.pad, _padded, [1, 2, 3, 4], 7, "constant")
    _register(F.grayscale_to_rgb, _as_rgb)

# ---- The back ends' methods, as `classes.Ours`. The first argument is the image. ----


def resize_tensor(session: Session, method: Any, arguments: Arguments, options: Options) -> Any:
    """It ends in torchvision's function, which only a handle brings to us."""
    image = arguments[0]
    if isinstance(image, Handle):
        return method(*arguments, **options)
    reason = sources.objection(image, takes_gpu=False)
    if reason or type(image) is not Tensor:
        session.calls.passed["resize", reason or "its input is a tv_tensor"] += 1
    else:
        known = Deferred.of(image, session.calls)
        known.real()
        arguments = TensorHandle.of(known), *arguments[1:]
    return method(*arguments, **options)


def _resized_array(plan: Plan, size: Any, resample: Any, reducing_gap: Any, **formats: Any) -> Plan:
    if formats != _CHANNELS_FIRST or reducing_gap is not None or len(plan.shape) != 3:
        raise NotFusable("it resizes with a reducing_gap, or not one image")
    if not plan.table.is_identity:  # it would go back to bytes first
        raise NotFusable("it resizes converted values")
    return methods.as_pillow(plan, size, resample).copied(np.ndarray, "interleaved")


def resize_array(session: Session, method: Any, arguments: Arguments, options: Options) -> Any:
    """It works out a size, and ends in a function that turns the array into a PIL image."""
    function = method.__func__
    if function not in session.copies:
        ours = partial(_np_resize, function.__globals__.get("np_resize"), session.calls)
        session.copies[function] = code.with_globals(function, np_resize=ours)
    return session.copies[function](method.__self__, *arguments, **options)


def _np_resize(theirs: Any, calls: Calls, image: Any, /, *sizes: Any, **named: Any) -> Any:
    if theirs not in _verdicts:
        example = {"size": (7, 23), "resample": 3, "reducing_gap": None, **_CHANNELS_FIRST}
        _judge(theirs, Step("resize", _resized_array, theirs, (), example), check.arrays())
    step = Step("resize", _resized_array, theirs, sizes, named)
    return _after(step, _verdicts[theirs], image, calls)


# Functions of single values, each with an example of its arguments.
POINTWISE = {
    "rescale": (1 / 251,),
    "normalize": ((0.1, 0.2, 0.3), (0.7, 0.6, 0.5)),
    "rescale_and_normalize": (True, 1 / 251, True, (0.1, 0.2, 0.3), (0.7, 0.6, 0.5)),
}


def pointwise(session: Session, method: Any, arguments: Arguments, options: Options) -> Any:
    """The library's own method runs on the table, instead of on the image."""
    function, name, image = method.__func__, method.__name__, arguments[0]
    if function not in _verdicts:
        example: Arguments = session.fusion, method, POINTWISE[name], {}, name == "normalize"
        images = check.tensors() if isinstance(image, Tensor) else check.arrays()
        _judge(function, Step(name, _converted, _convert, example), images)
    step = Step(name, _converted, _convert, (session.fusion, method, arguments[1:], options, False))
    return _after(step, _verdicts[function], image, session.calls)


def _convert(image: Any, _: Any, method: Any, arguments: Any, options: Any, halve: bool) -> Any:
    """Halving makes floats of an example's bytes."""
    return closed(method, image / 2 if halve else image, *arguments, **options)


def _converted(plan: Plan, *call: Any) -> Plan:
    owner, method, arguments, options, halve = call
    if method.__name__ == "normalize" and (options.get("inplace") or arguments[2:]):
        raise NotFusable("it works in place")

    def on_table(ramp: Tensor) -> Tensor:
        is_array = plan.kind is np.ndarray
        return torch.as_tensor(_convert(ramp.numpy() if is_array else ramp, *call))

    values = key_of((*arguments, *options.values()))
    return plan.convert((owner, method.__func__, halve, values, *options), on_table)
