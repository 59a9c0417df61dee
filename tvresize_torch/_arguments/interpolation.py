"""What the arguments of `interpolate` ask for."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.compiler import is_compiling

from .._internals import surely
from . import numbers
from .modes import INTERPOLATE_MODES, MODES

# The ops' `size`, `interpolation` and `scales`.
Reading = tuple[Sequence[int], str, Sequence[float]]

_CONSTANTS = frozenset([int, float, bool, str, type(None)])


def read(shape: Sequence[int], size: Any, scale_factor: Any, *options: Any) -> Reading:
    """Reading them costs as much as a small resize, and a model repeats its calls."""
    if is_compiling() or not (size is None or scale_factor is None):
        return _read(shape, size, scale_factor, *options)
    given = scale_factor if size is None else size
    is_listed = type(given) in numbers.SEQUENCES
    try:
        return _recall(shape, size is None, is_listed, *options, *(given if is_listed else [given]))
    except (
        TypeError,
        ValueError,
    ):  # they are not constants, or the message must show them as given
        pass
    return _read(shape, size, scale_factor, *options)


@functools.lru_cache(1024, typed=True)  # 2.0 equals 2, but is no size
def _recall(shape: Sequence[int], is_scaled: bool, is_listed: bool, *rest: Any) -> Reading:
    if not _CONSTANTS.issuperset(map(type, (*shape, *rest))):
        raise TypeError("only constants can be remembered")
    given = rest[4:] if is_listed else rest[4]
    return _read(shape, None if is_scaled else given, given if is_scaled else None, *rest[:4])


def _read(
    shape: Sequence[int],
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Reading:
    interpolation, axes = _interpolation(len(shape), mode, align_corners, antialias), len(shape) - 2
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor must be given")
    scales = []
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("recompute_scale_factor applies to scale_factor, but size was given")
        sides = [numbers.integer(side, "size") for side in _per_axis(size, axes, "size")]
        numbers.check_magnitude(sides, "size")
    else:
        numbers.check_not_traced(shape[2], "the size that scale_factor gives")
        factors = [_factor(factor) for factor in _per_axis(scale_factor, axes, "scale_factor")]
        sides = [torch.sym_int(shape[2 + axis] * factors[axis]) for axis in range(axes)]
        if not (recompute_scale_factor or align_corners or mode == "area"):
            scales = [1 / factor for factor in factors]
    for side in sides:
        if surely(side < 1):
            given = f"size {size}" if size is not None else f"scale_factor {scale_factor}"
            raise ValueError(f"with {given}, the result would be {'x'.join(map(str, sides))}")
    return sides, interpolation, scales


def _interpolation(ndim: int, mode: str, align_corners: bool | None, antialias: bool) -> str:
    """The ops' name for `mode`."""
    if ndim not in INTERPOLATE_MODES:
        raise NotImplementedError(f"input must have 3, 4 or 5 dimensions, but has {ndim}")
    modes = INTERPOLATE_MODES[ndim]
    if not isinstance(mode, str) or mode not in modes:
        raise NotImplementedError(
            f"mode must be one of {tuple(modes)} for {ndim}-D input, got {mode!r}"
        )
    name = modes[mode]
    if name == "area" or MODES[name].picks:
        if align_corners is not None or antialias:
            raise ValueError(f"align_corners and antialias apply to the filters, not to {mode!r}")
    elif MODES[name].needs_antialias and (align_corners or not antialias):
        raise ValueError(f"mode {mode!r} requires antialias=True, and no align_corners")
    return name


def _per_axis(value: Any, axes: int, name: str) -> Sequence[Any]:
    is_array = numbers.rank(value) > 0 and (len(value) > 1 or axes == 1)
    if not (is_array or isinstance(value, (list, tuple))):
        return (value,) * axes
    if len(value) != axes:
        counts = ("one number", "one number or two", "one number or three")[axes - 1]
        raise ValueError(f"{name} must be {counts} for {axes + 2}-D input, got {value!r}")
    return value


def _factor(value: Any) -> float:
    factor = numbers.real(value, "scale_factor")
    if not 0 < factor < 2**31:
        raise ValueError(f"scale_factor must be positive and below 2^31, got {value!r}")
    return factor
