"""The names that choose an arithmetic: interpolation modes, rules, coordinates and roundings."""

import enum
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from PIL.Image import Resampling
from torchvision.transforms import InterpolationMode

from .. import _C

Interpolation: TypeAlias = InterpolationMode | str | int


class Mode(NamedTuple):
    """A row of csrc/core/filters.h."""

    native: int  # the C API's number
    picks: bool  # whether it copies pixels instead of blending them
    needs_antialias: bool
    in_torchvision: bool  # for tensors


MODES = {
    name: Mode(number, radius == 0, needs_antialias, in_torchvision)
    for number, (name, radius, needs_antialias, in_torchvision) in enumerate(_C.MODES)
}
# What a `match` can stand for, each with the C API's number. Then Pillow's, newest first.
RULES = {name: number for number, name in enumerate(_C.MATCHES)}
PILLOW_RULES = tuple(name for name in reversed(RULES) if name.startswith("pillow-"))

# The ops call a filter by its name for images, whatever the rank.
FILTER_NAMES = {"linear": "bilinear", "trilinear": "bilinear", "tricubic": "bicubic"}
PICKING = frozenset(name for name, mode in MODES.items() if mode.picks)
# By the input's dimensions: the modes of `interpolate`, each with the ops' name for it.
INTERPOLATE_MODES = {
    ndim: {name: FILTER_NAMES.get(name, name) for name in (*sorted(PICKING), *filters, "area")}
    for ndim, filters in [
        (3, ["linear"]),
        (4, [name for name, mode in MODES.items() if mode.in_torchvision and not mode.picks]),
        (5, ["trilinear", "tricubic"]),
    ]
}

COORDINATES = (
    "asymmetric",
    "half_pixel",
    "pytorch_half_pixel",
    "align_corners",
    "tf_half_pixel_for_nn",
)
ROUNDINGS = ("floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil")

_BY_PILLOW_NUMBER = {r.value: r.name.lower() for r in Resampling if r.name.lower() in MODES}
_NOT_OPENCVS = {
    "bicubic": "OpenCV's cubic has no single result, but one for each build and processor",
    "nearest-exact": "OpenCV 4 and 5 pick different pixels there",
}


def mode_name(interpolation: Interpolation) -> str:
    """torchvision's name for an enum member, a string or one of Pillow's integers."""
    if isinstance(interpolation, InterpolationMode):
        return interpolation._value_
    if isinstance(interpolation, str) and interpolation in MODES:
        return interpolation
    numbered = isinstance(interpolation, (int, np.integer))
    if numbered and int(interpolation) in _BY_PILLOW_NUMBER:
        return _BY_PILLOW_NUMBER[int(interpolation)]
    raise (KeyError if numbered else ValueError)(  # as in torchvision
        f"interpolation must be an InterpolationMode, a Pillow integer or one of {tuple(MODES)}, "
        f"got {interpolation!r}"
    )


def refuse_bare_number(interpolation: Interpolation, where: str = "for a NumPy array") -> None:
    if isinstance(interpolation, (int, np.integer)) and not isinstance(interpolation, enum.Enum):
        raise ValueError(
            f"interpolation {interpolation} is ambiguous {where}, because OpenCV and "
            "Pillow number their filters differently; pass a name, such as 'bilinear'"
        )


def torch_has(input: torch.Tensor, mode: str, antialias: bool) -> bool:
    """Whether torch's `interpolate` takes this line or volume, or this image in "area"."""
    if antialias:
        return False
    if mode in PICKING:
        return input.is_floating_point() or input.dtype == torch.uint8
    return input.is_floating_point() and mode in ("linear", "trilinear", "area")


def tensor_mode(
    interpolation: Interpolation, antialias: bool | None, match: str | None
) -> tuple[str, bool]:
    """The ops' `interpolation` and `antialias`."""
    name = mode_name(interpolation)
    if match == "opencv":
        refuse_bare_number(interpolation, "with match='opencv'")
        _check_opencvs_mode(name, antialias)
    if MODES[name].needs_antialias and not antialias:
        raise ValueError(f"interpolation {name!r} requires antialias=True")
    return name, bool(antialias)


def _check_opencvs_mode(mode: str, antialias: bool | None) -> None:
    if mode not in ("bilinear", "nearest"):
        why = _NOT_OPENCVS.get(mode, "no other mode of OpenCV's is matched")
        raise ValueError(f"match='opencv' takes 'bilinear' or 'nearest', not {mode!r}: {why}")
    if mode == "bilinear" and antialias:
        raise ValueError("match='opencv': OpenCV's linear does not antialias; pass antialias=False")
