"""`resize_batch`: images of different sizes in one call."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .._arguments import batches, numbers, streams
from .._arguments.images import channels_are_last, is_interleaved
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.sizes import Size, fit_size, size_rule
from .._arguments.streams import Stream
from .._internals import is_watched
from .._ops import autograd, calls
from . import matches, stepwise


def resize_batch(
    images: Iterable[Tensor],
    size: Size | Sequence[Sequence[int]],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    *,
    match: str | None = None,
    layout: str = "NCHW",
    stream: Stream | None = None,
) -> list[Tensor]:
    """`resize` for each of a list of three-dimensional images, in a few kernel launches for all.

    The images share a device, dtype and channel count. `size` is one size for all, as in `resize`,
    or a list with one `(height, width)` per image. Each result is a new tensor. When a gradient
    is needed, each image is resized by itself. `match` is as in `resize`.
    """
    mode, antialias = tensor_mode(interpolation, antialias)
    hwc = channels_are_last(layout)
    tensors = batches.tensor_list(images, mode)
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
    if _is_size_list(size):
        if max_size is not None:
            raise ValueError("max_size does not apply when size has one (height, width) per image")
        return batches.flatten(size, len(images), "size", "(height, width)")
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


def _is_size_list(size: Any) -> bool:
    if isinstance(size, (list, tuple)):
        return len(size) == 0 or any(numbers.is_sequence(entry) for entry in size[:2])
    return numbers.rank(size) == 2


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
