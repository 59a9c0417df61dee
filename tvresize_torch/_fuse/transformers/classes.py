"""Adds our methods to a processor's class, as layers that `super()` passes through in this order:

1. A layer that gives real images to each method that the program overrides.
2. The program's classes, if there are any.
3. A layer over transformers' model class, and that class.
4. A layer over its back end, and the back end.

In the last two layers are the steps that we know, and the gates through which a call enters
transformers' code. There, images may be deferred until the call comes back through its gate.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import MethodType
from typing import Any, NamedTuple

from ... import _internals
from ..borrowing import with_globals
from ..calls import CUSTOMISED
from ..origins import is_from, package_of, watch
from . import code, inputs, patches, steps
from .features import Features, Torch, with_our_torch
from .session import Ours, Session, session_of

_LIBRARIES = ("transformers", "huggingface_hub", "torch")
_PIL = "PilBackend"
# Global names of transformers' methods. Each has what makes ours, from a session and theirs.
_GLOBALS: dict[str, Callable[[Session, Any], Any]] = {
    "BatchFeature": Features,
    "torch": Torch,
    _internals.RESIZE_ARRAY: steps.resize_array,
    _internals.CUT_PATCHES: patches.as_siglip,
    _internals.PAD_TILES: with_our_torch,
}


class Layered(NamedTuple):
    kind: type  # a subclass of the processor's class
    obstacle: str | None  # why none of its calls can be fused
    uses_arrays: bool  # as the PIL back end does
    names: set[str]  # of the library's methods
    is_current: Callable[[], bool]  # whether no method has been replaced since it was made

    def objection(self, processor: Any) -> str | None:
        is_stock = self.names.isdisjoint(vars(processor)) and self.is_current()
        return self.obstacle or (None if is_stock else CUSTOMISED)


def layered(kind: type, is_holder: bool) -> Layered:
    own = [one for one in kind.__mro__ if package_of(one) == "transformers"]
    library, names = own[0], _method_names(own[0])
    back_end = next((one for one in own if one.__module__ == _internals.BACK_ENDS), None)
    obstacle = None if is_holder else _obstacle(kind, own, back_end)
    bases: tuple[type, ...] = (kind,)
    if back_end is not None and obstacle is None:
        lower = class_like(back_end, (back_end,), _over_back_end(kind, library, back_end))
        bases = (lower,) if library is back_end else (library, lower)
        upper = class_like(library, bases, _over_model(kind, library, back_end))
        bases = (upper,) if kind is library else (kind, upper)
    overrides = {x: _Outside(CUSTOMISED) for x in names if _definer(kind, x) not in library.__mro__}
    top, bottom = class_like(kind, (_Unannounced, *bases), overrides), back_end or library
    watched = {kind: names, library: names, bottom: _method_names(bottom)}
    watchers = list(map(watch, watched, watched.values()))
    uses_arrays = bottom.__name__ == _PIL
    return Layered(top, obstacle, uses_arrays, {*names}, lambda: all(each() for each in watchers))


def _obstacle(kind: type, own: list[type], back_end: type | None) -> str | None:
    if back_end is None or _internals.hollow_tensor is None:
        return "it has neither of the back ends that transformers has had since 5.4"
    order = kind.__mro__
    middle = order[order.index(own[0]) : order.index(back_end) + 2]
    if middle != own[0].__mro__[: len(middle)]:
        return "a class of the program's comes between those of transformers"
    methods = [vars(one)[name] for one in own for name in _method_names(one) if name in vars(one)]
    return None if all(is_from(method, _LIBRARIES) for method in methods) else CUSTOMISED


def _over_back_end(kind: type, library: type, back_end: type) -> dict[str, Any]:
    members: dict[str, Any] = _gates(back_end, _method_names(back_end))
    if back_end.__name__ != _PIL:
        members["resize"] = _Step(steps.resize_tensor)
    for name in steps.POINTWISE:
        if hasattr(back_end, name) and _stays_in(back_end, kind, getattr(back_end, name)):
            members[name] = _Step(steps.pointwise)
    if _stays_in(library, kind, back_end.process_image):  # type: ignore[attr-defined]
        members["process_image"] = _Step(inputs.process_image)
    return members


def _over_model(kind: type, library: type, back_end: type) -> dict[str, Any]:
    names = [x for x in _method_names(library) if _definer(library, x) not in back_end.__mro__]
    members: dict[str, Any] = _gates(library, names)
    for name in names:
        function, definer = inspect.unwrap(getattr(library, name)), _definer(library, name).__name__
        has_gate = inspect.getattr_static(library, name) is function
        if back_end.__name__ == _PIL and code.needs_real_arrays(function, has_gate):
            members[name] = _Outside("it uses another library than NumPy")
        elif name == "patchify" and definer in patches.RANKS:
            members[name] = _Step(patches.as_qwen)
        elif (definer, name) in steps.OWN_POINTWISE and _stays_in(library, kind, function):
            members[name] = _Step(steps.pointwise)
        elif (definer, name) == _internals.PREPARE_VIDEOS and _stays_in(library, kind, function):
            members[name] = _Step(inputs.prepare_videos)
    return members


def _gates(kind: type, names: list[str]) -> dict[str, "_Step"]:
    """`preprocess`, and the methods that use one of `_GLOBALS`."""
    gates = {}
    for name in names:
        function = inspect.getattr_static(kind, name)
        used = code.names_in(function) & _GLOBALS.keys()
        if inspect.isfunction(function) and (used or name == "preprocess"):
            gates[name] = _Step(functools.partial(_gate, used), takes_image=False)
    return gates


def _gate(names: set[str], session: Session, method: Any) -> Ours:
    theirs = method.__func__.__globals__
    ours = {name: _GLOBALS[name](session, theirs[name]) for name in names if name in theirs}
    copy = MethodType(with_globals(method.__func__, ours), method.__self__)
    return lambda arguments, options: copy(*arguments, **options)


class _Unannounced:
    """A program's class may keep a register of its subclasses."""

    def __init_subclass__(cls) -> None:
        pass


