"""Flat images: zeros to pad a batch with, and masks such as DETR's, with ones in a corner.

transformers makes a mask for each image and stacks them, which is three passes over more bytes than
the pixels have. As a deferred image, a flat one is one pixel, enlarged and padded.
"""

import functools
from collections.abc import Callable
from types import EllipsisType
from typing import Any

import torch
from torch import Tensor

from ..._calls import Calls
from ..deferred import Deferred
from ..plan import NEAREST, Plan, Sides
from ..sources import CPU, Source
from ..tables import Table

_PIXELS = [Plan.of(torch.full((1, 1, 1), x, dtype=torch.uint8, device=CPU)) for x in (0, 1)]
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
    plan = mask.plans[0]
    if mask.value is not None or mask.parents or mask.children:
        return None
    if plan.source is not _PIXELS[0].source or type(value) is not int or value != 1:
        return None
    forms = [(EllipsisType, slice, slice), *[(slice, slice)] * (not mask.outer)]
    if type(key) is not tuple or tuple(map(type, key)) not in forms:
        return None
    (rows, columns), (height, width) = (key[-2].stop, key[-1].stop), plan.canvas
    if not (type(rows) is type(columns) is int and 0 < rows <= height and 0 < columns <= width):
        return None
    if key[-2:] != (slice(rows), slice(columns)):
        return None
    corner = plan.copy()
    corner.source, corner.size = _PIXELS[1].source, (rows, columns)

    def replay(real: Tensor) -> Tensor:
        real[key] = value
        return real

    return _new([corner] * len(mask.plans), mask.outer, replay, mask)


@functools.lru_cache(maxsize=16)  # a batch's masks start alike
def _enlarged(value: int, size: Sides) -> Plan:
    steps = {"size": size, "method": NEAREST, "canvas": size, "table": _AS_INT64}
    return _PIXELS[value].but(shape=size, copies=1, is_framed=True, by_torch=True, **steps)


@functools.lru_cache(maxsize=16)
def zeros(shape: tuple[int, ...], dtype: torch.dtype) -> Plan:
    """One `[C, H, W]` image, or an `[H, W]` mask of int64 or float32."""
    *channels, height, width = shape
    mask = _enlarged(0, (height, width))
    if not channels:
        return cast(mask, dtype)
    pixel = Source(torch.zeros((*channels, 1, 1), dtype=torch.uint8, device=CPU))
    table = Table(torch.zeros((*channels, 256), dtype=dtype, device=CPU))
    return mask.but(source=pixel, shape=shape, table=table)


def cast(plan: Plan, dtype: torch.dtype) -> Plan:
    """Only a mask, and only to float32. Any other stays as it is."""
    is_cast = plan.table is _AS_INT64 and dtype == torch.float32
    return plan.but(table=_AS_FLOAT32) if is_cast else plan


def _new(*fields: Any) -> Deferred:
    mask = Deferred(*fields)
    mask.is_new, mask.obstacle = True, None
    return mask
