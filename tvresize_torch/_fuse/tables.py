"""Conversions and normalisations as `lookup` tables, made by the library's own code."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .calls import NotFusable

_DTYPES = (torch.uint8, torch.int64, torch.float16, torch.bfloat16, torch.float32, torch.float64)
_SCALARS = frozenset([bool, int, float, type(None), torch.dtype])


class Table:
    """What has become of each byte, as `[C, 256]` values. Tables compare by identity."""

    def __init__(self, values: Tensor, is_identity: bool = False) -> None:
        self.values, self.is_identity = values, is_identity
        self.channels, self.dtype = len(values), values.dtype
        self.lookup = values if values.numel() and not is_identity else None  # the op's

    def then(self, key: Hashable, function: Callable[[Tensor], Tensor]) -> "Table":
        """`function` gets the values as a `[C, 1, 256]` image, the first time that `key` comes."""
        kept = _kept(self, key, torch.get_default_dtype())  # which bytes become when scaled
        if not kept:
            kept.append(self.holding(function(self.values[:, None].clone())))
        return kept[0]

    def holding(self, image: Tensor) -> "Table":
        if image.shape != (self.channels, 1, 256):
            raise NotFusable("it changes the number of channels")
        if image.dtype not in _DTYPES or image.requires_grad:
            raise NotFusable(f"it gives {image.dtype}, or needs a gradient")
        values = image.as_subclass(Tensor)[:, 0].contiguous()
        unchanged = values.dtype == self.values.dtype and torch.equal(values, self.values)
        return self if unchanged else Table(values)


@functools.lru_cache(maxsize=256)
def _kept(*_: Hashable) -> list[Table]:
    """Room for one. A table that a batch is using stays, or its images could not share a call."""
    return []


class _Finished(Table):
    def then(self, key: Hashable, function: Callable[[Tensor], Tensor]) -> Table:
        raise NotFusable("its input is not bytes")


@functools.cache
def finished(channels: int, dtype: torch.dtype) -> Table:
    """For a source that has its results' values already, and no bytes. It has no entries."""
    return _Finished(torch.empty((channels, 0), dtype=dtype, device="cpu"))


@functools.cache
def identity(channels: int) -> Table:
    ramp = torch.arange(256, dtype=torch.uint8, device="cpu")
    return Table(ramp.repeat(channels, 1), is_identity=True)


def key_of(arguments: Sequence[Any]) -> Hashable:
    """Equal for arguments that mean the same. It keeps their types: `* 1` and `* 1.0` differ."""
    key: list[Any] = []
    for value in arguments:
        kind = type(value)
        key += kind, value if kind in _SCALARS else _frozen(value)
    return tuple(key)


def _frozen(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        for item in value:
            if type(item) not in _SCALARS:
                return key_of(value)
        return tuple(value)
    if isinstance(value, dict):
        return tuple(value.items())
    if isinstance(value, (Tensor, np.ndarray)):
        if value.ndim > 1 or getattr(value, "requires_grad", False):
            raise NotFusable("an argument has several dimensions, or needs a gradient")
        return value.dtype, _frozen(value.tolist())
    return value
