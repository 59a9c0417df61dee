"""Readers for the kinds of value that the steps of `preprocess` take."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torchvision import tv_tensors

from .._internals import is_differentiated, surely
from . import batches, numbers

Rows: TypeAlias = Tensor | Sequence[Sequence[int]]  # one for each image
Flags: TypeAlias = Tensor | Sequence[bool]
PerChannel: TypeAlias = Tensor | Sequence[float] | float | None


def interleaves(memory_format: torch.memory_format) -> bool:
    if memory_format not in (torch.contiguous_format, torch.channels_last):
        raise ValueError(
            "memory_format must be torch.contiguous_format or torch.channels_last, "
            f"got {memory_format!r}"
        )
    return memory_format == torch.channels_last


def box_list(boxes: Any, count: int) -> list[int]:
    if isinstance(boxes, tv_tensors.BoundingBoxes):
        raise TypeError("boxes takes (top, left, height, width), which no BoundingBoxes format is")
    return batches.flatten(boxes, count, "boxes", "(top, left, height, width)")


def offset_list(offsets: Any, count: int) -> list[int]:
    return batches.flatten(offsets, count, "offsets", "(top, left)")


def height_and_width(value: Any, name: str) -> list[int]:
    sides = numbers.integers(value, name)
    numbers.check_magnitude(sides, name)
    sides = sides * 2 if len(sides) == 1 else sides
    if len(sides) != 2 or surely(sides[0] < 1) or surely(sides[1] < 1):
        raise ValueError(f"{name} must be a positive side or (height, width), got {value!r}")
    return sides


def flags(flip: Any, count: int) -> list[int]:
    given_as_tensor = isinstance(flip, Tensor)
    flags = batches.per_image((flip != 0).long() if given_as_tensor else flip, count, "flip")
    if isinstance(flags[0], (list, tuple, str)):
        raise TypeError(f"flip takes one bool per image, got {flags[0]!r} for image 0")
    if numbers.is_jit_tracing():
        for flag in flags:
            numbers.check_not_traced(flag, "flip")
    return list(flags) if given_as_tensor else [1 if flag else 0 for flag in flags]


def refuse_gradients(tensors: list[Tensor], name: str) -> None:
    if is_differentiated(tensors):
        raise RuntimeError(f"{name} needs a gradient, but preprocess gives none; detach it")


def per_channel(values: Any, name: str) -> list[float]:
    given = values if isinstance(values, (list, tuple)) else [values]
    if all(type(value) is float for value in given) and given:
        return list(given)
    tensors = [value for value in given if isinstance(value, Tensor)]
    refuse_gradients(tensors, name)
    for tensor in tensors:
        numbers.check_not_traced(tensor, name)
    try:
        floats = [
            float(v) for v in (values.reshape(-1).tolist() if numbers.rank(values) else given)
        ]
    except (TypeError, ValueError):
        floats = []
    if not floats:
        raise TypeError(f"{name} must be a number or one per channel, got {values!r}")
    return floats
