"""`resize_batch`: images of different sizes in one call."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .._arguments import arrays, batches, streams
from .._arguments.images import channels_are_last, is_interleaved
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.sizes import Size, fit_size, size_rule
from .._arguments.streams import Stream
from .._internals import is_watched
from .._ops import autograd, calls
from . import matches, stepwise

Image = TypeVar("Image", Tensor, np.ndarray)


def resize_batch(
    images: Iterable[Image],
    size: Size | Sequence[Sequence[int]],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    *,
    match: str | None = None,
    layout: str | None = None,
    stream: Stream | None = None,
) -> list[Image]:
    """`resize` for each of a list of tensors or NumPy arrays, in a few kernel launches for all.

    Each result is new. When a gradient is needed, each image is resized by itself.

    Args:
        images: Tensors of three dimensions, or arrays, of one device, dtype and channel count.
        size: One for all, as in `resize`, or a list with one `(height, width)` per image.
        interpolation, max_size, antialias, match, layout, stream: As in `resize`.

    Example:
        >>> images = [torch.rand(3, 300, 400), torch.rand(3, 500, 250)]
        >>> [result.shape for result in tvr.resize_batch(images, 100)]
        [torch.Size([3, 100, 133]), torch.Size([3, 200, 100])]
    """
    if not isinstance(images, Iterable):
        raise TypeError(f"images must be a list of tensors or arrays, got {type(images).__name__}")
    items = batches.listed(images)
    if stream is not None and batches.is_lazy(images) and items and isinstance(items[0], Tensor):
        streams.follow_current(stream, items[0].device)  # on which they were made and copied
    steps = (size, interpolation, max_size, antialias, match)
    if not (items and isinstance(items[0], np.ndarray)):
        results: list[Any] = _resize_tensors(
            items, *steps, layout is not None and channels_are_last(layout), stream
        )
        return results
    arrays.check_interpolation(interpolation)
    batches.check_kind(items, np.ndarray)
    axis = arrays.channel_axis(layout)
    opened = [arrays.Image(item, axis, f"image {i}") for i, item in enumerate(items)]
    results = _resize_tensors([image.tensor for image in opened], *steps, axis == -1, stream)
    results = [image.array_of(result) for image, result in zip(opened, results, strict=True)]
    return results


def _resize_tensors(
    tensors: list[Tensor],
    size: Size | Sequence[Sequence[int]],
    interpolation: Interpolation,
    max_size: int | None,
    antialias: bool | None,
    match: str | None,
    hwc: bool,
    stream: Stream | None,
) -> list[Tensor]:
    mode, antialias = tensor_mode(interpolation, antialias)
    batches.check_tensors(tensors, mode)
    for i, image in enumerate(tensors):
        if image.ndim != 3:
            raise ValueError(f"image {i}: must have 3 dimensions, got shape {list(image.shape)}")
    sizes = _batch_sizes(tensors, size, max_size, hwc)
    if not tensors:
        matches.check_name(match)
        return []
    rule = matches.tensor_rule(match, mode, antialias, tensors[0].dtype)
    if stream is None:
        return _resize_all(tensors, sizes, mode, antialias, rule, hwc)
    with streams.running_on(stream, tensors) as results:
        results += _resize_all(tensors, sizes, mode, antialias, rule, hwc)
    return results


def _batch_sizes(images: list[Tensor], size: Any, max_size: int | None, hwc: bool) -> list[int]:
    """One height and width for all images, or those of each, end to end."""
    if batches.is_size_list(size):
        return batches.size_list(size, max_size, len(images))
    values, cap = size_rule(size, max_size)
    if len(values) == 2:
        return values
    sizes: list[int] = []
    for i, image in enumerate(images):
        height, width = image.shape[:2] if hwc else image.shape[1:]
        try:
            sizes += fit_size(height, width, values, cap)
        except ValueError as error:
            raise ValueError(f"image {i}: {error}") from None
    return sizes


def _resize_all(
    images: list[Tensor], sizes: list[int], mode: str, antialias: bool, rule: str, hwc: bool
) -> list[Tensor]:
    arguments = (images, sizes, mode, antialias, "HWC" if hwc else "CHW")
    if not (torch.compiler.is_compiling() or is_watched()) and calls.are_inert(images):
        return calls.resize_list(*arguments, None, rule)  # the op reads the strides in less time
    if autograd.needs_grad(images) or stepwise.is_for_onnx():
        return stepwise.resize_list(*arguments, rule)
    planes = [image.movedim(-1, -3) for image in images] if hwc else images
    formats = [int(is_interleaved(image, hwc)) for image in planes]
    return calls.resize_list(*arguments, formats, rule)
