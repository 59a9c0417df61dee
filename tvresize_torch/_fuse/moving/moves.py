"""Operations that only move values. Each gives None if it cannot be recorded."""

import itertools
import math
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import layouts
from ..calls import STRIDES, NotFusable
from ..deferred import Deferred, Step
from ..plan import Plan
from . import masks

Run = Callable[[Any], Any]  # the same move, for what is real

_AS_BATCH, _FIRST = operator.itemgetter(None), operator.itemgetter(0)
_ALL = slice(None)


def is_stack(image: Any) -> bool:
    """Whether it is still deferred, and its plans' results lie along its outer dimensions."""
    return isinstance(image, Deferred) and image.value is None and image.outer is not None


def index(image: Deferred, key: Any) -> Deferred | None:
    if key is None:
        return unsqueeze(image)
    if type(key) is not tuple or len(image.plans[0].shape) < 3:
        return None
    if len(key) == 4 and type(key[1]) is int:
        return _channel(image, key)
    shape = image.shape
    cuts = key[1:] if key and key[0] is Ellipsis else key
    fits = len(cuts) == len(shape) if cuts is key else 2 <= len(cuts) <= len(shape)
    if not fits or set(map(type, cuts)) != {slice}:
        return None

    def record(plan: Plan) -> Plan:
        top, bottom, down = cuts[-2].indices(shape[-2])
        left, right, across = cuts[-1].indices(shape[-1])
        for i in range(-len(cuts), -2):
            if cuts[i].indices(shape[i]) != (0, shape[i], 1):
                raise NotFusable("it drops images or channels")
        if down != 1 or across != 1:
            raise NotFusable("it drops more than the edges")
        return plan.crop(top, left, bottom - top, right - left)

    return _recorded(image, Step("crop", record, operator.itemgetter(key)))


def _channel(image: Deferred, key: tuple[Any, ...]) -> Deferred | None:
    """Only its shape is of use: nothing more can be recorded of it."""
    dots, channel, down, across = key
    is_plain = dots is Ellipsis and type(down) is type(across) is slice and down == _ALL == across
    if not (is_plain and is_stack(image) and 0 <= channel < image.shape[-3]):
        return None
    plane = Deferred(image.plans, (), operator.itemgetter(key), image)
    plane.outer, plane.shape, plane.is_new = None, image.shape[:-3] + image.shape[-2:], False
    return plane


def select(image: Deferred, i: int) -> Deferred:
    """Along its first outer dimension, in which `i` must be."""
    plans, outer = image.plans, image.outer
    assert outer
    if outer[0] == 1:
        return Deferred(plans, outer[1:], _FIRST, image)
    each = len(plans) // outer[0]
    first = i % outer[0] * each
    return Deferred(plans[first : first + each], outer[1:], operator.itemgetter(i), image)


def unsqueeze(image: Deferred) -> Deferred | None:
    """With a new first dimension."""
    if image.outer is None:
        return None
    return Deferred(_batched(image.plans), (1,) + image.outer, _AS_BATCH, image)  # noqa: RUF005


def contiguous(image: Deferred) -> Deferred | None:
    if image.value is not None or image.outer is None:
        return None
    plans = [plan.but(layout="planar") if plan.layout else plan for plan in image.plans]
    return Deferred(plans, image.outer, Tensor.contiguous, image)


def pad(image: Deferred, margins: Sequence[int], fill: Any, mode: str, run: Run) -> Deferred | None:
    """`margins` go from the last dimension to the first."""
    left, right, top, bottom, *others = *margins, *[0] * (4 - len(margins))
    if len(margins) % 2 or len(margins) > 2 * len(image.shape):
        return None
    if len(margins) == 8 and mode == "constant" and not fill and not any(margins[:-1]):
        return _with_zeros(image, margins[-1], run)
    if any(others):
        return None
    if image.plans[0].patches is None:
        added = left, right, top, bottom
        return _recorded(image, Step("pad", lambda plan: plan.pad(added, fill, mode), run))
    if left or right or top or type(bottom) is not int or bottom < 0 or fill or mode != "constant":
        return None
    return _recorded(image, Step("pad", lambda plan: plan.add_rows(bottom), run))


def _with_zeros(image: Deferred, count: int, run: Run) -> Deferred | None:
    """A `[N, C, H, W]` stack with `count` more images."""
    first = image.plans[0]
    if not (is_stack(image) and len(image.shape) == 4 and len(first.shape) == 3):
        return None
    if type(count) is not int or count < 0:
        return None
    plans = without_layouts(image.plans)
    plans += [masks.zeros(first.shape, first.table.dtype, first.kind)] * count
    longer = Deferred(plans, (len(plans),), run, image)
    longer.is_new, longer.obstacle = True, STRIDES
    return longer


