"""Loads the ops, and states their arguments."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from .._internals import Op

torch.ops.load_library(str(Path(__file__).parents[1] / "lib" / "libtvresize_ops.so"))

# For the kernels that are written in Python.
registry = torch.library.Library("tvresize", "FRAGMENT")

resize = torch.ops.tvresize.resize.default
resize_eager = torch.ops.tvresize._resize_eager.default
resample_eager = torch.ops.tvresize._resample_eager.default
resize_into = torch.ops.tvresize.resize_into.default
resize_nearest = torch.ops.tvresize.resize_nearest.default
resample = torch.ops.tvresize.resample.default
resample_nd = torch.ops.tvresize.resample_nd.default
resize_list = torch.ops.tvresize.resize_list.default
preprocess = torch.ops.tvresize.preprocess.default
preprocess_into = torch.ops.tvresize.preprocess_into.default
check_preprocess = torch.ops.tvresize._check_preprocess.default
pack = torch.ops.tvresize._pack.default
correlate = torch.ops.tvresize.correlate.default
replace_kernels = torch.ops.tvresize._replace_kernels.default

# Only programs that were saved with release 0.1 call these.
resize_batch = torch.ops.tvresize.resize_batch.default
resize_batch_eager = torch.ops.tvresize._resize_batch_eager.default


class Sampling(NamedTuple):
    """The arguments of `resample` and `resample_nd` that follow `input` and `size`."""

    interpolation: str
    antialias: bool
    coordinates: str = "default"
    rounding: str = "floor"
    scales: Sequence[float] = ()
    transpose: bool = False
    channels_last: bool | None = None  # the result's memory format; None goes by the input's
    rule: str = "none"  # one of `RULES`


class Preprocessing(NamedTuple):
    """The arguments of `preprocess`, in its order. A new one goes at the end, with a default.

    A list that is None or empty was not given.
    """

    images: list[Tensor]  # or one batched tensor
    size: list[int] | None  # as from `size_rule`
    max_size: int  # 0 for none
    interpolation: str
    antialias: bool
    boxes: list[int] | None  # four values per image
    center_crop: list[int] | None
    flip: list[int] | None
    mean: list[float] | None  # one value, or one per channel
    std: list[float] | None
    dtype: torch.dtype
    channels_last: bool  # the result's memory format, or a row of patches' order
    layout: str  # the images' dimensions: "CHW" or "HWC"
    rule: str = "none"  # one of `RULES`
    lookup: Tensor | None = None  # [256] or [C, 256], of `dtype`
    dtype_name: str = ""  # `dtype` again, in a form that every AOTInductor passes on unchanged
    sizes: list[int] | None = None  # two values per image, in place of `size` and `max_size`
    canvas: list[int] | None = None
    offsets: list[int] | None = None  # two values for all images, or for each
    fill: list[float] | None = None  # one value, or one per channel
    channels: list[int] | None = None
    scale: bool = True
    clips: bool = False  # whether each image has a dimension of frames in front
    patch: int = 0  # 0 for a result of images. The rest are as in `patchify`.
    merge: int = 1
    frames: int = 1
    pad_to: int = 0  # 0 for none
    threads: bool = True  # whether the CPU may use torch's

    def is_stack(self) -> bool:
        return self.images[0].ndim == 4 + self.clips

    def grids(self) -> list[list[int]]:
        """Each image's patches in time, height and width; or one entry for a whole stack."""
        lengths = [image.shape[-4] if self.clips else 1 for image in self.images]
        sides = self.sizes or (self.size or []) * len(lengths)
        lengths = lengths * (len(sides) // 2) if self.is_stack() else lengths
        return [
            [(t + self.frames - 1) // self.frames, height // self.patch, width // self.patch]
            for t, height, width in zip(lengths, sides[::2], sides[1::2], strict=True)
        ]


def _resize_sampling(
    interpolation: str = "bilinear",
    antialias: bool = True,
    channels_last: bool | None = None,
    rule: str = "none",
) -> Sampling:
    return Sampling(interpolation, antialias, channels_last=channels_last, rule=rule)


def _nearest_sampling(
    coordinates: str = "asymmetric", rounding: str = "floor", channels_last: bool | None = None
) -> Sampling:
    return Sampling("nearest", False, coordinates, rounding, channels_last=channels_last)


# The ops of the form op(input, size, *rest), each with the way to restate `rest` for `resample`.
# Every one is a linear map on its last `axes_of` dimensions, which is all that autograd, vmap,
# DTensor and ONNX need to know.
LINEAR: dict[Op, Callable[..., Sampling]] = {
    resize: _resize_sampling,
    resize_nearest: _nearest_sampling,
    resample: Sampling,
    resample_nd: Sampling,
}
ALL = (
    *LINEAR,
    resize_eager,
    resample_eager,
    resize_into,
    resize_list,
    preprocess,
    preprocess_into,
    check_preprocess,
    correlate,
    resize_batch,
    resize_batch_eager,
)


def axes_of(op: Op, size: Sequence[int]) -> int:
    """How many dimensions this call of a `LINEAR` op resizes."""
    return len(size) if op is resample_nd else 2


def check_shapes(op: Op, ndim: int, size: Sequence[int]) -> None:
    axes = axes_of(op, size)
    if len(size) != axes or not 1 <= axes <= 3:
        counts = "1, 2 or 3" if op is resample_nd else "2"
        raise ValueError(f"size must hold {counts} values, got {len(size)}")
    if ndim <= axes:
        sides = ", ".join("DHW"[-axes:])
        raise ValueError(f"input must have shape [..., C, {sides}], but has {ndim} dimensions")