class _Outside:
    """A method of the next class that must get real images."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __set_name__(self, layer: type, name: str) -> None:
        self.layer, self.name = layer, name

    def __get__(self, processor: Any, kind: type) -> Any:
        method = getattr(super(self.layer, kind if processor is None else processor), self.name)
        session = session_of(processor)
        return functools.partial(session.outside, self.reason, method) if session else method


@dataclass
class _Step:
    """Ours in place of a method of the next class, during a fused call."""

    make: Callable[[Session, Any], Ours]
    takes_image: bool = True

    def __set_name__(self, layer: type, name: str) -> None:
        theirs: Any = getattr(super(layer, layer), name)
        first = list(inspect.signature(theirs).parameters)[1] if self.takes_image else None

        @functools.wraps(theirs)
        def method(processor: Any, /, *arguments: Any, **options: Any) -> Any:
            session = session_of(processor)
            if session is None or (first and not arguments and first not in options):
                return getattr(super(layer, processor), name)(*arguments, **options)
            if first and not arguments:
                arguments = (options.pop(first),)
            if method not in session.methods:
                session.methods[method] = self.make(session, getattr(super(layer, processor), name))
            if session.is_open:
                return session.methods[method](arguments, options)
            return session.opened(session.methods[method], arguments, options)

        setattr(layer, name, method)


def class_like(like: type, bases: tuple[type, ...], members: Any, meta: Any = None) -> type:
    names = {name: getattr(like, name) for name in ("__module__", "__qualname__", "__doc__")}
    return (meta or type(like))(like.__name__, bases, names | members)


def _method_names(kind: type) -> list[str]:
    def is_method(value: Any) -> bool:
        return isinstance(value, classmethod) or (callable(value) and not isinstance(value, type))

    public = [name for name in dir(kind) if name == "__call__" or not name.startswith("__")]
    return [name for name in public if is_method(inspect.getattr_static(kind, name))]


def _definer(kind: type, name: str) -> type:
    return next(one for one in kind.__mro__ if name in vars(one))


def _stays_in(base: type, kind: type, function: Any) -> bool:
    """Whether every method that `function` may reach on a `kind` is one of `base`'s."""
    methods, names = set(_method_names(base)), [*code.names_in(inspect.unwrap(function))]
    for name in names:  # the list grows
        if name in methods:
            if _definer(kind, name) not in base.__mro__:
                return False
            methods.remove(name)
            names += code.names_in(inspect.unwrap(getattr(base, name)))
    return True
