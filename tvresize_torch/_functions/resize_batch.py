"""`resize_batch`: images of different sizes in one call."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .._arguments import batches, streams
from .._arguments.images import channels_are_last, is_interleaved
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.sizes import Size
from .._arguments.streams import Stream
from .._inputs import arrays, lists
from .._internals import is_watched
from .._ops import autograd, run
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
    items = lists.listed(images)
    if stream is not None and lists.is_lazy(images) and items and isinstance(items[0], Tensor):
        streams.follow_current(stream, items[0].device)  # on which they were made and copied
    steps = (size, interpolation, max_size, antialias, match)
    if not (items and isinstance(items[0], np.ndarray)):
        results: list[Any] = _resize_tensors(
            items, *steps, layout is not None and channels_are_last(layout), stream
        )
        return results
    arrays.check_interpolation(interpolation)
    lists.check_kind(items, np.ndarray)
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
    lists.check_tensors(tensors, mode)
    for i in lists.other_ranks(tensors, 3):
        raise ValueError(f"image {i}: must have 3 dimensions, got shape {list(tensors[i].shape)}")
    sizes, cap = batches.sizes_or_rule(size, max_size, len(tensors))
    if not tensors:
        matches.check_name(match)
        return []
    rule = matches.tensor_rule(match, mode, antialias, tensors[0].dtype)

    def resize_all() -> list[Tensor]:
        arguments = (tensors, sizes or None, mode, antialias, "HWC" if hwc else "CHW")
        if autograd.needs_grad(tensors) or stepwise.is_for_onnx():
            return stepwise.resize_list(*arguments, rule, cap)
        return run.resize_list(*arguments, _formats(tensors, hwc), rule, cap)

    if stream is None:
        return resize_all()
    with streams.running_on(stream, tensors) as results:
        results += resize_all()
    return results


def _formats(images: list[Tensor], hwc: bool) -> list[int] | None:
    """A graph must state each result's memory format. Otherwise the op finds them in less time."""
    if not (torch.compiler.is_compiling() or is_watched() or type(images[0]) is not Tensor):
        return None
    return [int(is_interleaved(image.movedim(-1, -3) if hwc else image, hwc)) for image in images]
