"""The ops as ONNX nodes. Opset 18 is the first whose Resize has antialias."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnxscript import ir, opset18

from .._arguments.modes import PICKING
from .._ops.library import LINEAR, Sampling

Value = Any  # a tensor in the graph being built
Type = ir.DataType
onnx: Any = opset18  # its annotations leave out the Python constants that it accepts

_FILTERS = {"bilinear": "linear", "bicubic": "cubic"}

# ONNX has dropped tf_half_pixel_for_nn. It lies half a pixel after half_pixel, so two of its
# roundings are other roundings of that.
_HALF_A_PIXEL_EARLIER = {"floor": "round_prefer_ceil", "round_prefer_floor": "ceil"}


def translations() -> dict[Any, Callable[..., Value]]:
    def translation(restate: Callable[..., Sampling]) -> Callable[..., Value]:
        def resize(input: Value, size: Sequence[int], *rest: Any, **named: Any) -> Value:
            return _resize(input, size, restate(*rest, **named))

        return resize

    return {op: translation(restate) for op, restate in LINEAR.items()}


def _inexpressible(what: str) -> NotImplementedError:
    return NotImplementedError(f"ONNX's Resize cannot express {what}")


def _nearest_attributes(sampling: Sampling) -> dict[str, Any]:
    coordinates, rounding = sampling.coordinates, sampling.rounding
    if coordinates == "default":
        exact = sampling.interpolation == "nearest-exact"
        coordinates = "tf_half_pixel_for_nn" if exact else "asymmetric"
    if coordinates == "tf_half_pixel_for_nn" and rounding in _HALF_A_PIXEL_EARLIER:
        coordinates, rounding = "half_pixel", _HALF_A_PIXEL_EARLIER[rounding]
    if coordinates == "tf_half_pixel_for_nn" or rounding == "round":
        raise _inexpressible(f"rounding {rounding!r} with coordinates {coordinates!r}")
    return {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}


def _filter_attributes(sampling: Sampling) -> dict[str, Any]:
    mode = _FILTERS.get(sampling.interpolation)
    if mode is None:
        raise _inexpressible(
            f"interpolation {sampling.interpolation!r}; use 'bicubic' or 'bilinear'"
        )
    corners = sampling.coordinates == "align_corners"
    if corners and sampling.antialias:
        raise _inexpressible("torch's rule for align_corners together with antialias")
    return {
        "mode": mode,
        "coordinate_transformation_mode": "align_corners" if corners else "half_pixel",
        "antialias": int(sampling.antialias),
        "exclude_outside": int(sampling.antialias),
        "cubic_coeff_a": -0.5 if sampling.antialias else -0.75,
    }


def _resize(input: Value, size: Sequence[Any], sampling: Sampling) -> Value:
    if sampling.transpose:
        raise _inexpressible("the gradient of a resize")
    if sampling.rule != "none":
        raise _inexpressible(f"match={sampling.rule!r}; export without a match")
    if sampling.interpolation == "area":
        raise _inexpressible("mode 'area' on this input; make it a floating [N, C, ...] tensor")
    picks, axes = sampling.interpolation in PICKING, len(size)
    attributes = _nearest_attributes(sampling) if picks else _filter_attributes(sampling)
    by_size = _size_says_all(input.shape[-axes:], size, sampling)
    sides = _join(*(onnx.Reshape(side, [1]) for side in size))

    def planes(images: Value, sides: Value, sampling: Sampling) -> Value:
        if by_size:
            sizes = _join(onnx.Shape(images, end=2), sides)
            return onnx.Resize(images, None, None, sizes, **attributes)
        scales = _factors(onnx.Shape(images, start=2), sides, sampling)
        result = onnx.Resize(images, None, scales, **attributes)
        if all(float(np.float32(1 / scale)) == 1 / scale for scale in sampling.scales):
            return result
        return onnx.Slice(result, [0, 0], sides, [2, 3])  # float32 can round a side up

    def along(values: Value, axis: int) -> Value:
        """One axis, as the height of images whose rows hold all the later axes."""
        before, after = onnx.Shape(values, end=axis + 2), onnx.Shape(values, start=axis + 3)
        old, new = onnx.Shape(values, start=axis + 2, end=axis + 3), onnx.Gather(sides, [axis])
        row = onnx.ReduceProd(_join([1], after))
        alone = sampling._replace(scales=() if by_size else (sampling.scales[axis], 1.0))
        result = planes(onnx.Reshape(values, _join([-1, 1], old, row)), _join(new, row), alone)
        return onnx.Reshape(result, _join(before, new, after))

    def node(images: Value) -> Value:
        if axes == 2:
            return planes(images, sides, sampling)
        return functools.reduce(along, range(axes), images)

    # Runtimes implement Resize for four dimensions and for few dtypes.
    images, dtype = input, input.dtype
    if len(input.shape) != axes + 2:
        images = onnx.Reshape(input, _join([-1], onnx.Shape(input, start=-axes - 1)))
    if dtype == Type.FLOAT or (picks and dtype in (Type.UINT8, Type.INT8, Type.INT32)):
        result = node(images)
    elif picks and dtype.itemsize == 8:
        result = _gather(images, node)
    else:
        working = Type.DOUBLE if dtype.itemsize >= 4 else Type.FLOAT
        result = _store(node(onnx.Cast(images, to=working)), working, dtype)
    if len(input.shape) != axes + 2:
        result = onnx.Reshape(result, _join(onnx.Shape(input, end=-axes), sides))
    return result


def _join(*shapes: Any) -> Value:
    parts = (onnx.Constant(value_ints=s) if isinstance(s, list) else s for s in shapes)
    return onnx.Concat(*parts, axis=0)


def _copies_an_axis_alone(sampling: Sampling) -> bool:
    """Whether an axis that keeps its size is copied even though the other one changes."""
    return sampling.interpolation != "bicubic" or sampling.antialias


def _size_says_all(source: Sequence[Any], size: Sequence[Any], sampling: Sampling) -> bool:
    """Whether the samples lie where they would without `sampling.scales`."""
    return all(
        isinstance(src, int)
        and isinstance(dst, int)
        and (
            (src == dst and _copies_an_axis_alone(sampling))
            or np.isclose(src / scale, dst, rtol=1e-12, atol=0)
        )
        for src, dst, scale in zip(source, size, sampling.scales, strict=False)
    )


def _factors(source: Value, sides: Value, sampling: Sampling) -> Value:
    """Resize's `scales`, which give at least `sides`. With static sides it folds to a constant."""

    def constant(values: Any) -> Value:
        return onnx.Constant(value_floats=[float(value) for value in values])

    nearest = np.array([1 / scale for scale in sampling.scales], np.float32)
    factors, ones = constant(nearest), constant([1, 1])
    old, factor, new = (onnx.Cast(value, to=Type.DOUBLE) for value in (source, factors, sides))
    short = onnx.Less(onnx.Mul(old, factor), new)
    factors = onnx.Where(short, constant(np.nextafter(nearest, np.float32("inf"))), factors)
    copied = onnx.Equal(source, sides)
    if not _copies_an_axis_alone(sampling):
        copied = onnx.And(copied, onnx.Gather(copied, [1, 0]))
    return onnx.Concat(ones, onnx.Where(copied, ones, factors), axis=0)


def _gather(images: Value, resize: Callable[[Value], Value]) -> Value:
    """Nearest for values that no narrower type holds: resizes the pixels' numbers instead."""
    sides = onnx.Shape(images, start=2)
    numbers = onnx.Cast(onnx.Range(0, onnx.ReduceProd(sides, keepdims=0), 1), to=Type.INT32)
    picked = resize(onnx.Reshape(numbers, _join([1, 1], sides)))
    return onnx.Gather(onnx.Reshape(images, [0, 0, -1]), onnx.Squeeze(picked, [0, 1]), axis=2)


def _store(values: Value, working: Type, dtype: Type) -> Value:
    """Integers round and saturate."""
    if dtype.is_integer():
        limits = (onnx.Cast(limit, to=working) for limit in (dtype.min, dtype.max))
        values = onnx.Clip(onnx.Round(values), *limits)
    return onnx.Cast(values, to=dtype)
