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

from ..calls import Calls
from ..deferred import CPU, Deferred
from ..plan import NEAREST, Plan, Sides
from ..tables import Table

_PIXELS = [Plan.of(torch.full((1, 1, 1), x, dtype=torch.uint8, device=CPU)) for x in (0, 1)]
_AS_INT64 = Table(torch.arange(256, device=CPU)[None])


def flat(value: int, shape: Any, replay: Callable[[], Tensor], calls: Calls) -> Deferred | None:
    """`[..., H, W]` int64 zeros or ones."""
    if not (isinstance(shape, (tuple, list)) and set(map(type, shape)) == {int}):
        return None
    if len(shape) not in (2, 3) or min(shape) < 1:
        return None
    *outer, height, width = shape
    plan = _corner(value, (height, width), (height, width))
    return _new([plan] * (outer[0] if outer else 1), tuple(outer), replay, calls)


def filled(zeros: Deferred, key: Any, value: Any) -> Deferred | None:
    """After `zeros[key] = value`, if that fills the corner and nothing else refers to them."""
    plan = zeros.plans[0]
    if zeros.value is not None or zeros.parents or zeros.children:
        return None
    if plan.source is not _PIXELS[0].source or type(value) is not int or value != 1:
        return None
    match key:
        case (EllipsisType(), slice(stop=int(rows)), slice(stop=int(columns))):
            pass
        case (slice(stop=int(rows)), slice(stop=int(columns))) if not zeros.outer:
            pass
        case _:
            return None
    corner, canvas = (rows, columns), plan.canvas
    is_inside = 0 < rows <= canvas[0] and 0 < columns <= canvas[1]
    if not is_inside or key[-2:] != (slice(rows), slice(columns)):
        return None

    def replay(mask: Tensor) -> Tensor:
        mask[key] = value
        return mask

    plans = [_corner(1, corner, canvas)] * len(zeros.plans)
    return _new(plans, zeros.outer, replay, zeros)


@functools.lru_cache(maxsize=16)  # the zeros of a batch's masks are alike
def _corner(value: int, size: Sides, canvas: Sides) -> Plan:
    steps = {"size": size, "method": NEAREST, "canvas": canvas, "table": _AS_INT64}
    return _PIXELS[value].but(shape=canvas, copies=1, is_framed=True, by_torch=True, **steps)


def _new(*fields: Any) -> Deferred:
    mask = Deferred(*fields)
    mask.is_new, mask.obstacle = True, None
    return mask
