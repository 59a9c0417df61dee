"""A handle is a deferred image as transformers' code holds it. This is what the handles for
tensors and for arrays share.

An operation that a handle cannot record makes it real, and is done to the real image. From then on
the handle is only another name for that image.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from ..calls import UNKNOWN
from ..deferred import Deferred
from . import moves, patches


class Handle:
    __slots__ = ()
    deferred: Deferred

    @classmethod
    def of(cls, image: Deferred) -> Any:
        raise NotImplementedError

    def made_real(self, operation: str) -> Any:
        image = self.deferred
        if image.value is None:
            image.calls.passed[operation, UNKNOWN] += 1
        return image.real()

    def moved(self, name: str, record: Callable[..., Deferred | None], *arguments: Any) -> Any:
        """After its method of this `name`, which `record` takes a note of if it can."""
        image = self.deferred
        if image.value is None and (moved := record(image, *arguments)) is not None:
            return self.of(moved)
        return getattr(self.made_real(name), name)(*made_real(arguments, name))

    @property
    def shape(self) -> tuple[int, ...]:
        image = self.deferred
        return image.shape if image.value is None else image.value.shape

    @property
    def ndim(self) -> int:
        image = self.deferred
        return len(image.shape if image.value is None else image.value.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        if self.deferred.value is None and self.deferred.outer:
            return iter([self[i] for i in range(len(self))])
        return iter(self.made_real("__iter__"))

    def __getitem__(self, key: Any) -> Any:
        return self.moved("__getitem__", moves.select if type(key) is int else moves.index, key)

    def reshape(self, *shape: Any, **named: Any) -> Any:
        if named:
            return self.made_real("reshape").reshape(*shape, **named)
        return self.moved("reshape", patches.reshape, *shape)


def deferred_of(value: Any) -> Any:
    return value.deferred if isinstance(value, Handle) else value


def real_of(handle: Handle) -> Any:
    return handle.deferred.real()


def replaced(value: Any, replace: Callable[[Handle], Any]) -> Any:
    """With each handle in it replaced. Lists and dictionaries that hold one are changed in place,
    because transformers may be holding them too."""
    if isinstance(value, Handle):
        return replace(value)
    kind: type = type(value)
    if not _may_hold_one(kind):
        return value
    items = list(value.values()) if isinstance(value, Mapping) else value
    if not any(map(_may_hold_one, set(map(type, items)))):  # annotations are long lists of numbers
        return value
    results = [replaced(item, replace) for item in items]
    if all(map(operator.is_, results, items)):
        return value
    if isinstance(value, tuple):
        return type(value)(*results) if hasattr(value, "_fields") else type(value)(results)
    keys = list(value) if isinstance(value, Mapping) else range(len(value))
    for key, result in zip(keys, results, strict=True):
        value[key] = result
    return value


@functools.lru_cache(maxsize=256)
def _may_hold_one(kind: type) -> bool:
    return issubclass(kind, (Handle, list, tuple, MutableMapping))


def made_real(value: Any, operation: str) -> Any:
    return replaced(value, lambda handle: handle.made_real(operation))
