"""Loads `torch.ops.tvresize` and tells torch the shapes and strides that the ops return."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

torch.ops.load_library(str(Path(__file__).parent / "lib" / "libtvresize_ops.so"))

resize = torch.ops.tvresize.resize.default
resize_into = torch.ops.tvresize.resize_into.default
resample = torch.ops.tvresize.resample.default
resize_batch = torch.ops.tvresize.resize_batch.default
preprocess = torch.ops.tvresize.preprocess.default


def is_interleaved(image: Tensor, channel_dim: int = -3) -> bool:
    """Whether the result of resizing `image` has its channels innermost in memory."""
    return bool(image.shape[channel_dim] > 1 and image.stride(channel_dim) == 1)


def _resized_like(input: Tensor, size: Sequence[int], *_: Any, **__: Any) -> Tensor:
    if input.ndim < 3:
        raise ValueError(f"input must have shape [..., C, H, W], but has {input.ndim} dimensions")
    *leading, channels, _height, _width = input.shape
    height, width = size
    order = list(range(input.ndim))
    if is_interleaved(input):
        order.append(order.pop(-3))
    shape = (*leading, channels, height, width)
    return torch.empty_permuted(shape, order, dtype=input.dtype, device=input.device)


torch.library.register_fake(resize, _resized_like)
torch.library.register_fake(resample, _resized_like)
torch.library.register_fake(resize_into, lambda *_, **__: None)
