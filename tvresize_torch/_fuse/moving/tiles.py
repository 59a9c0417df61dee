"""Reshaping, permuting and unfolding, by which processors cut images into tiles.

Each dimension of the result is a few *digits* of the original's indices. If the last three are then
its channels and runs of its rows and columns, the result is a stack of crops.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from ..calls import NotFusable
from ..deferred import Deferred
from .moves import is_stack

_PLAN, _CHANNEL, _ROW, _COLUMN = range(4)


class _Digit(NamedTuple):
    """It adds `step` times a number below `size` to the index along `axis`."""

    axis: int
    size: int
    step: int


Dimension = tuple[_Digit, ...]  # the slowest first, and none whose size is 1


class Rearranged(Deferred):
    """One that is no stack of images, but that further moves may make one again."""

    __slots__ = ("dimensions",)
    dimensions: list[Dimension]


Move = Callable[..., list[Dimension]]


def moved(move: Move, function: Any, image: Deferred, *arguments: Any) -> Deferred | None:
    """After `function(image, *arguments)`, for which `move` stands. None if it is not recorded."""
    if not (is_stack(image) and len(image.plans[0].shape) == 3) and not _is_owed(image):
        return None
    is_listed = move in (permute, reshape) and len(arguments) == 1
    numbers = arguments[0] if is_listed and isinstance(arguments[0], tuple | list) else arguments
    if not all(map(_is_whole, numbers)):
        return None
    numbers = tuple(map(int, numbers))
    given = (numbers,) if move in (permute, reshape) else numbers
    replay = (lambda real: function(real, *given)) if given else function
    try:
        return _image(move(_dimensions_of(image), *numbers), replay, image)
    except (NotFusable, IndexError, TypeError):  # torch will say what is wrong, if anything
        return None


def _is_whole(number: Any) -> bool:
    if type(number) is torch.Tensor:
        return number.ndim == 0 and number.dtype == torch.int64
    return type(number) is int or isinstance(number, np.integer)


def _is_owed(image: Deferred) -> bool:
    return type(image) is Rearranged and image.value is None


def _dimensions_of(image: Deferred) -> list[Dimension]:
    if type(image) is Rearranged:
        return image.dimensions
    outer = image.shape[:-3]
    digits = [_Digit(_PLAN, n, math.prod(outer[i + 1 :])) for i, n in enumerate(outer)]
    digits += [_Digit(_CHANNEL + i, n, 1) for i, n in enumerate(image.shape[-3:])]
    return [(digit,) if digit.size > 1 else () for digit in digits]


def _size(dimension: Dimension) -> int:
    return math.prod(digit.size for digit in dimension)


def _image(dimensions: list[Dimension], replay: Any, parent: Deferred) -> Deferred:
    shape, first = tuple(map(_size, dimensions)), parent.plans[0]
    runs = zip((_CHANNEL, _ROW, _COLUMN), shape[-3:], strict=False)
    tile = [(_Digit(axis, size, 1),) if size > 1 else () for axis, size in runs]
    if len(shape) < 3 or dimensions[-3:] != tile or shape[-3] != first.shape[0]:
        image = Rearranged(parent.plans, (), replay, parent)
        image.outer, image.shape, image.dimensions, image.is_new = None, shape, dimensions, False
        return image
    plans, digits = [], [digit for dimension in dimensions[:-3] for digit in dimension]
    for numbers in itertools.product(*(range(digit.size) for digit in digits)):
        start = [0] * 4
        for digit, number in zip(digits, numbers, strict=True):
            start[digit.axis] += number * digit.step
        plan = parent.plans[start[_PLAN]].crop(start[_ROW], start[_COLUMN], *shape[-2:])
        plan.layout = None
        plans.append(plan)
    stack = Deferred(plans, shape[:-3], replay, parent)
    stack.is_new = all(plan.copies for plan in plans)
    return stack


# ---- The moves. Each takes the dimensions, and the numbers that torch's method does. ----


def same(dimensions: list[Dimension]) -> list[Dimension]:
    return dimensions


def permute(dimensions: list[Dimension], *order: int) -> list[Dimension]:
    permuted = [dimensions[i] for i in order]
    if sorted(i % len(dimensions) for i in order) != [*range(len(dimensions))]:
        raise NotFusable("it is no permutation")
    return permuted


def transpose(dimensions: list[Dimension], i: int, j: int) -> list[Dimension]:
    swapped = dimensions.copy()
    swapped[i], swapped[j] = dimensions[j], dimensions[i]
    return swapped


def unsqueeze(dimensions: list[Dimension], i: int) -> list[Dimension]:
    place = range(len(dimensions) + 1)[i]
    return [*dimensions[:place], (), *dimensions[place:]]


def unfold(dimensions: list[Dimension], i: int, size: int, step: int) -> list[Dimension]:
    if size != step or size < 1 or _size(dimensions[i]) % size:
        raise NotFusable("its windows overlap, or leave something out")
    unfolded = dimensions.copy()
    unfolded[i], window = reshape([dimensions[i]], -1, size)
    return [*unfolded, window]


def reshape(dimensions: list[Dimension], *shape: int) -> list[Dimension]:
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
    return reshaped[::-1]


def viewed(image: Deferred, *shape: Any) -> Deferred | None:
    """`view` raises where it cannot merge dimensions, so it must only split them, or follow
    `contiguous`."""
    view = moved(reshape, torch.Tensor.view, image, *shape)
    if view is None or image.replay is torch.Tensor.contiguous:
        return view
    ends = {math.prod(view.shape[i:]) for i in range(len(view.shape) + 1)}
    only_splits = all(math.prod(image.shape[i:]) in ends for i in range(len(image.shape)))
    return view if only_splits else None
