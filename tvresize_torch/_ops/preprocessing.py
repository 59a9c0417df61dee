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

    def check_steps(self) -> None:
        """That they go together. The op is no place for this, since an ONNX graph never runs it."""
        if not self.canvas and (self.offsets or self.fill):
            raise ValueError(f"{'offsets' if self.offsets else 'fill'} needs a canvas")
        if self.canvas and self.center_crop:
            raise ValueError("canvas excludes center_crop; use negative offsets instead")
        if (lookup := self.lookup) is None:
            return
        if self.mean:
            raise ValueError("lookup excludes mean and std; apply them to the table instead")
        if not self.scale:
            raise ValueError("lookup excludes scale=False: its entries are stored as they are")
        if self.images[0].dtype != torch.uint8:
            raise ValueError(f"lookup needs uint8 images, got {self.images[0].dtype}")
        shape, channels = list(lookup.shape), self.result_channels()
        if not (shape == [256] or shape == [1, 256] or shape == [channels, 256]):
            raise ValueError(f"lookup must have shape [256] or [{channels}, 256], got {shape}")
        if self.dtype != lookup.dtype:
            raise ValueError(
                f"lookup sets the result's dtype to {lookup.dtype}, but dtype is {self.dtype}"
            )

    def result_channels(self) -> int:
        own = self.images[0].shape[self.layout.index("C") - 3]
        return len(self.channels) if self.channels else own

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
        first, channels = self.images[0], self.result_channels()
        height, width = (first.shape[self.layout.index(dim) - 3] for dim in "HW")
        count = first.shape[0] if self.is_stack() else len(self.images)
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
