"""Operations that only move values. Each gives None if it cannot be recorded."""

import itertools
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


def is_stack(image: Any) -> bool:
    """Whether it is still deferred, and its plans' results lie along its outer dimensions."""
    return isinstance(image, Deferred) and image.value is None and image.outer is not None


def index(image: Deferred, key: Any) -> Deferred | None:
    if key is None:
        return unsqueeze(image, 0)
    if type(key) is not tuple or len(image.plans[0].shape) < 3:
        return None
    if len(key) == 4 and type(key[1]) is int:
        return _channel(image, key)
    has_dots = bool(key) and key[0] is Ellipsis
    cuts, shape = key[has_dots:], image.shape
    fits = 2 <= len(cuts) <= len(shape) if has_dots else len(cuts) == len(shape)
    if not fits or set(map(type, cuts)) != {slice}:
        return None

    def record(plan: Plan) -> Plan:
        whole = [*map(range, shape[-len(cuts) :])]
        *others, rows, columns = [side[cut] for side, cut in zip(whole, cuts, strict=True)]
        if others != whole[:-2] or rows.step != 1 or columns.step != 1:
            raise NotFusable("it drops more than the edges")
        return plan.crop(rows.start, columns.start, len(rows), len(columns))

    return _recorded(image, Step("crop", record, operator.itemgetter(key)))


def _channel(image: Deferred, key: tuple[Any, ...]) -> Deferred | None:
    """Only its shape is of use: nothing more can be recorded of it."""
    is_plain = key[0] is Ellipsis and all(
        type(cut) is slice and cut == slice(None) for cut in key[2:]
    )
    if not (is_plain and is_stack(image) and 0 <= key[1] < image.shape[-3]):
        return None
    plane = Deferred(image.plans, (), operator.itemgetter(key), image)
    plane.outer, plane.shape, plane.is_new = None, image.shape[:-3] + image.shape[-2:], False
    return plane


def select(image: Deferred, i: int) -> Deferred | None:
    plans, outer = image.plans, image.outer
    if not (outer and -outer[0] <= i < outer[0]):
        return None
    if outer[0] > 1:
        each = len(plans) // outer[0]
        plans = plans[i % outer[0] * each : (i % outer[0] + 1) * each]
    return Deferred(plans, outer[1:], operator.itemgetter(i) if i else _FIRST, image)


def unsqueeze(image: Deferred, dim: int) -> Deferred | None:
    if dim != 0 or image.outer is None:
        return None
    return Deferred(_batched(image.plans), (1, *image.outer), _AS_BATCH, image)


def contiguous(image: Deferred) -> Deferred | None:
    if image.value is not None or image.outer is None:
        return None
    plans = [plan.but(layout=plan.layout and "planar") for plan in image.plans]
    return Deferred(plans, image.outer, Tensor.contiguous, image)


def pad(image: Deferred, margins: Sequence[int], fill: Any, mode: str, run: Run) -> Deferred | None:
    """`margins` go from the last dimension to the first."""
    left, right, top, bottom, *others = *margins, *[0] * (4 - len(margins))
    if len(margins) % 2 or len(margins) > 2 * len(image.shape):
        return None
    if any(others):
        is_zeros = mode == "constant" and not fill and not any(margins[:-1]) and len(margins) == 8
        return _with_zeros(image, margins[-1], run) if is_zeros else None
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
    added = masks.zeros(first.shape, first.table.dtype).but(kind=first.kind)
    plans = [plan.but(layout=None) for plan in image.plans] + [added] * count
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
    starts = itertools.accumulate((len(item.plans) for item in items), initial=0)
    parts = zip(itertools.pairwise(starts), items, strict=True)
    places = np.concatenate([np.arange(*ends).reshape(item.outer) for ends, item in parts], dim)
    joined = _joined(items, places.shape, run)
    joined.plans = [joined.plans[i] for i in places.ravel().tolist()]
    return joined


def _are_alike(items: Sequence[Any], dim: int) -> bool:
    """Whether they are all still deferred, with one dtype, and one shape from `dim` on."""
    forms = set()
    for item in items:
        if not is_stack(item):
            return False
        forms.add((item.shape[dim:], item.plans[0].table.dtype))
    return len(forms) == 1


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
    for parent in parents[1:]:
        parent.children.append(weakref.ref(child))
    child.parents = parents


def _batched(plans: Sequence[Plan]) -> Sequence[Plan]:
    """What becomes of a batch of interleaved images depends on the stride between them."""
    for plan in plans:
        if plan.layout is not None and plan.layout not in layouts.PLANAR:
            return [plan.but(layout=None) for plan in plans]
    return plans


def _recorded(image: Deferred, step: Step) -> Deferred | None:
    longer = image.then(step) if image.value is None else None
    return longer if isinstance(longer, Deferred) else None
