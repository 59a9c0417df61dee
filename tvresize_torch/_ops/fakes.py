"""The shapes and strides that the resize ops return, for meta tensors and for graphs.

One meta tensor sends a whole list here, real tensors and all, so lists are checked.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._arguments.batches import check_alike
from .._arguments.images import has_adjacent_channels, is_interleaved
from .._arguments.sizes import fit_size
from .._internals import Op
from . import library


def _dense(
    shape: Sequence[int], interleaved: bool, like: Tensor, dtype: torch.dtype, axes: int = 2
) -> Tensor:
    order = list(range(len(shape)))
    if interleaved:
        order.append(order.pop(-axes - 1))
    return torch.empty_permuted(shape, order, dtype=dtype, device=like.device)


def _resized(input: Tensor, size: Sequence[int], interleaved: bool) -> Tensor:
    return _dense((*input.shape[: -len(size)], *size), interleaved, input, input.dtype, len(size))


def _linear(op: Op, input: Tensor, size: Sequence[int], *rest: Any, **named: Any) -> Tensor:
    library.check_shapes(op, input.ndim, size)
    stated = library.LINEAR[op](*rest, **named).channels_last
    interleaved = has_adjacent_channels(input, len(size)) if stated is None else stated
    return _resized(input, size, interleaved)


def _resize_eager(input: Tensor, height: int, width: int, *_: Any) -> Tensor:
    return _resized(input, (height, width), is_interleaved(input))


def _resize_list(
    images: list[Tensor],
    sizes: list[int],
    interpolation: str,
    antialias: bool,
    layout: str,
    channels_last: list[int] | None,
    rule: str = "none",
) -> list[Tensor]:
    check_alike(images, layout)
    hwc, results = layout == "HWC", []
    for i, image in enumerate(images):
        planes = image.movedim(-1, -3) if hwc else image
        height, width = sizes if len(sizes) == 2 else sizes[2 * i : 2 * i + 2]
        interleaved = bool(channels_last[i]) if channels_last else is_interleaved(planes, hwc)
        result = _resized(planes, (height, width), interleaved)
        result = result.movedim(-3, -1) if hwc else result
        results.append(image.new_empty_strided(result.shape, result.stride()))  # not a view
    return results


def _resize_batch(images: list[Tensor], *rest: Any) -> Tensor:
    results = _resize_list(images, *rest, channels_last=None)  # type: ignore[misc]
    return images[0].new_empty(sum(result.numel() for result in results))


def _preprocess(*arguments: Any, **named: Any) -> Tensor:
    call = library.Preprocessing(*arguments, **named)
    check_alike(call.images, call.layout)
    first = call.images[0]
    channels, height, width = (first.shape[call.layout.index(dim) - 3] for dim in "CHW")
    count = first.shape[0] if call.is_stack() else len(call.images)
    if call.channels:
        channels = len(call.channels)
    if call.patch:
        padded = not (type(call.pad_to) is int and call.pad_to == 0)
        each = [t * h * w for t, h, w in call.grids()]
        total = each[0] * count if len(each) == 1 else sum(each)
        rows = (count, call.pad_to) if padded else (total,)
        return first.new_empty(*rows, channels * call.frames * call.patch**2, dtype=call.dtype)
    if call.boxes:
        height, width = call.boxes[2:4]
    cap = None if type(call.max_size) is int and call.max_size == 0 else call.max_size
    size = call.sizes[:2] if call.sizes else call.size or []
    sides = call.canvas or call.center_crop or fit_size(height, width, size, cap)
    leading = (count, first.shape[-4]) if call.clips else (count,)
    return _dense((*leading, channels, *sides), call.channels_last, first, call.dtype)


for _op in library.LINEAR:
    torch.library.register_fake(_op, functools.partial(_linear, _op))
torch.library.register_fake(library.resize_eager, _resize_eager)
for _op in (library.resize_into, library.preprocess_into, library.check_preprocess):
    torch.library.register_fake(_op, lambda *_, **__: None)
torch.library.register_fake(library.resize_list, _resize_list)
torch.library.register_fake(library.resize_batch, _resize_batch)
torch.library.register_fake(library.preprocess, _preprocess)
