"""`preprocess`: from images of different sizes to a model's input."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode

from .._arguments import batches, numbers
from .._arguments.images import channels_are_last
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.sizes import Size, size_rule
from .._internals import surely
from .._ops import autograd, calls
from .._ops.library import Preprocessing
from . import matches, stepwise


def preprocess(
    images: Tensor | Iterable[Tensor],
    size: Size,
    *,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    match: str | None = None,
    boxes: Tensor | Sequence[Sequence[int]] | None = None,
    center_crop: Size = None,
    flip: Tensor | Sequence[bool] | None = None,
    mean: Tensor | Sequence[float] | float | None = None,
    std: Tensor | Sequence[float] | float | None = None,
    lookup: Tensor | None = None,
    dtype: torch.dtype | None = None,
    memory_format: torch.memory_format = torch.contiguous_format,
    layout: str = "NCHW",
) -> Tensor:
    """From a list of images, or a batched tensor, to a model's `[N, C, h, w]` input in one pass.

    The steps, in order: crop image i to `boxes[i]` (top, left, height, width); `resize`;
    `center_crop`; mirror where `flip[i]`; convert as `to_dtype(dtype, scale=True)`; subtract `mean`
    and divide by `std`; store in `memory_format`. Crops read zeros outside the image. `match` is as
    in `resize`, and `dtype` is float32 by default.

    For uint8 images, `lookup` can take the place of converting and normalising. It is a `[256]` or
    `[C, 256]` tensor, on the CPU or the images' device. Each byte is replaced by its entry.
    """
    mode, antialias = tensor_mode(interpolation, antialias)
    hwc = channels_are_last(layout)
    if memory_format not in (torch.contiguous_format, torch.channels_last):
        raise ValueError(
            "memory_format must be torch.contiguous_format or torch.channels_last, "
            f"got {memory_format!r}"
        )
    if not (dtype is None or isinstance(dtype, torch.dtype)):
        raise TypeError(f"dtype must be a torch.dtype, got {dtype!r}")
    if isinstance(boxes, tv_tensors.BoundingBoxes):
        raise TypeError("boxes takes (top, left, height, width), which no BoundingBoxes format is")
    if isinstance(images, Tensor):
        if images.ndim != 4:
            raise ValueError(
                f"a batched tensor must have 4 dimensions, got shape {list(images.shape)}; "
                "pass a single image as [image]"
            )
        batches.check_not_labels(images, mode, "images")
        tensors, count = [images], images.shape[0]
    else:
        tensors = batches.tensor_list(images, mode)
        count = len(tensors)
    if surely(count == 0):
        raise ValueError("images is empty, so the result has no shape; pass at least one image")
    crop = [] if center_crop is None else numbers.integers(center_crop, "center_crop")
    numbers.check_magnitude(crop, "center_crop")
    values, cap = size_rule(size, max_size)
    fields = "(top, left, height, width)"
    normalise = mean is not None or std is not None
    if lookup is not None:
        if normalise:
            raise ValueError("lookup excludes mean and std; apply them to the table instead")
        _check_lookup(lookup, tensors[0], hwc, dtype)
    dtype = (dtype or torch.float32) if lookup is None else lookup.dtype
    call = Preprocessing(
        images=tensors,
        size=values or None,
        max_size=0 if cap is None else min(cap, numbers.BIG),  # any larger cap means the same
        interpolation=mode,
        antialias=antialias,
        boxes=None if boxes is None else batches.flatten(boxes, count, "boxes", fields),
        center_crop=(crop * 2 if len(crop) == 1 else crop) or None,
        flip=None if flip is None else _flags(flip, count),
        mean=_per_channel(0.0 if mean is None else mean, "mean") if normalise else None,
        std=_per_channel(1.0 if std is None else std, "std") if normalise else None,
        dtype=dtype,
        channels_last=memory_format == torch.channels_last,
        layout="HWC" if hwc else "CHW",
        rule=matches.tensor_rule(match, mode, antialias, tensors[0].dtype),
        lookup=lookup,
        dtype_name=str(dtype).removeprefix("torch."),
    )
    return stepwise.preprocess(call) if stepwise.is_for_onnx() else calls.preprocess(*call)


def _check_lookup(lookup: Any, image: Tensor, hwc: bool, dtype: torch.dtype | None) -> None:
    if not isinstance(lookup, Tensor):
        raise TypeError(f"lookup must be a tensor, got {type(lookup).__name__}")
    if image.dtype != torch.uint8:
        raise ValueError(f"lookup needs uint8 images, got {image.dtype}")
    shape, channels = list(lookup.shape), image.shape[-1 if hwc else -3]
    if not (shape == [256] or shape == [1, 256] or shape == [channels, 256]):
        raise ValueError(f"lookup must have shape [256] or [{channels}, 256], got {shape}")
    if dtype is not None and dtype != lookup.dtype:
        raise ValueError(f"lookup sets the result's dtype to {lookup.dtype}, but dtype is {dtype}")
    if not lookup.is_cpu and lookup.device != image.device:
        raise ValueError(f"lookup is on {lookup.device}, but the images are on {image.device}")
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
