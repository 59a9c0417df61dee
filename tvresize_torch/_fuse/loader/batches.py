"""Goes through a batch, whatever it is made of."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Mapping, MutableMapping
from types import FunctionType, ModuleType
from typing import Any

from torch import Tensor, nn

_OPAQUE = type, FunctionType, ModuleType, nn.Module


def mapped(batch: Any, change: Callable[[Any], Any], leaves: tuple[type, ...] = ()) -> Any:
    """With `change` applied to each tensor, each object that has a `to` of its own, and each of the
    `leaves`. What holds a changed one is copied, since the dataset may own it."""
    return _Mapping(change, (Tensor, *leaves)).visit(batch)


class _Mapping:
    def __init__(self, change: Callable[[Any], Any], leaves: tuple[type, ...]) -> None:
        self.change, self.leaves = change, leaves
        self.done: dict[int, tuple[Any, Any]] = {}  # with each value, so that its id stays its own

    def visit(self, value: Any) -> Any:
        kind: type = type(value)
        if not _may_hold_one(kind) and kind not in self.leaves:
            return value
        if id(value) not in self.done:
            self.done[id(value)] = value, value  # in case it holds itself
            is_leaf = issubclass(kind, self.leaves) or _moves_itself(kind)
            new = self.change(value) if is_leaf else _rebuilt(value, self.visit)
            self.done[id(value)] = value, new
        return self.done[id(value)][1]


@functools.lru_cache(maxsize=256)
def _may_hold_one(kind: type) -> bool:
    has_attributes = kind.__dictoffset__ != 0 or dataclasses.is_dataclass(kind)
    return issubclass(kind, (list, tuple, Mapping)) or (
        has_attributes and not issubclass(kind, _OPAQUE)
    )


def _moves_itself(kind: type) -> bool:
    is_plain = issubclass(kind, Mapping) or dataclasses.is_dataclass(kind)
    return not is_plain and callable(getattr(kind, "to", None))


def _rebuilt(value: Any, visit: Callable[[Any], Any]) -> Any:
    old: dict[Any, Any]
    if isinstance(value, (list, tuple)):
        old = dict(enumerate(value))
    elif isinstance(value, Mapping):
        old = dict(value)
    elif dataclasses.is_dataclass(value) and not hasattr(value, "__dict__"):
        old = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        old = vars(value)
    changed = {key: new for key, item in old.items() if (new := visit(item)) is not item}
    if not changed:
        return value
    if isinstance(value, tuple):
        items = (old | changed).values()
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, Mapping) and not isinstance(value, MutableMapping):
        return type(value)(old | changed)  # type: ignore[call-arg]
    twin = copy.copy(value)
    for key, new in changed.items():
        if isinstance(twin, (list, MutableMapping)):
            twin[key] = new
        else:
            object.__setattr__(twin, key, new)
    return twin
