"""Operations that only move values. Each gives None if it cannot be recorded."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from .. import layouts
from ..calls import STRIDES, NotFusable
from ..deferred import Deferred, Step, are_alike, join
from ..plan import Plan

_AS_BATCH, _FIRST = operator.itemgetter(None), operator.itemgetter(0)


def index(image: Deferred, key: Any) -> Deferred | None:
    if key is None:
        return unsqueeze(image, 0)
    if type(key) is not tuple or image.outer is None or len(image.plans[0].shape) < 3:
        return None
    has_dots = bool(key) and key[0] is Ellipsis
    cuts = key[has_dots:]
    if not (2 <= len(cuts) <= len(image.shape) if has_dots else len(cuts) == len(image.shape)):
        return None
    if not all(type(cut) is slice and cut.step is None for cut in cuts):
        return None

    def record(plan: Plan) -> Plan:
        sides = zip(image.shape[-len(cuts) :], cuts, strict=True)
        *others, rows, columns = (range(*cut.indices(side)) for side, cut in sides)
        if tuple(map(len, others)) != image.shape[-len(cuts) : -2]:
            raise NotFusable("it drops images or channels")
        return plan.crop(rows.start, columns.start, len(rows), len(columns))

    return _recorded(image, Step("crop", record, operator.itemgetter(key)))


def select(image: Deferred, i: int) -> Deferred | None:
    plans, outer = image.plans, image.outer
    if not (outer and -outer[0] <= i < outer[0]):
        return None
    if outer[0] > 1:
        each = len(plans) // outer[0]
        plans = plans[i % outer[0] * each : (i % outer[0] + 1) * each]
    replay = operator.itemgetter(i) if i else _FIRST
    return Deferred(plans, outer[1:], replay, image)


def unsqueeze(image: Deferred, dim: int) -> Deferred | None:
    if dim != 0 or image.outer is None:
        return None
    outer = 1, *image.outer
    return Deferred(_batched(image.plans), outer, _AS_BATCH, image)


def contiguous(image: Deferred) -> Deferred | None:
    if image.outer is None:
        return None
    plans = [plan.but(layout=plan.layout and "planar") for plan in image.plans]
    return Deferred(plans, image.outer, Tensor.contiguous, image)


def pad(
    image: Deferred, margins: Sequence[int], fill: Any, mode: str, run: Callable[[Any], Any]
) -> Deferred | None:
    """`margins` go from the last dimension to the first."""
    left, right, top, bottom, *others = *margins, *[0] * (4 - len(margins))
    if any(others) or len(margins) % 2 or len(margins) > 2 * len(image.shape):
        return None
    if image.plans[0].patches is None:
        return _recorded(
            image, Step("pad", lambda p: p.pad((left, right, top, bottom), fill, mode), run)
        )
    if left or right or top or type(bottom) is not int or bottom < 0 or fill or mode != "constant":
        return None
    return _recorded(image, Step("pad", lambda plan: plan.add_rows(bottom), run))


def stack(items: Sequence[Any], run: Callable[[list[Any]], Any]) -> Deferred | None:
    """Along a new first dimension. `run` does it to real images."""
    if not are_alike(items):
        return None
    return _joined(items, (len(items), *items[0].outer), run)


def concatenate(items: Sequence[Any], run: Callable[[list[Any]], Any]) -> Deferred | None:
    """Along the first dimension."""
    if not (items and all(type(item) is Deferred and item.value is None for item in items)):
        return None
    if len({(item.shape[1:], item.plans[0].table.dtype) for item in items}) > 1:
        return None
    if all(item.outer == () and item.plans[0].patches for item in items):
        return _joined(items, None, run)
    if len({item.outer and item.outer[1:] for item in items}) == 1 and all(x.outer for x in items):
        return _joined(items, (sum(item.outer[0] for item in items), *items[0].outer[1:]), run)
    return None


def _joined(
    items: Sequence[Deferred], outer: tuple[int, ...] | None, run: Callable[[list[Any]], Any]
) -> Deferred:
    joined = join(items, outer, lambda *images: run(list(images)))
    # Batches of interleaved images may stay so, and NumPy keeps any order.
    shape = items[0].shape
    is_plain = items[0].plans[0].kind is Tensor and len(shape) <= 3 and 1 not in shape[-2:]
    is_planar = is_plain or all(plan.layout in layouts.PLANAR for plan in joined.plans)
    joined.plans, joined.obstacle = _batched(joined.plans), None if is_planar else STRIDES
    return joined


def _batched(plans: Sequence[Plan]) -> Sequence[Plan]:
    """What becomes of a batch of interleaved images depends on the stride between them."""
    for plan in plans:
        if plan.layout is not None and plan.layout not in layouts.PLANAR:
            return [plan.but(layout=None) for plan in plans]
    return plans


def _recorded(image: Deferred, step: Step) -> Deferred | None:
    longer = image.then(step)
    return None if isinstance(longer, str) else longer
