"""Finds a dataset's files and transforms wherever it keeps them, by standing in for a few methods.

A worker has these for good. The main process has them only while it fetches a batch itself, and
they do nothing for its other threads.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from torch import Tensor
from torch.compiler import is_compiling
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

from ... import _internals
from ..._inputs import postponed
from ..fetch import Fetch, defers, fetching
from ..handles import Handle, call_on_real
from ..transforms import lookup
from ..transforms.module import objection
from ..transforms.rules import name_of
from ..transforms.walk import NOT_ALONE, Walk

Method = Callable[..., Any]


def _converting(original: Method) -> Method:
    def convert(self: Image.Image, mode: Any = None, *more: Any, **named: Any) -> Any:
        if defers() and mode == "RGB" and not more and not named and postponed.postpone(self):
            return postponed.copy_of(self, mode)
        return original(self, mode, *more, **named)

    return convert


def _loading(original: Method) -> Method:
    """Hugging Face's `datasets` loads each image only to close its file, as postponing does too."""

    def load(self: Image.Image) -> Any:
        is_for_datasets = _internals.callers_module() == "datasets.features.image"
        return None if is_for_datasets and defers() and postponed.postpone(self) else original(self)

    return load


def _fusing(original: Method) -> Method:
    def call(self: Any, /, *sample: Any, **named: Any) -> Any:
        fetch = None if is_compiling() else fetching.get()
        if fetch is not None:
            reason = objection(self, sample, named, None) or lookup.rule_for(self)
            if len(sample) > 1 and not isinstance(self, v2.Transform):
                reason = NOT_ALONE  # and the walk would hand it back to this hook
            if type(reason) is not str:
                walk = Walk(None, fetch.calls)
                return walk.hand_over(walk.call(self, *sample), is_contiguous=False)
            fetch.calls.passed[name_of(self), reason] += 1
        return original(self, *sample, **named)

    return call


def _on_real_images(original: Method) -> Method:
    """For code that goes by an image's exact type."""

    def call(*arguments: Any, **named: Any) -> Any:
        if not is_compiling() and defers():
            return call_on_real("a v2 transform", original, *arguments, **named)
        return original(*arguments, **named)

    return call


def _stacking(original: Method) -> Method:
    def collate(batch: Any, **named: Any) -> Any:
        has_handle = any(isinstance(item, Handle) for item in batch)
        return torch.stack(batch) if has_handle else original(batch, **named)

    return collate


_METHODS = [
    (Image.Image, "convert", _converting),
    (JpegImageFile, "load", _loading),
    (v1.Compose, "__call__", _fusing),
    (v2.Compose, "forward", _fusing),
    (v2.Transform, "__call__", _on_real_images),
    (tv_tensors, "wrap", _on_real_images),
    (_internals.ImageClassification, "forward", _fusing),
]


@functools.cache  # a method that seems new has its rule checked again
def _hook(make: Callable[[Method], Method], original: Method) -> Method:
    return functools.wraps(original)(make(original))


def _attach(undo: contextlib.ExitStack) -> None:
    for kind, name, make in _METHODS:
        if kind is not None:
            own = vars(kind).get(name)
            setattr(kind, name, _hook(make, getattr(kind, name)))
            undo.callback(setattr, kind, name, own) if own else undo.callback(delattr, kind, name)
    if (collate := _internals.collate_functions.get(Tensor)) is not None:
        _internals.collate_functions[Tensor] = _hook(_stacking, collate)
        undo.callback(_internals.collate_functions.update, {Tensor: collate})


class _Users:
    def __init__(self) -> None:
        self.lock, self.count, self.undo = threading.Lock(), 0, contextlib.ExitStack()

    def join(self) -> None:
        with self.lock:
            self.count += 1
            if self.count == 1:
                _attach(self.undo)

    def leave(self) -> None:
        with self.lock:
            self.count -= 1
            if self.count == 0:
                self.undo.close()


_users = _Users()


def fetch_from_now_on(fetch: Fetch) -> None:
    _users.join()
    fetching.set(fetch)


@contextlib.contextmanager
def during(fetch: Fetch) -> Iterator[None]:
    _users.join()
    token = fetching.set(fetch)
    try:
        yield
    finally:
        fetching.reset(token)
        _users.leave()
