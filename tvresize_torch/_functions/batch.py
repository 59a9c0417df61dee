"""Images of different sizes in one call.

A call on hundreds of images takes a few hundred microseconds, so work per image is left to the ops
wherever they can do it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode

from .. import _arguments, _ops
from .._arguments import Interpolation, Size
from .._arguments import streams as _streams
from .._arguments.streams import Stream
from .._ops import autograd as _autograd
from .._ops import calls as _calls
from . import stepwise as _stepwise


def resize_batch(
    images: Iterable[Tensor],
    size: Size | Sequence[Sequence[int]],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    *,
    layout: str = "NCHW",
    stream: Stream | None = None,
) -> list[Tensor]:
    """`resize` for each of a list of three-dimensional images, in a few kernel launches for all.

    The images share a device, dtype and channel count. `size` is one size for all, as in `resize`,
    or a list with one `(height, width)` per image. The results share one new buffer,
    unless a gradient is needed: then each image is resized by itself.
    """
    mode, antialias = _arguments.tensor_mode(interpolation, antialias)
    hwc = _arguments.channels_are_last(layout)
    tensors = _tensor_list(images, mode)
    sizes = _batch_sizes(tensors, size, max_size, hwc)
    if not tensors:
        return []
    if stream is None:
        return _resize_all(tensors, sizes, mode, antialias, hwc)
    with _streams.running_on(stream, tensors) as results:
        results += _resize_all(tensors, sizes, mode, antialias, hwc)
    return results


def preprocess(
    images: Tensor | Iterable[Tensor],
    size: Size,
    *,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    boxes: Tensor | Sequence[Sequence[int]] | None = None,
    center_crop: Size = None,
    flip: Tensor | Sequence[bool] | None = None,
    mean: Tensor | Sequence[float] | float | None = None,
    std: Tensor | Sequence[float] | float | None = None,
    dtype: torch.dtype = torch.float32,
    memory_format: torch.memory_format = torch.contiguous_format,
    layout: str = "NCHW",
) -> Tensor:
    """From a list of images, or a batched tensor, to a model's `[N, C, h, w]` input in one pass.

    The steps, in order: crop image i to `boxes[i]` (top, left, height, width); `resize`;
    `center_crop`; mirror where `flip[i]`; convert as `to_dtype(dtype, scale=True)`; subtract `mean`
    and divide by `std`; store in `memory_format`. Crops read zeros outside the image.
    """
    mode, antialias = _arguments.tensor_mode(interpolation, antialias)
    hwc = _arguments.channels_are_last(layout)
    if memory_format not in (torch.contiguous_format, torch.channels_last):
        raise ValueError(
            "memory_format must be torch.contiguous_format or torch.channels_last, "
            f"got {memory_format!r}"
        )
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"dtype must be a torch.dtype, got {dtype!r}")
    if isinstance(boxes, tv_tensors.BoundingBoxes):
        raise TypeError("boxes takes (top, left, height, width), which no BoundingBoxes format is")
    if isinstance(images, Tensor):
        if images.ndim != 4:
            raise ValueError(
                f"a batched tensor must have 4 dimensions, got shape {list(images.shape)}; "
                "pass a single image as [image]"
            )
        _check_not_labels(images, mode, "images")
        tensors, count = [images], images.shape[0]
    else:
        tensors = _tensor_list(images, mode)
        count = len(tensors)
    if count == 0:
        raise ValueError("images is empty, so the result has no shape; pass at least one image")
    crop = [] if center_crop is None else _arguments.integers(center_crop, "center_crop")
    _arguments.check_magnitude(crop, "center_crop")
    normalise = mean is not None or std is not None
    run = _stepwise.preprocess if _stepwise.is_for_onnx() else _calls.preprocess
    return run(
        tensors,
        _arguments.size_values(size, max_size),
        # No legal side reaches 2^31, so any larger cap means the same.
        0 if max_size is None else min(_arguments.integer(max_size, "max_size"), 1 << 31),
        mode,
        antialias,
        [] if boxes is None else _flatten(boxes, count, "boxes", "(top, left, height, width)"),
        crop * 2 if len(crop) == 1 else crop,
        [] if flip is None else _flags(flip, count),
        _numbers(0.0 if mean is None else mean, "mean") if normalise else [],
        _numbers(1.0 if std is None else std, "std") if normalise else [],
        dtype,
        memory_format == torch.channels_last,
        "HWC" if hwc else "CHW",
    )


def _check_not_labels(image: Tensor, mode: str, name: str) -> None:
    if isinstance(image, tv_tensors.Mask) and not mode.startswith("nearest"):
        raise ValueError(f"{name} is a Mask, whose labels {mode!r} would blend; use a nearest mode")


def _tensor_list(images: Iterable[Tensor], mode: str) -> list[Tensor]:
    if not isinstance(images, Iterable):
        raise TypeError(f"images must be a list of tensors, got {type(images).__name__}")
    tensors = list(images)
    for i, image in enumerate(tensors):
        if type(image) is not Tensor:
            if not isinstance(image, Tensor):
                raise TypeError(f"image {i}: must be a tensor, got {type(image).__name__}")
            _check_not_labels(image, mode, f"image {i}")
        if image.ndim != 3:
            raise ValueError(f"image {i}: must have 3 dimensions, got shape {list(image.shape)}")
    return tensors


def _per_image(values: Any, count: int, name: str) -> Sequence[Any]:
    """A list, array or tensor with one entry per image, as Python values."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, (list, tuple)):
        raise TypeError(f"{name} must be a list with one entry per image, got {values!r}")
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} entries for {count} images")
    return values


