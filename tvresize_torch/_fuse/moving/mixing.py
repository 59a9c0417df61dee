"""Joining deferred images with real ones, such as tiles with a thumbnail that torch made.

A real image becomes a plan that only copies it. So the others can still be made where they go.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..deferred import Deferred
from ..plan import Plan
from ..sources import Source
from ..tables import finished
from . import masks, moves
from .mosaic import Mosaic


def as_stacks(items: Sequence[Any]) -> list[Deferred] | None:
    """Each is a deferred image or anything real. None unless all are `[..., C, H, W]` floats with
    images of one shape, of which at least half are deferred."""
    owed = [item for item in items if moves.is_stack(item)]
    like = next((item for item in owed if len(item.plans[0].shape) == 3), None)
    if like is None or not like.plans[0].table.dtype.is_floating_point:
        return None
    form = like.plans[0].shape, like.plans[0].table.dtype
    items = [x.value if isinstance(x, Deferred) and x.value is not None else x for x in items]
    real = [item for item in items if not moves.is_stack(item)]
    if not all(_is_plain(item) and (item.shape[-3:], item.dtype) == form for item in real):
        return None
    if sum(item.numel() for item in real) > sum(math.prod(item.shape) for item in owed):
        return None
    return [_as_images(x) if moves.is_stack(x) else _copied(x, like) for x in items]


def _is_plain(item: Any) -> bool:
    if type(item) is not Tensor or item.is_nested or item.layout != torch.strided:
        return False
    return item.is_cpu and not item.requires_grad and item.is_contiguous() and item.numel() > 0


def _copied(images: Tensor, like: Deferred) -> Deferred:
    """As they are now, since their owner may change them."""
    source = Source(images)
    source.keep()
    table = finished(source.channels, images.dtype)
    plans = [Plan.of(x).but(table=table) for x in source.pixels.view(-1, *source.shape[-3:])]
    return Deferred(plans, source.leading, lambda: source.pixels, like.calls)


def _as_images(stack: Deferred) -> Deferred:
    """Zeros of four dimensions pass for a batch of masks until they meet images."""
    if type(stack) is not Mosaic or stack.keys or len(stack.shape) != 4:
        return stack
    blank = masks.zeros(stack.shape[1:], stack.plans[0].table.dtype)
    return Deferred([blank] * stack.shape[0], stack.shape[:1], lambda zeros: zeros, stack)
