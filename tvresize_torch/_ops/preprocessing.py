"""The arguments of the `preprocess` ops, and the shape that they give."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .._arguments.sizes import fit_size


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

    def result_shape(self) -> Sequence[int]:
        first = self.images[0]
        channels, height, width = (first.shape[self.layout.index(dim) - 3] for dim in "CHW")
        count = first.shape[0] if self.is_stack() else len(self.images)
        if self.channels:
            channels = len(self.channels)
        if self.patch:
            padded = not (type(self.pad_to) is int and self.pad_to == 0)
            each = [t * h * w for t, h, w in self.grids()]
            total = each[0] * count if len(each) == 1 else sum(each)
            rows = (count, self.pad_to) if padded else (total,)
            return *rows, channels * self.frames * self.patch**2
        if self.boxes:
            height, width = self.boxes[2:4]
        size = self.sizes[:2] if self.sizes else self.size or []
        sides = self.canvas or self.center_crop or fit_size(height, width, size, self.max_size)
        leading = (count, first.shape[-4]) if self.clips else (count,)
        return *leading, channels, *sides
