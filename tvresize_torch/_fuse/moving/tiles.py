"""Reshaping, permuting and unfolding, by which processors cut images into tiles.

Each dimension of the result is a few *digits* of the original's indices. If the last three are then
its channels and runs of its rows and columns, the result is a stack of crops. All of that
follows from shapes, of which a processor has few, so it is worked out once for each.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from ..calls import NotFusable
from ..deferred import Deferred
from .moves import is_stack, without_layouts

_PLAN, _CHANNEL, _ROW, _COLUMN = range(4)


class _Digit(NamedTuple):
    """It adds `step` times a number below `size` to the index along `axis`."""

    axis: int
    size: int
    step: int


Dimension = tuple[_Digit, ...]  # the slowest first, and none whose size is 1
Dimensions = tuple[Dimension, ...]
Shape = tuple[int, ...]
Move = Callable[..., Dimensions]


class _Arrangement(NamedTuple):
    dimensions: Dimensions
    shape: Shape
    corners: list[tuple[int, int, int]] | None  # each crop's plan, top and left, if it has crops


class Rearranged(Deferred):
    """One that is no stack of images, but that further moves may make one again."""

    __slots__ = ("dimensions",)
    dimensions: Dimensions


def moved(move: Move, function: Any, image: Deferred, *arguments: Any) -> Deferred | None:
    """After `function(image, *arguments)`, for which `move` stands. None if it is not recorded."""
    if type(image) is Rearranged and image.value is None:
        dimensions = image.dimensions
    elif is_stack(image) and len(image.plans[0].shape) == 3:
        dimensions = _dimensions_of(image.shape)
    else:
        return None
    takes_list = move in (permute, reshape)
    if takes_list and len(arguments) == 1 and isinstance(arguments[0], tuple | list):
        arguments = arguments[0]  # type: ignore[assignment]
    if not all(map(_is_whole, arguments)):
        return None
    numbers = tuple(map(int, arguments))
    given = (numbers,) if takes_list else numbers
    replay = (lambda real: function(real, *given)) if given else function
    try:
        return _image(_arranged(move, dimensions, numbers, image.plans[0].shape[0]), replay, image)
    except (NotFusable, IndexError, TypeError):  # torch will say what is wrong, if anything
        return None


def _is_whole(number: Any) -> bool:
    if type(number) is int or isinstance(number, np.integer):
        return True
    return type(number) is torch.Tensor and number.ndim == 0 and number.dtype == torch.int64


@functools.lru_cache(maxsize=256)
def _dimensions_of(shape: Shape) -> Dimensions:
    """Those of a stack."""
    outer = shape[:-3]
    digits = [_Digit(_PLAN, n, math.prod(outer[i + 1 :])) for i, n in enumerate(outer)]
    digits += [_Digit(_CHANNEL + i, n, 1) for i, n in enumerate(shape[-3:])]
    return tuple((digit,) if digit.size > 1 else () for digit in digits)


def _size(dimension: Dimension) -> int:
    return math.prod(digit.size for digit in dimension)


@functools.lru_cache(maxsize=1024)
def _arranged(move: Move, before: Dimensions, numbers: Shape, channels: int) -> _Arrangement:
    dimensions = move(before, *numbers)
    shape = tuple(map(_size, dimensions))
    if len(shape) < 3 or shape[-3] != channels or dimensions[-3:] != _dimensions_of(shape[-3:]):
        return _Arrangement(dimensions, shape, None)
    corners, digits = [], [digit for dimension in dimensions[:-3] for digit in dimension]
    for place in itertools.product(*(range(digit.size) for digit in digits)):
        start = [0] * 4
        for digit, number in zip(digits, place, strict=True):
            start[digit.axis] += number * digit.step
        corners.append((start[_PLAN], start[_ROW], start[_COLUMN]))
    return _Arrangement(dimensions, shape, corners)


def _image(arrangement: _Arrangement, replay: Any, parent: Deferred) -> Deferred:
    dimensions, shape, corners = arrangement
    if corners is None:
        image = Rearranged(parent.plans, (), replay, parent)
        image.outer, image.shape, image.dimensions, image.is_new = None, shape, dimensions, False
        return image
    whole, (height, width) = without_layouts(parent.plans), shape[-2:]
    if (height, width) == whole[0].canvas:
        plans = [whole[i] for i, _, _ in corners]
    else:
        plans = [whole[i].crop(top, left, height, width) for i, top, left in corners]
    stack = Deferred(plans, shape[:-3], replay, parent)
    stack.is_new = all(plan.copies for plan in whole)
    return stack


# ---- The moves. Each takes the dimensions, and the numbers that torch's method does. ----


def same(dimensions: Dimensions) -> Dimensions:
    return dimensions


def permute(dimensions: Dimensions, *order: int) -> Dimensions:
    permuted = tuple(dimensions[i] for i in order)
    if sorted(i % len(dimensions) for i in order) != [*range(len(dimensions))]:
        raise NotFusable("it is no permutation")
    return permuted


def transpose(dimensions: Dimensions, i: int, j: int) -> Dimensions:
    swapped = list(dimensions)
    swapped[i], swapped[j] = dimensions[j], dimensions[i]
    return tuple(swapped)


def unsqueeze(dimensions: Dimensions, i: int) -> Dimensions:
    place = range(len(dimensions) + 1)[i]
    return *dimensions[:place], (), *dimensions[place:]


def unfold(dimensions: Dimensions, i: int, size: int, step: int) -> Dimensions:
    if size != step or size < 1 or _size(dimensions[i]) % size:
        raise NotFusable("its windows overlap, or leave something out")
    unfolded = list(dimensions)
    unfolded[i], window = reshape((dimensions[i],), -1, size)
    return *unfolded, window


def reshape(dimensions: Dimensions, *shape: int) -> Dimensions:
    digits = [digit for dimension in dimensions for digit in dimension]
    total, given = _size(tuple(digits)), math.prod(size for size in shape if size != -1)
    if shape.count(-1) > 1 or min(shape, default=0) < -1 or given < 1:
        raise NotFusable("it is no shape")
    reshaped = []
    for size in reversed(shape):
        left, own = total // given if size == -1 else size, []
        while left > 1:
            axis, count, step = digits.pop()
            taken = min(count, left)
            if max(count, left) % taken:
                raise NotFusable("it cuts across a digit")
            own.append(_Digit(axis, taken, step))
            digits += [_Digit(axis, count // taken, step * taken)] * (count > taken)
            left //= taken
        reshaped.append(tuple(reversed(own)))
    if digits or total < given:
        raise NotFusable("it has another number of values")
    return tuple(reversed(reshaped))


def viewed(image: Deferred, *shape: Any) -> Deferred | None:
    """`view` raises where it cannot merge dimensions, so it must only split them, or follow
    `contiguous`."""
    view = moved(reshape, torch.Tensor.view, image, *shape)
    if view is None or image.replay is torch.Tensor.contiguous:
        return view
    return view if _only_splits(image.shape, view.shape) else None


@functools.lru_cache(maxsize=256)
def _only_splits(before: Shape, after: Shape) -> bool:
    ends = {math.prod(after[i:]) for i in range(len(after) + 1)}
    return all(math.prod(before[i:]) in ends for i in range(len(before)))
