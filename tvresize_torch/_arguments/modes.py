"""The names that choose an arithmetic: interpolation modes, coordinates and roundings."""

from typing import NamedTuple, TypeAlias

import numpy as np
from torchvision.transforms import InterpolationMode

Interpolation: TypeAlias = InterpolationMode | str | int


class Mode(NamedTuple):
    native: int | None  # the C API's number; None if only PIL images take the mode
    pillow: int | None  # Pillow's number
    onnx: str | None  # the `mode` of ONNX's Resize
    picks: bool = False  # whether it copies pixels instead of blending them
    needs_antialias: bool = False


MODES = {
    "nearest": Mode(native=1, pillow=0, onnx="nearest", picks=True),
    "nearest-exact": Mode(native=0, pillow=None, onnx="nearest", picks=True),
    "bilinear": Mode(native=2, pillow=2, onnx="linear"),
    "bicubic": Mode(native=3, pillow=3, onnx="cubic"),
    "lanczos": Mode(native=4, pillow=1, onnx=None, needs_antialias=True),
    "box": Mode(native=None, pillow=4, onnx=None),
    "hamming": Mode(native=None, pillow=5, onnx=None),
}
COORDINATES = (
    "asymmetric",
    "half_pixel",
    "pytorch_half_pixel",
    "align_corners",
    "tf_half_pixel_for_nn",
)
ROUNDINGS = ("floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil")

TENSOR_MODES = tuple(name for name, mode in MODES.items() if mode.native is not None)
_BY_PILLOW_NUMBER = {mode.pillow: name for name, mode in MODES.items()}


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


def tensor_mode(interpolation: Interpolation, antialias: bool | None) -> tuple[str, bool]:
    """The ops' `interpolation` and `antialias`."""
    name = mode_name(interpolation)
    if name not in TENSOR_MODES:
        raise NotImplementedError(
            f"interpolation {name!r} is for PIL images only; tensors take {TENSOR_MODES}"
        )
    if MODES[name].needs_antialias and not antialias:
        raise ValueError(f"interpolation {name!r} requires antialias=True")
    return name, bool(antialias)
