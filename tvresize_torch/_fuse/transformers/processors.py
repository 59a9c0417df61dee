"""Fused processors: copies of the originals, of a subclass that has the same name.

transformers saves a processor's `__dict__` and its class's name, so our state is kept in a slot.
"""

import copy
import functools
import os
from collections.abc import Callable, MutableMapping
from typing import Any, NamedTuple

import torch
from transformers import ImageProcessingMixin, ProcessorMixin

from ... import _originals
from .. import check, devices
from ..entry import fuse
from . import trial

_REMEDY = "call the processor on the batch"


class Fusion(NamedTuple):
    device: torch.device | None
    creator: int  # the process
    obstacle: str | None = None  # why no call is fused
    is_held: bool = False  # by a processor, whose own code reads the other outputs on the host


class _Fused:
    original_class: type
    fusion: Fusion

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        device = _fusion(self).device
        return fuse, (_unfused(self), device and str(device))


def _fusion(processor: _Fused) -> Fusion:
    """A class method such as `from_pretrained` makes an instance that `fuse` has not checked."""
    fusion = getattr(processor, "fusion", None)
    return fusion or Fusion(None, os.getpid(), "fuse did not make this instance")


def _recast(kind: type, attributes: dict[str, Any]) -> Any:
    recast: Any = object.__new__(kind)
    recast.__dict__ = attributes
    return recast


def _unfused(processor: Any) -> Any:
    """An instance of the original class, with the same attributes or their originals."""
    if not isinstance(processor, _Fused):
        return processor
    attributes = vars(processor)
    if isinstance(processor, ProcessorMixin):
        attributes = {name: _unfused(value) for name, value in attributes.items()}
    return _recast(processor.original_class, attributes)


def fuse_processor(processor: Any, device: torch.device | None, is_held: bool = False) -> Any:
    processor = _unfused(processor)
    kind: type = type(processor)
    if isinstance(processor, ImageProcessingMixin):
        fused = _recast(_image_class(kind), copy.deepcopy(vars(processor)))
        obstacle = _originals.untouched(trial.obstacle, _unfused(fused))
        if obstacle is check.DIFFERS:
            check.warn(processor)
        fused.fusion = Fusion(device, os.getpid(), obstacle, is_held)
        return fused
    parts = vars(processor) if isinstance(processor, ProcessorMixin) else {}
    held = {
        name: fuse_processor(value, device, is_held=True)
        for name, value in parts.items()
        if isinstance(value, ImageProcessingMixin)
    }
    if not held:
        raise TypeError(
            "pipeline must be an image processor, or a processor that holds one, "
            f"got {kind.__name__}"
        )
    fused = _recast(_holder_class(kind), parts | held)
    fused.fusion = Fusion(device, os.getpid())
    return fused


def _subclass(kind: type, **members: Any) -> type:
    names = {name: getattr(kind, name) for name in ("__module__", "__qualname__", "__doc__")}
    own = {"__slots__": ("fusion",), "original_class": kind}
    return type(kind.__name__, (_Fused, kind), names | own | members)


@functools.cache
def _holder_class(kind: Any) -> type:
    @functools.wraps(kind.__call__)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        asked = options.get("device", (options.get("images_kwargs") or {}).get("device"))
        device = _fusion(self).device if asked is None else asked
        device = None if device is None else torch.device(device)
        devices.check_process(device, _fusion(self).creator, _REMEDY)
        return devices.move(kind.__call__(self, *arguments, **options), device)

    return _subclass(kind, __call__=call)


@functools.cache
def _image_class(kind: Any) -> type:
    @functools.wraps(kind.preprocess)
    def preprocess(self: Any, *arguments: Any, **options: Any) -> Any:
        return _preprocess(_unfused(self), _fusion(self), arguments, options)

    def describe(self: Any) -> str:
        device, _, obstacle, _ = _fusion(self)
        fate = f"not fused ({obstacle})" if obstacle else "fused"
        place = f", device={device}" if device else ""
        return f"{kind.__repr__(self).rstrip()}\ntvresize_torch.fuse: {fate}{place}\n"

    return _subclass(kind, preprocess=preprocess, __repr__=describe)


def _preprocess(original: Any, fusion: Fusion, arguments: Any, options: dict[str, Any]) -> Any:
    configured = getattr(original, "device", None)
    choices = options.get("device"), fusion.device, configured
    asked = next((choice for choice in choices if choice is not None), None)
    device = None if asked is None else torch.device(asked)
    if device is not None and device.type not in ("cpu", "cuda"):
        return original.preprocess(*arguments, **options)
    devices.check_process(device, fusion.creator, _REMEDY)
    if "device" in options or configured is not None:
        options["device"] = None  # transformers' own results on a GPU differ from the CPU's
    carry_out = _traced(original, arguments, options, device) if fusion.obstacle is None else None
    result = carry_out() if carry_out else original.preprocess(*arguments, **options)
    if device is None or not isinstance(result, MutableMapping):
        return devices.move(result, device)
    for name, value in result.items():
        if name.startswith("pixel_values") or not fusion.is_held:
            result[name] = devices.move(value, device)
    return result


def _traced(original: Any, *call: Any) -> Callable[[], Any] | None:
    """None if the original has to run. If the fault is the caller's, it will say so itself.

    A program's subclass may have drawn random numbers by then, and must get the same ones again.
    Other classes leave the generators alone, since another thread may be using them.
    """
    is_programs = not type(original).__module__.startswith("transformers.")
    rewind = check.bookmark() if is_programs else None
    try:
        return trial.trace(original, *call)
    except Exception:
        if rewind:
            rewind()
        return None
