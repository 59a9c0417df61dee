"""DETR's `pixel_mask`: zeros, with ones in the top left corner.

transformers makes one for each image and stacks them, which is three passes over more bytes than
the pixels have. As a deferred image, a mask is one pixel, enlarged and padded.
"""

import functools
from collections.abc import Callable
from types import EllipsisType
from typing import Any

import torch
from torch import Tensor

from .._calls import Calls
from .deferred import CPU, Deferred
from .plan import NEAREST, Plan, Sides
from .tables import Table

_PIXELS = [Plan.of(torch.full((1, 1, 1), x, dtype=torch.uint8, device=CPU)) for x in (0, 1)]
_AS_INT64 = Table(torch.arange(256, device=CPU)[None])


def flat(value: int, shape: Any, replay: Callable[[], Tensor], calls: Calls) -> Deferred | None:
    """`[..., H, W]` int64 zeros or ones."""
    if not (isinstance(shape, (tuple, list)) and set(map(type, shape)) == {int}):
        return None
    if len(shape) not in (2, 3) or min(shape) < 1:
        return None
    *outer, height, width = shape
    plan = _enlarged(value, (height, width))
    return _new([plan] * (outer[0] if outer else 1), tuple(outer), replay, calls)


def filled(zeros: Deferred, key: Any, value: Any) -> Deferred | None:
    """After `zeros[key] = value`, if that fills the corner and nothing else refers to them."""
    plan = zeros.plans[0]
    if zeros.value is not None or zeros.parents or zeros.children:
        return None
    if plan.source is not _PIXELS[0].source or type(value) is not int or value != 1:
        return None
    forms = [(EllipsisType, slice, slice), *[(slice, slice)] * (not zeros.outer)]
    if type(key) is not tuple or tuple(map(type, key)) not in forms:
        return None
    (rows, columns), (height, width) = (key[-2].stop, key[-1].stop), plan.canvas
    if not (type(rows) is type(columns) is int and 0 < rows <= height and 0 < columns <= width):
        return None
    if key[-2:] != (slice(rows), slice(columns)):
        return None
    corner = plan.copy()
    corner.source, corner.size = _PIXELS[1].source, (rows, columns)

    def replay(mask: Tensor) -> Tensor:
        mask[key] = value
        return mask

    return _new([corner] * len(zeros.plans), zeros.outer, replay, zeros)


@functools.lru_cache(maxsize=16)  # a batch's masks start alike
def _enlarged(value: int, size: Sides) -> Plan:
    steps = {"size": size, "method": NEAREST, "canvas": size, "table": _AS_INT64}
    return _PIXELS[value].but(shape=size, copies=1, is_framed=True, by_torch=True, **steps)


def _new(*fields: Any) -> Deferred:
    mask = Deferred(*fields)
    mask.is_new, mask.obstacle = True, None
    return mask
