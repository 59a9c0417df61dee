"""The keywords that `preprocess` shares with its relatives, as fields of a `Preprocessing`."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torchvision import tv_tensors

from .._arguments import batches, numbers
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.sizes import size_rule
from .._internals import surely
from .._ops import autograd
from . import matches, pillow
from .inputs import Inputs

Fields = dict[str, Any]

Rows: TypeAlias = Tensor | Sequence[Sequence[int]]  # one for each image
Flags: TypeAlias = Tensor | Sequence[bool]
PerChannel: TypeAlias = Tensor | Sequence[float] | float | None


def sampling(
    inputs: Inputs, interpolation: Interpolation, antialias: bool | None, match: str | None
) -> Fields:
    if inputs.pil and match != "torchvision":
        if antialias is False:
            pillow.warn_of_antialias()
        match, antialias = "pillow" if match is None else match, True
    mode, antialias = tensor_mode(interpolation, antialias)
    return {
        "images": inputs.tensors,
        "layout": "HWC" if inputs.hwc else "CHW",
        "clips": inputs.clips,
        "interpolation": mode,
        "antialias": antialias,
        "rule": matches.tensor_rule(match, mode, antialias, inputs.tensors[0].dtype),
    }


def resizing(count: int, size: Any, max_size: int | None, boxes: Any, flip: Any) -> Fields:
    fields = {
        "boxes": None if boxes is None else box_list(boxes, count),
        "flip": None if flip is None else _flags(flip, count),
    }
    if batches.is_size_list(size):
        sizes = batches.size_list(size, max_size, count)
        return {**fields, "size": None, "max_size": 0, "sizes": sizes}
    values, cap = size_rule(size, max_size)
    cap = 0 if cap is None else min(cap, numbers.BIG)  # any larger cap means the same
    return {**fields, "size": values or None, "max_size": cap}


def placing(count: int, center_crop: Any, canvas: Any, offsets: Any, fill: Any) -> Fields:
    if canvas is None:
        for name, value in [("offsets", offsets), ("fill", fill)]:
            if value is not None:
                raise ValueError(f"{name} needs a canvas")
    elif center_crop is not None:
        raise ValueError("canvas excludes center_crop; use negative offsets instead")
    return {
        "center_crop": None if center_crop is None else _sides(center_crop, "center_crop") or None,
        "canvas": None if canvas is None else height_and_width(canvas, "canvas"),
        "offsets": None
        if offsets is None
        else batches.flatten(offsets, count, "offsets", "(top, left)"),
        "fill": None if fill is None else _per_channel(fill, "fill"),
    }


def storing(
    inputs: Inputs, channels: Any, scale: bool, mean: Any, std: Any, lookup: Any, dtype: Any
) -> Fields:
    if not (dtype is None or isinstance(dtype, torch.dtype)):
        raise TypeError(f"dtype must be a torch.dtype, got {dtype!r}")
    numbers.check_flag(scale, "scale")
    order = _channel_order(inputs, channels)
    normalise = mean is not None or std is not None
    if lookup is not None:
        if normalise:
            raise ValueError("lookup excludes mean and std; apply them to the table instead")
        if not scale:
            raise ValueError(
                "lookup excludes scale=False: the table's entries are stored as they are"
            )
        _check_lookup(lookup, inputs.tensors[0], len(order) if order else inputs.channels, dtype)
    dtype = (dtype or torch.float32) if lookup is None else lookup.dtype
    return {
        "channels": order,
        "scale": bool(scale),
        "mean": _per_channel(0.0 if mean is None else mean, "mean") if normalise else None,
        "std": _per_channel(1.0 if std is None else std, "std") if normalise else None,
        "lookup": lookup,
        "dtype": dtype,
        "dtype_name": str(dtype).removeprefix("torch."),
    }


def table(rows: list[list[int]], count: int) -> Tensor:
    """An int64 CPU tensor of `count` rows, from that many or from one for all."""
    values = torch.tensor(rows, dtype=torch.int64, device="cpu")
    return values.repeat(count, 1) if len(rows) == 1 else values


def is_channels_last(memory_format: torch.memory_format) -> bool:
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


def height_and_width(value: Any, name: str) -> list[int]:
    sides = _sides(value, name)
    if len(sides) != 2 or surely(sides[0] < 1) or surely(sides[1] < 1):
        raise ValueError(f"{name} must be a positive side or (height, width), got {value!r}")
    return sides


def _sides(value: Any, name: str) -> list[int]:
    sides = numbers.integers(value, name)
    numbers.check_magnitude(sides, name)
    return sides * 2 if len(sides) == 1 else sides


def _channel_order(inputs: Inputs, channels: Any) -> list[int] | None:
    if channels is None and not inputs.backwards:
        return None
    if not (channels is None or numbers.is_sequence(channels)):
        raise TypeError(f"channels takes an index for each channel of the result, got {channels!r}")
    count = inputs.channels
    order = list(range(count)) if channels is None else numbers.integers(channels, "channels")
    if not order or not all(0 <= channel < count for channel in order):
        raise ValueError(f"channels must hold indices of the {count} channels, got {channels!r}")
    return [count - 1 - channel for channel in order] if inputs.backwards else order


def _check_lookup(lookup: Any, image: Tensor, channels: int, dtype: torch.dtype | None) -> None:
    if not isinstance(lookup, Tensor):
        raise TypeError(f"lookup must be a tensor, got {type(lookup).__name__}")
    if image.dtype != torch.uint8:
        raise ValueError(f"lookup needs uint8 images, got {image.dtype}")
    shape = list(lookup.shape)
    if not (shape == [256] or shape == [1, 256] or shape == [channels, 256]):
        raise ValueError(f"lookup must have shape [256] or [{channels}, 256], got {shape}")
    if dtype is not None and dtype != lookup.dtype:
        raise ValueError(f"lookup sets the result's dtype to {lookup.dtype}, but dtype is {dtype}")
    if autograd.is_differentiated([lookup]):
        raise RuntimeError("lookup needs a gradient, but preprocess gives none; detach it")


def _flags(flip: Any, count: int) -> list[int]:
    given_as_tensor = isinstance(flip, Tensor)
    flags = batches.per_image((flip != 0).long() if given_as_tensor else flip, count, "flip")
    if isinstance(flags[0], (list, tuple, str)):
        raise TypeError(f"flip takes one bool per image, got {flags[0]!r} for image 0")
    if numbers.is_jit_tracing():
        for flag in flags:
            numbers.check_not_traced(flag, "flip")
    return list(flags) if given_as_tensor else [1 if flag else 0 for flag in flags]


def _per_channel(values: Any, name: str) -> list[float]:
    given = values if isinstance(values, (list, tuple)) else [values]
    tensors = [value for value in given if isinstance(value, Tensor)]
    if autograd.is_differentiated(tensors):
        raise RuntimeError(f"{name} needs a gradient, but preprocess gives none; detach it")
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
