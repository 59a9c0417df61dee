"""Whose code a method is. Only a library's may be replaced by a rule, or see a deferred image."""

from collections.abc import Callable, Collection
from functools import partial
from operator import attrgetter
from typing import Any


def package_of(value: Any) -> str:
    """`functools.wraps` copies a function's `__module__`, but not its globals."""
    module = getattr(value, "__globals__", {}).get("__name__") or getattr(value, "__module__", "")
    return (module or "").partition(".")[0]


def is_from(method: Any, packages: Collection[str]) -> bool:
    """Whether `method`, and all that it wraps, was written in one of these."""
    method = method.func if type(method) is partial else getattr(method, "__func__", method)
    inner = getattr(method, "__wrapped__", None)
    return package_of(method) in packages and (inner is None or is_from(inner, packages))


def watch(kind: type, names: list[str]) -> Callable[[], bool]:
    """A function that says whether these methods of `kind` are still the ones of today."""
    read = attrgetter(*names)
    methods = read(kind)
    return lambda: read(kind) == methods
