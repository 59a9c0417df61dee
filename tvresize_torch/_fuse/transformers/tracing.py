"""One call of an image or video processor: it runs on stand-ins, and then their plans do."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from transformers import BaseVideoProcessor, BatchFeature
from transformers.image_processing_backends import PilBackend, TorchvisionBackend

from ... import _internals
from .. import render
from ..unfit import Unfit
from . import masks, patches
from .arrays import ArrayStandIn
from .back_ends import CPU, TracingPil, TracingTorchvision, prepare_videos
from .stand_ins import CONCATENATED, ONE, StandIn, can_stack, stack

_INPUTS = ("images", "videos")


def trace(
    processor: Any, arguments: Sequence[Any], options: dict[str, Any], device: torch.device | None
) -> Callable[[], BatchFeature]:
    """A function that gives `processor.preprocess(*arguments, **options)`. It raises if any part
    of that call cannot be fused, and has then resized nothing."""
    known = processor.valid_kwargs.__annotations__
    others = [value for name, value in options.items() if name not in known and name not in _INPUTS]
    if any(value is not None for value in (*arguments[1:], *others)):
        raise Unfit("it was given more than images")
    form = options.get("return_tensors", getattr(processor, "return_tensors", None))
    kind: type = type(processor)
    tracer: Any = object.__new__(_tracer_class(kind))
    if not (form == "pt" or (form is None and isinstance(tracer, TorchvisionBackend))):
        device = CPU  # the results are arrays
    tracer.__dict__, tracer.destination = processor.__dict__, device
    # `BatchFeature` would stack the stand-ins with functions that they cannot answer.
    features = tracer.preprocess(*arguments, **options | {"return_tensors": None})
    if not (isinstance(features, BatchFeature) and _has_stand_ins(list(features.values()))):
        raise Unfit("it does not use its back end's steps")
    if form is not None:
        for name, value in features.items():
            is_converted = name not in (getattr(features, "skip_tensor_conversion", None) or ())
            if is_converted and isinstance(value, (list, tuple)) and can_stack(value):
                features[name] = stack(value)

    def carry_out() -> BatchFeature:
        for name, value in features.items():
            features[name] = _real(value, device, as_tensor=form == "pt")
        return features.convert_to_tensors(form)

    return carry_out


@functools.cache
def _tracer_class(kind: type) -> type:
    if not issubclass(kind, (TorchvisionBackend, PilBackend)):
        raise Unfit("it has neither the torchvision nor the PIL back end")
    back_end = TracingPil if issubclass(kind, PilBackend) else TracingTorchvision
    members: dict[str, Any] = {"__slots__": ("destination",)}
    members |= patches.overrides(kind) | masks.overrides(kind)
    prepares = getattr(kind, _internals.PREPARE_VIDEOS, None)
    if prepares and prepares is getattr(BaseVideoProcessor, _internals.PREPARE_VIDEOS, None):
        members[_internals.PREPARE_VIDEOS] = prepare_videos
    bases = (back_end,) if issubclass(back_end, kind) else (kind, back_end)
    return type(kind.__name__, bases, members)


def _has_stand_ins(value: Any) -> bool:
    if isinstance(value, StandIn):
        return True
    if isinstance(value, (list, tuple)):
        items = [item for item in value if type(item) not in (int, torch.Tensor)]
        return sum(map(_has_stand_ins, items)) > 0  # `any` would not look at them all
    if isinstance(value, masks.Mask):
        raise Unfit("it does not stack its masks")
    if isinstance(value, Mapping) and _has_stand_ins(list(value.values())):
        raise Unfit("it nests its pixels in a dictionary")
    return False


def _real(value: Any, device: torch.device | None, as_tensor: bool = False) -> Any:
    if isinstance(value, (list, tuple)) and _has_stand_ins(value):
        return type(value)(_real(item, device) for item in value)
    if not isinstance(value, StandIn):
        return value
    as_array = type(value) is ArrayStandIn and not as_tensor
    join = render.concatenate if value.joined is CONCATENATED else render.stack
    result = join(value.plans, CPU if as_array else device)
    result = result[0] if value.joined is ONE else result
    return result.numpy() if as_array else result
