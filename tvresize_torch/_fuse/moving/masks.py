"""Flat images: zeros to pad a batch with, and masks such as DETR's, with ones in a corner.

transformers makes a mask for each image and stacks them, which is three passes over more bytes than
the pixels have. As a deferred image, a flat one is one pixel, enlarged and padded.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..._calls import Calls
from ..deferred import Deferred
from ..plan import NEAREST, Plan, Sides
from ..sources import CPU, Source
from ..tables import Table

_PIXELS = [Plan.of(torch.full((1, 1, 1), x, dtype=torch.uint8, device=CPU)) for x in (0, 1)]
_ZERO, _ONE = (plan.source for plan in _PIXELS)
_AS_INT64, _AS_FLOAT32 = (
    Table(torch.arange(256, dtype=dtype, device=CPU)[None])
    for dtype in (torch.int64, torch.float32)
)


def flat(value: int, shape: Any, replay: Callable[[], Tensor], calls: Calls) -> Deferred | None:
    """`[..., H, W]` int64 zeros or ones."""
    if not (isinstance(shape, (tuple, list)) and set(map(type, shape)) == {int}):
        return None
    if len(shape) not in (2, 3) or min(shape) < 1:
        return None
    *outer, height, width = shape
    plan = _enlarged(value, (height, width))
    return _new([plan] * (outer[0] if outer else 1), tuple(outer), replay, calls)


def filled(mask: Deferred, key: Any, value: Any) -> Deferred | None:
    """After `mask[key] = value`, if that fills a corner of zeros to which nothing else refers."""
    if type(value) is not int or value != 1 or type(key) is not tuple or len(key) < 2:
        return None
    plan = mask.plans[0]
    if mask.value is not None or mask.parents or mask.children or plan.source is not _ZERO:
        return None
    *others, down, across = key
    is_of_all = len(others) == 1 and others[0] is Ellipsis if others else not mask.outer
    if not (is_of_all and type(down) is type(across) is slice):
        return None
    rows, columns, (height, width) = down.stop, across.stop, plan.canvas
    if not (type(rows) is type(columns) is int and 0 < rows <= height and 0 < columns <= width):
        return None
    if down != slice(rows) or across != slice(columns):
        return None

    def replay(real: Tensor) -> Tensor:
        real[key] = value
        return real

    return _new([_with_corner(plan, (rows, columns))] * len(mask.plans), mask.outer, replay, mask)


# A batch has few kinds of flat image. Those of a kind share a plan, which a GPU carries out once.


@functools.lru_cache(maxsize=16)
def _enlarged(value: int, size: Sides) -> Plan:
    steps = {"size": size, "method": NEAREST, "canvas": size, "table": _AS_INT64}
    return _PIXELS[value].but(shape=size, copies=1, is_framed=True, by_torch=True, **steps)


@functools.lru_cache(maxsize=16)
def _with_corner(zeros: Plan, size: Sides) -> Plan:
    corner = zeros.copy()
    corner.source, corner.size = _ONE, size
    return corner


@functools.lru_cache(maxsize=16)
def zeros(shape: tuple[int, ...], dtype: torch.dtype, kind: type = Tensor) -> Plan:
    """One `[C, H, W]` image, or an `[H, W]` mask of int64 or float32."""
    *channels, height, width = shape
    mask = _enlarged(0, (height, width))
    if not channels:
        return as_float32(mask) if casts(mask, dtype) else mask
    pixel = Source(torch.zeros((*channels, 1, 1), dtype=torch.uint8, device=CPU))
    table = Table(torch.zeros((*channels, 256), dtype=dtype, device=CPU))
    return mask.but(source=pixel, kind=kind, shape=shape, table=table)


def casts(plan: Plan, dtype: torch.dtype) -> bool:
    """Whether `as_float32` gives it that dtype. It is only for masks."""
    return plan.table is _AS_INT64 and dtype == torch.float32


@functools.lru_cache(maxsize=16)
def as_float32(mask: Plan) -> Plan:
    return mask.but(table=_AS_FLOAT32)


def _new(*fields: Any) -> Deferred:
    mask = Deferred(*fields)
    mask.is_new, mask.obstacle = True, None
    return mask
