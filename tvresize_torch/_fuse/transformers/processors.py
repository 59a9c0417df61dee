"""Fused processors: copies of the originals, of a subclass that has the same name.

transformers saves a processor's `__dict__` and its class's name, so our state is kept in a slot.
"""

import contextlib
import copy
import dataclasses
import functools
import inspect
import random
from collections.abc import Callable, MutableMapping
from typing import Any

import numpy as np
import torch
from torch.compiler import is_compiling
from transformers import ImageProcessingMixin, ProcessorMixin

from ... import _internals
from ..._calls import Calls
from ..calls import NO_FASTER, WATCHED
from ..deferred import Deferred
from ..fusion import Fusion, move
from ..handles import ArrayHandle, Handle, real_of, replaced
from ..promises import promise
from . import collector
from .classes import Layered, class_like, layered
from .inputs import gains_nothing
from .session import Session, current

# A processor that holds one of these draws from the program's generator, and so must its copy.
_GENERATORS = torch.default_generator, random.random.__self__, np.random.rand.__self__  # type: ignore[attr-defined]

_classes: dict[type, type] = {}


class _Fused:
    __slots__ = ()
    tvresize_original: type
    tvresize_layers: Layered
    tvresize_fusion: Fusion

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For a method that calls `super(self.__class__, self)`."""
        return self.tvresize_original

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _fusion(self).reduced(_unfused(self))

    def __repr__(self) -> str:
        device = _fusion(self).device
        place = f" to {device}" if device else ""
        return f"{super().__repr__().rstrip()}\ntvresize_torch.fuse{place}: see its calls\n"


class _CallsAttribute:
    """Not a property, so that a program's own `self.calls` still works."""

    def __get__(self, processor: Any, _: type) -> "Calls | _CallsAttribute":
        return self if processor is None else _fusion(processor).calls


def fuse_processor(processor: Any, fusion: Fusion) -> Any:
    processor = _unfused(processor)
    kind: type = type(processor)
    if isinstance(processor, ImageProcessingMixin):
        fused: Any = _copy_as(_fused_class(kind, fusion.fuse), processor)
    else:
        parts = vars(processor) if isinstance(processor, ProcessorMixin) else {}
        held = {
            name: fuse_processor(value, dataclasses.replace(fusion))  # they count together
            for name, value in parts.items()
            if isinstance(value, ImageProcessingMixin)
        }
        if not held:
            raise TypeError(
                "pipeline must be an image processor, or a processor that holds one, "
                f"got {kind.__name__}"
            )
        fused = object.__new__(_fused_class(kind, fusion.fuse))
        fused.__dict__.update(parts | held)
    object.__setattr__(fused, "tvresize_fusion", fusion)
    return fused


def _unfused(processor: Any) -> Any:
    if not isinstance(processor, _Fused):
        return processor
    if not isinstance(processor, ProcessorMixin):
        return _copy_as(processor.tvresize_original, processor)
    holder: Any = object.__new__(processor.tvresize_original)
    vars(holder).update({name: _unfused(value) for name, value in vars(processor).items()})
    return holder


def _copy_as(kind: type, processor: Any) -> Any:
    twin: Any = object.__new__(kind)
    copies = {id(processor): twin} | {id(generator): generator for generator in _GENERATORS}

    def copied(value: Any) -> Any:
        known = len(copies)
        try:
            return copy.deepcopy(value, copies)
        except Exception:  # a module, a lock, a file, or what holds one
            while len(copies) > known:  # they may be half made
                copies.popitem()
            return value

    vars(twin).update({name: copied(value) for name, value in vars(processor).items()})
    for _, slot in inspect.getmembers(processor.__class__, inspect.ismemberdescriptor):
        with contextlib.suppress(AttributeError):  # it is unset
            slot.__set__(twin, copied(slot.__get__(processor)))
    return twin


def _fusion(processor: Any) -> Fusion:
    """A class method such as `from_pretrained` makes an instance without `fuse`."""
    try:
        return object.__getattribute__(processor, "tvresize_fusion")
    except AttributeError:
        fusion = Fusion(type(processor).tvresize_fuse, None)
        object.__setattr__(processor, "tvresize_fusion", fusion)
        return fusion


