"""What `fuse` returns for a transform: a module that stands in for the original."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.fx import Proxy

from ... import _internals
from ..._calls import Calls
from .. import deferred, fetch, sources
from ..calls import NO_FASTER, WATCHED
from ..fusion import Fusion, move
from . import lookup
from .rules import name_of
from .walk import SAMPLES, Walk


class FusedTransform(nn.Module):
    """An attribute that it lacks is the original's, to read and to set."""

    _unfused: Any
    _fusion: Fusion
    calls: Calls

    def __init__(self, original: Callable[..., Any], fusion: Fusion) -> None:
        super().__init__()
        if isinstance(original, nn.Module):
            _internals.share_state(self, original)
        if hasattr(original, "training"):
            del self.training
        vars(self).update(_unfused=original, _fusion=fusion, calls=fusion.calls)
        if not _is_watched():
            lookup.prepare(original)

    def forward(self, /, *sample: Any, **named: Any) -> Any:
        original, fusion = self._unfused, self._fusion
        if isinstance(sample, Proxy):  # torch.fx gives its root one proxy for them all
            sample, named = (sample[0],), {}
        if sample and isinstance(sample[0], Proxy) and not _internals.is_customised(original, ()):
            original = getattr(original, "forward", original)  # fx calls only its root's children
        elif not is_compiling():
            fusion.check_process(fusion.device)
            reason = objection(original, sample, named, fusion.device)
            if reason is None:
                walk = Walk(fusion.device, fusion.counts)
                return walk.hand_over(walk.call(original, *sample))
            fusion.counts.passed[name_of(original), reason] += 1
        return move(original(*sample, **named), fusion.device)

    def batch(self, images: Iterable[Any]) -> Tensor:
        """As `torch.stack([pipeline(image) for image in images])`, with the last pass shared."""
        if not (isinstance(images, Iterable) or hasattr(images, "__getitem__")):
            raise TypeError(f"images must be a list of images, got {type(images).__name__}")
        if is_compiling() or _is_watched() or _internals.is_customised(self, ("forward",)):
            return torch.stack([self(image).clone() for image in images])
        self._fusion.check_process(self._fusion.device)
        return Walk(self._fusion.device, self._fusion.counts).stack(self._unfused, images)

    def train(self, mode: bool = True) -> Any:
        if callable(train := getattr(self._unfused, "train", None)):
            train(mode)
        else:
            self.training = mode
        return self

    def eval(self) -> Any:
        getattr(self._unfused, "eval", lambda: self.train(False))()
        return self

    def __getattr__(self, name: str) -> Any:
        if "_unfused" not in self.__dict__ or name.startswith("__"):
            return super().__getattr__(name)
        return getattr(self._unfused, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_originals(name):
            setattr(self._unfused, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._unfused, name) if self._is_originals(name) else super().__delattr__(name)

    def _is_originals(self, name: str) -> bool:
        if name in vars(self) or "_unfused" not in vars(self):
            return False
        if isinstance(self._unfused, nn.Module):
            return not hasattr(type(self), name)
        return hasattr(self._unfused, name)

    def _additions(self) -> dict[str, Any]:
        """The hooks and attributes that a program has given it."""
        fresh = vars(type(self)(self._unfused, self._fusion))
        return {k: v for k, v in vars(self).items() if k not in fresh or v != fresh[k]}

    def __reduce__(self) -> tuple[Any, ...]:
        return *self._fusion.reduced(self._unfused), self._additions() or None

    def __copy__(self) -> Any:
        twin = self._fusion.fuse(copy.copy(self._unfused), self._fusion.device)
        vars(twin).update(self._additions())
        return twin

    def __prepare_scriptable__(self) -> Any:
        if self._fusion.device is not None:
            raise RuntimeError("torch.jit.script would drop fuse's device; use torch.export")
        return getattr(self._unfused, "__prepare_scriptable__", lambda: self._unfused)()

    def __repr__(self) -> str:
        return self._fusion.described(self._unfused)


class FusedSequential(FusedTransform):
    def __len__(self) -> int:
        return len(self._unfused)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._unfused)

    def __getitem__(self, index: Any) -> Any:
        return self._unfused[index]

    def __setitem__(self, index: int, module: nn.Module) -> None:
        self._unfused[index] = module

    def __delitem__(self, index: int | slice) -> None:
        del self._unfused[index]
        _internals.share_state(self, self._unfused)  # it has made a new table of its children

    def pop(self, index: int | slice) -> Any:
        popped = self[index]
        del self[index]
        return popped


def objection(
    original: Any, sample: tuple[Any, ...], named: dict[str, Any], device: torch.device | None
) -> str | None:
    """Why a call goes to the original as a whole."""
    if not sample or named:
        return "it is not called with its inputs by position"
    if _is_watched():
        return WATCHED
    has_targets = len(sample) > 1 or isinstance(sample[0], SAMPLES)
    is_on_the_cpu = (device is None or device.type == "cpu") and not fetch.defers()
    if has_targets and is_on_the_cpu and set(lookup.effects(original)) <= {"moves", "converts"}:
        return NO_FASTER
    return NO_FASTER if _gains_nothing(original, sample[0]) else None


def _gains_nothing(original: Any, image: Any) -> bool:
    """Whether it would cost more to look at the steps one by one than fusing them can save."""
    values = sources.count_values(image)
    if values >= deferred.LEAST_ALONE:
        return False
    effects = lookup.effects(original, is_tiny=values < sources.TINY)
    if "stays tiny" in effects:  # which repays a few steps, but not the many of an augmentation
        is_lone = len(effects) == 1 and not isinstance(image, Image)
        return is_lone or "augments" in effects or "chooses" in effects
    if "resizes" in effects or "several" in effects:
        return effects == ["resizes"] and not isinstance(image, Image)
    return values < sources.TINY or effects == ["converts"] or set(effects) == {"moves"}


def _is_watched() -> bool:
    return _internals.is_watched() or _internals.has_global_hooks()
