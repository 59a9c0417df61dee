"""Loads `torch.ops.tvresize`, and states what the ops have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch._ops import OpOverload

torch.ops.load_library(str(Path(__file__).parents[1] / "lib" / "libtvresize_ops.so"))

resize = torch.ops.tvresize.resize.default
resize_eager = torch.ops.tvresize._resize_eager.default
resize_into = torch.ops.tvresize.resize_into.default
resize_nearest = torch.ops.tvresize.resize_nearest.default
resample = torch.ops.tvresize.resample.default
resize_batch = torch.ops.tvresize.resize_batch.default
resize_batch_eager = torch.ops.tvresize._resize_batch_eager.default
preprocess = torch.ops.tvresize.preprocess.default
correlate = torch.ops.tvresize.correlate.default

# How an op's message starts when an allocation fails.
OUT_OF_MEMORY = ("CUDA out of memory", "CPU out of memory", "out of host memory")


class Sampling(NamedTuple):
    """The arguments of `resample` that follow `input` and `size`."""

    interpolation: str = "bilinear"
    antialias: bool = True
    coordinates: str = "default"
    rounding: str = "floor"
    scales: Sequence[float] = ()
    transpose: bool = False


def _nearest_sampling(coordinates: str = "asymmetric", rounding: str = "floor") -> Sampling:
    return Sampling("nearest", False, coordinates, rounding)


# The ops of the form op(input, size, *rest), each with the way to restate `rest` for `resample`.
# Every one is a linear map on each image plane, which is all that autograd, vmap, DTensor and ONNX
# need to know.
LINEAR: dict[OpOverload, Callable[..., Sampling]] = {
    resize: Sampling,
    resize_nearest: _nearest_sampling,
    resample: Sampling,
}


def is_interleaved(image: Tensor, channel_dim: int = -3) -> bool:
    """Whether the result of resizing `image` has its channels innermost in memory."""
    return bool(image.shape[channel_dim] > 1 and image.stride(channel_dim) == 1)


def check_rank(ndim: int) -> None:
    if ndim < 3:
        raise ValueError(f"input must have shape [..., C, H, W], but has {ndim} dimensions")