def _fused_class(kind: Any, fuse: Callable[..., Any]) -> type:
    known: Any = _classes.get(kind)
    if known is not None and known.tvresize_layers.is_current():
        return known
    is_holder = issubclass(kind, ProcessorMixin)
    layers = layered(kind, is_holder)
    members: dict[str, Any] = {"__slots__": ("tvresize_fusion",), "tvresize_original": kind}
    members |= {"tvresize_layers": layers, "tvresize_fuse": staticmethod(fuse)}
    members |= {} if hasattr(kind, "calls") else {"calls": _CallsAttribute()}
    for name in ["__call__"] if is_holder else ["__call__", "preprocess"]:
        if name in layers.names:
            members[name] = _entrance(kind, name)

    class Shared(type(kind)):  # type: ignore[misc]
        """What a method stores in `type(self)` is for the program's class."""

        def __setattr__(cls, name: str, value: Any) -> None:
            is_ours = cls is _classes.get(kind) and not name.startswith(("__", "_abc_"))
            setattr(kind, name, value) if is_ours else super().__setattr__(name, value)

    _classes[kind] = class_like(kind, (_Fused, layers.kind), members, Shared)
    return _classes[kind]


def _entrance(kind: type, name: str) -> Callable[..., Any]:
    @functools.wraps(getattr(kind, name))
    def enter(self: Any, /, *arguments: Any, **options: Any) -> Any:
        around = None if is_compiling() else current.get()
        if around is not None and around.processor is self:
            return getattr(super(_Fused, self), name)(*arguments, **options)
        return _call(self, name, around, arguments, options)

    return enter


def _call(self: Any, name: str, around: Session | None, arguments: Any, options: Any) -> Any:
    """A whole call. `around` is the session of a processor that is calling this one."""
    fusion = _fusion(self)
    holder = around if around is not None and around.fusion.calls is fusion.calls else None
    device = _take_device(self, options, fusion.device if holder is None else holder.device)
    if is_compiling():
        return move(getattr(super(_Fused, self), name)(*arguments, **options), device)
    session = Session(self, fusion, device, type(self).tvresize_layers.uses_arrays)
    if reason := _objection(self, device, arguments, options):
        session.calls.passed[type(self).__name__, reason] += 1
        session.may_open = False
    fusion.check_process(device)
    is_for_holder = holder is not None and device == holder.device
    if holder is not None and is_for_holder:
        session.inputs = holder.inputs
    token = current.set(session)
    try:
        collector.relax()
        result = getattr(super(_Fused, self), name)(*arguments, **options)
        if holder is not None and is_for_holder and holder.is_open and holder.may_open:
            return replaced(result, _unless_array)
        if session.may_open:
            result = replaced(result, real_of) if is_for_holder else _finished(result, session)
            session.read_inputs()
    finally:
        session.may_open, session.methods = False, {}
        current.reset(token)
        if holder is None:
            collector.restore()
    if is_for_holder or device is None or device.type not in ("cpu", "cuda"):
        return result
    if not isinstance(result, MutableMapping):
        return move(result, device)
    result.update({key: move(value, device) for key, value in result.items()})
    return result


def _take_device(self: Any, options: dict[str, Any], default: Any) -> torch.device | None:
    """Where the result is wanted. transformers' own results on a GPU differ from the CPU's, so
    it is not told of one."""
    is_holder = isinstance(self, ProcessorMixin)
    told = (options.get("images_kwargs") or {}).get("device") if is_holder else None
    configured = None if is_holder else getattr(self, "device", None)
    choices = [x for x in (options.get("device"), told, default, configured) if x is not None]
    device = torch.device(choices[0]) if choices else None
    if device is not None and device.type in ("cpu", "cuda") and not is_holder:
        told = options.get("device", configured)
        if told is not None and torch.device(told).type != "cpu":
            options["device"] = None
    return device


def _objection(self: Any, device: torch.device | None, arguments: Any, options: Any) -> str | None:
    if device is not None and device.type not in ("cpu", "cuda"):
        return f"it is asked for the {device.type} device"
    if _internals.is_watched():
        return WATCHED
    if gains_nothing(self, arguments, options):
        return NO_FASTER
    return type(self).tvresize_layers.objection(self)


def _unless_array(handle: Handle) -> Any:
    """A holder's code gets tensors as handles, so they are finished after all that it does."""
    return real_of(handle) if type(handle) is ArrayHandle else handle


def _finished(result: Any, session: Session) -> Any:
    @functools.cache  # an image may be listed twice
    def finish(image: Deferred) -> Any:
        handle = promise(image, is_contiguous=True) if session.promises else None
        return image.result(session.device) if handle is None else handle

    return replaced(result, lambda handle: finish(handle.deferred))