def stack(items: Sequence[Any], run: Run) -> Deferred | None:
    """Along a new first dimension."""
    if not _are_alike(items, 0) or len({item.outer for item in items}) > 1:
        return None
    return _joined(items, (len(items), *items[0].outer), run)


class Mixed(Deferred):
    """A stack of which only some items are deferred. Nothing more can be recorded of it."""

    __slots__ = ("others", "places")
    others: Tensor  # the rest, stacked
    places: list[int]  # of its plans, among all the images in it


def stack_mixed(items: Sequence[Any]) -> Mixed | None:
    owed = {i: x for i, x in enumerate(items) if is_stack(x)}
    parents = [*owed.values()]
    if not _are_alike(parents, 0) or len({item.outer for item in parents}) > 1:
        return None
    rest = [
        x.real() if isinstance(x, Deferred) else x for i, x in enumerate(items) if i not in owed
    ]
    form = parents[0].shape, parents[0].plans[0].table.dtype, True, False
    # Making the rest real may have made some of the others real too.
    if not _are_alike(parents, 0) or any(
        not isinstance(x, Tensor) or (x.shape, x.dtype, x.is_cpu, x.requires_grad) != form
        for x in rest
    ):
        return None
    others, count, each = torch.stack(rest), len(items), len(parents[0].plans)
    is_owed = [i in owed for i in range(count)]

    def replay(*images: Tensor) -> Tensor:
        sources = iter(others), iter(images)
        return torch.stack([next(sources[which]) for which in is_owed])

    mixed = Mixed([plan for item in parents for plan in item.plans], (), replay, parents[0])
    _adopt(mixed, parents)
    mixed.outer, mixed.shape, mixed.is_new = None, (count, *parents[0].shape), False
    mixed.others, mixed.places = others, [i * each + j for i in owed for j in range(each)]
    return mixed


def concatenate(items: Sequence[Any], run: Run, dim: int = 0) -> Deferred | None:
    if not _are_alike(items, dim + 1):
        return None
    if dim == 0 and all(item.outer == () and item.plans[0].patches for item in items):
        return _joined(items, None, run)
    if not all(len(item.outer) > dim for item in items):
        return None
    if len({(item.outer[:dim], item.outer[dim + 1 :]) for item in items}) > 1:
        return None
    outer = items[0].outer
    outer = *outer[:dim], sum(item.outer[dim] for item in items), *outer[dim + 1 :]
    joined = _joined(items, outer, run)
    if (rows := math.prod(outer[:dim])) > 1:  # each has a run of every item's plans
        starts = itertools.accumulate((len(item.plans) for item in items), initial=0)
        runs = [np.arange(*ends).reshape(rows, -1) for ends in itertools.pairwise(starts)]
        joined.plans = [joined.plans[i] for i in np.hstack(runs).ravel().tolist()]
    return joined


def _are_alike(items: Sequence[Any], dim: int) -> bool:
    """Whether they are all still deferred, with one dtype, and one shape from `dim` on."""
    if not (items and all(map(is_stack, items))):
        return False
    return len({(item.shape[dim:], item.plans[0].table.dtype) for item in items}) == 1


def _joined(items: Sequence[Deferred], outer: tuple[int, ...] | None, run: Run) -> Deferred:
    plans, shape = [plan for item in items for plan in item.plans], items[0].shape
    # Batches of interleaved images may stay so, and NumPy keeps any order.
    is_plain = plans[0].kind is Tensor and len(shape) <= 3 and 1 not in shape[-2:]
    is_planar = is_plain or all(plan.layout in layouts.PLANAR for plan in plans)
    joined = Deferred(_batched(plans), outer, lambda *images: run(list(images)), items[0])
    _adopt(joined, items)
    joined.is_new, joined.obstacle = True, None if is_planar else STRIDES
    return joined


def _adopt(child: Deferred, parents: Sequence[Deferred]) -> None:
    """It has the first of them already."""
    reference = weakref.ref(child)
    for parent in parents[1:]:
        parent.children.append(reference)
    child.parents = parents


def _batched(plans: Sequence[Plan]) -> Sequence[Plan]:
    """What becomes of a batch of interleaved images depends on the stride between them."""
    for plan in plans:
        if plan.layout is not None and plan.layout not in layouts.PLANAR:
            return without_layouts(plans)
    return plans


def without_layouts(plans: Sequence[Plan]) -> list[Plan]:
    return [plan.but(layout=None) if plan.layout else plan for plan in plans]


def _recorded(image: Deferred, step: Step) -> Deferred | None:
    longer = image.then(step) if image.value is None else None
    return longer if isinstance(longer, Deferred) else None
