"""Numbers as Python's own, whatever held them. NumPy's and torch's narrow integers overflow."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.compiler import is_compiling

from .._internals import in_jit_trace, surely

BIG = 1 << 31  # no side reaches this
SEQUENCES = frozenset([tuple, list, torch.Size])
_SCALARS = (int, float, torch.SymInt, torch.SymFloat)


def is_jit_tracing() -> bool:
    return not is_compiling() and in_jit_trace()


def check_not_traced(value: Any, name: str) -> None:
    """Refuses a value that `torch.jit.trace` follows. The ops' arguments are constants to it."""
    if isinstance(value, Tensor) and is_jit_tracing():
        raise RuntimeError(
            f"torch.jit.trace would record {name} as a constant, but it depends on a tensor or "
            "its shape. Pass plain numbers and a size of (height, width), or use torch.export"
        )


def refuse_jit_trace(what: str) -> None:
    if is_jit_tracing():
        raise RuntimeError(f"torch.jit.trace would record {what} as constants; use torch.export")


def check_flag(value: Any, name: str) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, got {value!r}")


def integer(value: Any, name: str) -> int:
    """`value` as an int, for anything that is one: NumPy's, a one-element tensor, a symbol."""
    if isinstance(value, (int, torch.SymInt)):
        return value  # type: ignore[return-value]
    check_not_traced(value, name)
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} takes integers, got {value!r}") from None


def as_int(value: Any) -> int | None:
    """The value of an int, a NumPy integer or an integer tensor of no dimensions."""
    if type(value) is Tensor and value.ndim == 0 and not value.is_meta:
        value = value.item()
    return int(value) if type(value) is int or isinstance(value, np.integer) else None


def positive(value: Any, name: str) -> int:
    number = integer(value, name)
    if surely(number < 1) or surely(number >= BIG):
        raise ValueError(f"{name} must be in [1, 2^31), got {number}")
    return number


def real(value: Any, name: str) -> float:
    if not isinstance(value, _SCALARS):
        check_not_traced(value, name)
        if not hasattr(type(value), "__float__"):
            raise TypeError(f"{name} takes numbers, got {value!r}")
    return float(value)


def rank(value: Any) -> int:
    """The dimensions of an array or a tensor. Anything else has none."""
    return 0 if isinstance(value, (*_SCALARS, list, tuple)) else getattr(value, "ndim", 0)


def is_sequence(value: Any) -> bool:
    return type(value) is not int and (isinstance(value, Sequence) or rank(value) > 0)


def integers(values: Any, name: str) -> list[int]:
    """One integer, or a sequence or array of them, as a list."""
    return [integer(v, name) for v in values] if is_sequence(values) else [integer(values, name)]


def plain(value: Any) -> Any:
    """`value` for another library to check: with NumPy's and torch's numbers converted."""
    if type(value) in (list, tuple):
        return type(value)(plain(entry) for entry in value)
    return value.tolist() if isinstance(value, (np.generic, np.ndarray, Tensor)) else value


def check_magnitude(values: list[int], name: str, per_image: int = 0) -> None:
    """Refuses integers that torch might fail to convert. The ops check the exact ranges."""
    if is_compiling():
        return
    for i, value in enumerate(values):
        if type(value) is int and not -BIG <= value < BIG:
            image = f"image {i // per_image}: " if per_image else ""
            raise ValueError(f"{image}{name} must be below 2^31 in magnitude, got {value}")
