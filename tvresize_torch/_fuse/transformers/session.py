"""One call of a fused processor, and the border between transformers' code and all other code."""

import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from PIL import Image
from torch.compiler import is_dynamo_compiling

from .. import fetch
from ..deferred import Deferred
from ..fusion import Fusion
from ..handles import real_of, replaced

Arguments = tuple[Any, ...]
Options = dict[str, Any]
# What stands in for one of the processor's methods during a call. It is made when the call first
# needs it, from the session and the bound method, so that what all images share is done once.
Ours = Callable[[Arguments, Options], Any]

current: ContextVar["Session | None"] = ContextVar("current", default=None)


class Session:
    def __init__(self, processor: Any, fusion: Fusion, device: Any, uses_arrays: bool) -> None:
        self.processor, self.fusion, self.device = processor, fusion, device
        self.calls, self.uses_arrays = fusion.counts, uses_arrays
        self.promises = device is None and fetch.defers()  # whether a loader will finish results
        self.postpones = fetch.postpones_for(device)
        self.may_open = True  # False if nothing can be fused, and after the call
        self.is_open = True  # whether the code that is running may be given handles
        self.inputs: list[weakref.ref[Deferred]] = []  # deferred images of the caller's memory
        self.methods: dict[Any, Ours] = {}  # dropped before other code, which may change anything

    def outside(self, reason: str, method: Any, /, *arguments: Any, **named: Any) -> Any:
        """Calls a method that must get real images, and that may change the caller's."""
        if not self.is_open:
            return method(*arguments, **named)
        self.calls.passed[getattr(method, "__name__", type(method).__name__), reason] += 1
        arguments, named = replaced((arguments, named), real_of)
        self.read_inputs()
        self.is_open, self.methods = False, {}
        try:
            return method(*arguments, **named)
        finally:
            self.is_open = True

    def opened(self, method: Ours, arguments: Arguments, options: Options) -> Any:
        """Calls a method of transformers' for code that must get real results."""
        self.is_open = True
        try:
            result = replaced(method(arguments, options), real_of)
        finally:
            self.is_open, self.methods = False, {}
        self.read_inputs()
        return result

    def read_inputs(self) -> None:
        """Afterwards, no image that is still deferred depends on the caller's memory."""
        for reference in self.inputs:
            if (image := reference()) is None or image.value is not None:
                continue
            if isinstance(image.plans[0].source.pixels, Image.Image):
                image.plans[0].source.keep()
            else:  # the library's image may be a view of this one
                image.real()
        self.inputs.clear()


def closed(method: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """Calls a method of transformers' as the original processor would, on real images."""
    token = current.set(None)
    try:
        return method(*arguments, **named)
    finally:
        current.reset(token)


def session_of(processor: Any) -> Session | None:
    """That of the call of `processor` that this thread is in, if it may fuse anything."""
    session = None if is_dynamo_compiling() else current.get()
    return session if session and session.processor is processor and session.may_open else None
