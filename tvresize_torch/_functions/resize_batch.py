"""`resize_batch`: images of different sizes in one call."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .._arguments import batches, streams
from .._arguments.images import channels_are_last, is_interleaved
from .._arguments.modes import Interpolation, refuse_bare_number, tensor_mode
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
        device = items[0].device  # on whose current stream they were made and copied
        streams.resolve(stream, device).wait_stream(torch.cuda.current_stream(device))
    opened: list[Any] = []
    if items and isinstance(items[0], np.ndarray):
        refuse_bare_number(interpolation)
        lists.check_kind(items, np.ndarray)
        axis = arrays.channel_axis(layout)
        opened = [arrays.Image(item, axis, f"image {i}") for i, item in enumerate(items)]
        items, hwc = [image.tensor for image in opened], axis == -1
    else:
        hwc = layout is not None and channels_are_last(layout)
    mode, antialias = tensor_mode(interpolation, antialias, match)
    lists.check_tensors(items, mode)
    for i in lists.other_ranks(items, 3):
        raise ValueError(f"image {i}: must have 3 dimensions, got shape {list(items[i].shape)}")
    sizes, cap = batches.sizes_or_rule(size, max_size, len(items))
    if not items:
        matches.check_name(match)
        return []
    rule = matches.tensor_rule(match, mode, antialias, items[0].dtype)

    def resize_all() -> list[Tensor]:
        arguments = (items, sizes or None, mode, antialias, "HWC" if hwc else "CHW")
        if autograd.needs_grad(items) or stepwise.is_for_onnx():
            return stepwise.resize_list(*arguments, rule, cap)
        return run.resize_list(*arguments, _formats(items, hwc), rule, cap)

    results: list[Any] = streams.run_on(stream, items, resize_all, ())
    return [image.array_of(results[i]) for i, image in enumerate(opened)] if opened else results


def _formats(images: list[Tensor], hwc: bool) -> list[int] | None:
    """A graph must state each result's memory format. Otherwise the op finds them in less time."""
    if not (torch.compiler.is_compiling() or is_watched() or type(images[0]) is not Tensor):
        return None
    return [int(is_interleaved(image.movedim(-1, -3) if hwc else image, hwc)) for image in images]
