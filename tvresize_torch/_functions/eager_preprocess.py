"""The short cut of `eager.py`, for `preprocess` on plain tensors and numbers."""

from typing import Any

import torch
from torch import Tensor

from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.numbers import BIG
from .._internals import below_autograd, direct_call, is_watched
from .._ops import errors, library

_preprocess = direct_call(library.preprocess)


def attempt(
    images: Any,
    size: Any,
    interpolation: Interpolation,
    antialias: bool | None,
    center_crop: Any,
    mean: Any,
    std: Any,
    dtype: Any,
) -> Tensor | None:
    """None leaves the call to the general route, which also words its errors."""
    if is_watched():
        return None
    tensors, ndim = (images, 3) if type(images) is list else ([images], 4)
    for tensor in tensors:
        if type(tensor) is not Tensor or tensor.ndim != ndim or tensor.requires_grad:
            return None
    sides = _plain_sides(size)
    crop = None if center_crop is None else _plain_sides(center_crop)
    dtype = torch.float32 if dtype is None else dtype
    if not (tensors and tensors[0].numel() and sides and type(dtype) is torch.dtype):
        return None
    if crop == [] or not (mean is std is None or (_are_floats(mean) and _are_floats(std))):
        return None
    mode, antialias = tensor_mode(interpolation, antialias)
    crop = crop and [crop[0], crop[-1]]
    try:
        with below_autograd():
            return _preprocess(
                tensors, sides, 0, mode, antialias, None, crop, None, mean, std, dtype, False, "CHW"
            )
    except errors.RAISED as error:
        errors.raise_if_ours(error, tensors)
        raise


def _plain_sides(value: Any) -> list[int]:
    """One or two Python integers that can be sides. Empty for anything else."""
    sides = [*value] if type(value) in (tuple, list) else [value]
    for side in sides:
        if type(side) is not int or not 0 < side < BIG:
            return []
    return sides if len(sides) <= 2 else []


def _are_floats(values: Any) -> bool:
    return type(values) in (tuple, list) and set(map(type, values)) == {float}
