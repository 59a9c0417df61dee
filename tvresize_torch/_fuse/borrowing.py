"""Runs a library's own code with a few things replaced. They are copies, so nobody else notices."""

from types import FunctionType
from typing import Any


def with_globals(function: Any, replaced: dict[str, Any]) -> FunctionType:
    names = function.__globals__ | replaced
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def twin_of(transform: Any, /, **replaced: Any) -> Any:
    """With these attributes."""
    twin = object.__new__(type(transform))
    vars(twin).update(vars(transform), **replaced)
    return twin