def _flatten(rows: Any, count: int, name: str, fields: str) -> list[int]:
    """One tuple of integer `fields` per image, end to end."""
    width = fields.count(",") + 1
    flat: list[int] = []
    for i, row in enumerate(_per_image(rows, count, name)):
        values = _arguments.integers(row, f"image {i}: {name}")
        if len(values) != width:
            raise ValueError(f"image {i}: {name} needs {fields}, got {row!r}")
        flat += values
    _arguments.check_magnitude(flat, name, per_image=width)
    return flat


def _flags(flip: Any, count: int) -> list[int]:
    given_as_tensor = isinstance(flip, Tensor)
    flags = _per_image((flip != 0).long() if given_as_tensor else flip, count, "flip")
    if isinstance(flags[0], (list, tuple, str)):
        raise TypeError(f"flip takes one bool per image, got {flags[0]!r} for image 0")
    return list(flags) if given_as_tensor else [1 if flag else 0 for flag in flags]


def _numbers(values: Any, name: str) -> list[float]:
    given = values if isinstance(values, (list, tuple)) else [values]
    if _autograd.is_differentiated([value for value in given if isinstance(value, Tensor)]):
        raise RuntimeError(f"{name} needs a gradient, but preprocess gives none; detach it")
    values = values.reshape(-1).tolist() if hasattr(values, "reshape") else values
    try:
        numbers = [float(v) for v in (values if isinstance(values, (list, tuple)) else [values])]
    except (TypeError, ValueError):
        numbers = []
    if not numbers:
        raise TypeError(f"{name} must be a number or one per channel, got {values!r}")
    return numbers


def _batch_sizes(images: list[Tensor], size: Any, max_size: int | None, hwc: bool) -> list[int]:
    """One height and width for all images, or those of each, end to end."""
    if _is_size_list(size):
        if max_size is not None:
            raise ValueError("max_size does not apply when size has one (height, width) per image")
        return _flatten(size, len(images), "size", "(height, width)")
    values = _arguments.size_values(size, max_size)
    if len(values) == 2:
        return values
    sizes: list[int] = []
    for i, image in enumerate(images):
        height, width = image.shape[:2] if hwc else image.shape[1:]
        try:
            sizes += _arguments.fit_size(height, width, values, max_size)
        except ValueError as error:
            raise ValueError(f"image {i}: {error}") from None
    return sizes


def _is_size_list(size: Any) -> bool:
    if isinstance(size, (list, tuple)):
        return len(size) == 0 or any(_arguments.is_sequence(entry) for entry in size[:2])
    return getattr(size, "ndim", 0) == 2


def _resize_all(
    images: list[Tensor], sizes: list[int], mode: str, antialias: bool, hwc: bool
) -> list[Tensor]:
    arguments = (images, sizes, mode, antialias, "HWC" if hwc else "CHW")
    traced = torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack() > 0
    if not traced and _calls.are_inert(images) and not images[0].is_meta:
        return _calls.resize_batch_eager(*arguments)
    if _autograd.needs_grad(images) or _stepwise.is_for_onnx():
        return _stepwise.resize_batch(images, sizes, mode, antialias, hwc)

    channel_dim = 2 if hwc else 0
    channels = images[0].shape[channel_dim]
    pairs = [sizes[i : i + 2] for i in range(0, len(sizes), 2)] * (2 * len(images) // len(sizes))
    pieces = _calls.resize_batch(*arguments).split([channels * h * w for h, w in pairs])
    results = []
    for image, piece, size in zip(images, pieces, pairs, strict=True):
        if _ops.is_interleaved(image, channel_dim):
            view = piece.view(*size, channels)
            results.append(view if hwc else view.permute(2, 0, 1))
        else:
            view = piece.view(channels, *size)
            results.append(view.permute(1, 2, 0) if hwc else view)
    return results
