"""The shapes and strides that the resize ops return, for meta tensors and for graphs.

One meta tensor sends a whole list here, real tensors and all, so lists are checked.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._arguments.batches import check_alike, size_of
from .._arguments.images import has_adjacent_channels, is_interleaved
from .._internals import Op
from . import library
from .preprocessing import Preprocessing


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


def _resize_list(
    images: list[Tensor],
    sizes: list[int] | None,
    interpolation: str,
    antialias: bool,
    layout: str,
    channels_last: list[int] | None,
    rule: str = "none",
    max_size: int = 0,
) -> list[Tensor]:
    check_alike(images, layout)
    hwc, results = layout == "HWC", []
    for i, image in enumerate(images):
        planes = image.movedim(-1, -3) if hwc else image
        interleaved = bool(channels_last[i]) if channels_last else is_interleaved(planes, hwc)
        result = _resized(planes, size_of(i, planes, sizes, max_size), interleaved)
        result = result.movedim(-3, -1) if hwc else result
        results.append(image.new_empty_strided(result.shape, result.stride()))  # not a view
    return results


def _preprocess(*arguments: Any, **named: Any) -> Tensor:
    call = Preprocessing(*arguments, **named)
    check_alike(call.images, call.layout)
    interleaved = call.channels_last and not call.patch
    return _dense(call.result_shape(), interleaved, call.images[0], call.dtype)


for _op in library.LINEAR:
    torch.library.register_fake(_op, functools.partial(_linear, _op))
for _op in (library.resize_into, library.preprocess_into, library.check_preprocess):
    torch.library.register_fake(_op, lambda *_, **__: None)
torch.library.register_fake(library.resize_list, _resize_list)
torch.library.register_fake(library.preprocess, _preprocess)
