"""The shapes and strides that the resize ops return, for meta tensors and for graphs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _arguments, _ops


def _resized_like(input: Tensor, size: Sequence[int], *_: Any, **__: Any) -> Tensor:
    _ops.check_rank(input.ndim)
    *leading, channels, _height, _width = input.shape
    height, width = size
    order = list(range(input.ndim))
    if _ops.is_interleaved(input):
        order.append(order.pop(-3))
    shape = (*leading, channels, height, width)
    return torch.empty_permuted(shape, order, dtype=input.dtype, device=input.device)


def _fake_resize_batch(
    images: list[Tensor], sizes: list[int], mode: str, antialias: bool, layout: str
) -> Tensor:
    # One meta tensor sends a whole list here, real tensors and all.
    _arguments.check_alike(images, layout.index("C") - 3)
    channels = images[0].shape[layout.index("C")]
    pixels = sum(height * width for height, width in zip(sizes[::2], sizes[1::2], strict=True))
    return images[0].new_empty(channels * pixels * (2 * len(images) // len(sizes)))


def _fake_preprocess(
    images: list[Tensor],
    size: list[int],
    max_size: int,
    interpolation: str,
    antialias: bool,
    boxes: list[int],
    center_crop: list[int],
    flip: list[int],
    mean: list[float],
    std: list[float],
    dtype: torch.dtype,
    channels_last: bool,
    layout: str,
) -> Tensor:
    _arguments.check_alike(images, layout.index("C") - 3)
    first = images[0]
    channels, height, width = (first.shape[layout.index(dim) - 3] for dim in "CHW")
    if boxes:
        height, width = boxes[2:4]
    sides = center_crop or _arguments.fit_size(height, width, size, max_size or None)
    shape = (first.shape[0] if first.ndim == 4 else len(images), channels, *sides)
    order = (0, 2, 3, 1) if channels_last else (0, 1, 2, 3)
    return torch.empty_permuted(shape, order, dtype=dtype, device=first.device)


for _op in _ops.LINEAR:
    torch.library.register_fake(_op, _resized_like)
torch.library.register_fake(_ops.resize_eager, lambda input, *rest: _resized_like(input, rest[:2]))
torch.library.register_fake(_ops.resize_into, lambda *_, **__: None)
torch.library.register_fake(_ops.resize_batch, _fake_resize_batch)
torch.library.register_fake(_ops.preprocess, _fake_preprocess)
