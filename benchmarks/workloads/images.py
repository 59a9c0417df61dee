"""Batches of images to resize, and the usual ones of images.csv."""

import csv
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from . import tensors

RADIUS = {"bilinear": 1, "bicubic": 2, "lanczos": 3}


@dataclass(frozen=True)
class Workload:
    name: str
    device: str
    dtype: torch.dtype
    interleaved: bool  # how the pixels lie; the tensor is [n, c, h, w] either way
    shape: tuple[int, int, int, int]
    size: tuple[int, int]
    mode: str
    antialias: bool
    margin: int = 0  # the input is a crop that leaves out this many pixels on the left
    match: str | None = None
    transposed: bool = False  # the input's columns lie along memory

    @property
    def interpolation(self) -> InterpolationMode:
        return InterpolationMode(self.mode)

    @property
    def is_filtered_as_in_pillow(self) -> bool:
        return self.dtype == torch.uint8 and self.antialias and self.mode in RADIUS

    def image(self, sides: tuple[int, int] | None = None) -> Tensor:
        """A random input, or a tensor like it with other sides."""
        height, width = sides or self.shape[2:]
        plane = "wh" if self.transposed else "hw"
        layout = f"{plane}c" if self.interleaved else f"c{plane}"
        shape = (*self.shape[:2], height, width + self.margin)
        return tensors.image(shape, self.dtype, self.device, layout)[..., self.margin :]

    def bytes_moved(self) -> int:
        """The source's rows in memory that some output needs, plus the output."""
        n, c, *sides = self.shape
        if not (self.antialias and self.mode in RADIUS):
            taps = 2 * RADIUS[self.mode] if self.mode in RADIUS else 1
            sides[self.transposed] = min(sides[self.transposed], self.size[self.transposed] * taps)
        return n * c * (sides[0] * sides[1] + self.size[0] * self.size[1]) * self.dtype.itemsize


def load(device: str, names: Container[str] | None = None) -> list[Workload]:
    with Path(__file__).with_suffix(".csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["device"] == device]
    return [
        Workload(
            row["name"],
            device,
            getattr(torch, row["dtype"]),
            row["memory"] == "nhwc",
            (int(row["n"]), int(row["c"]), int(row["src_h"]), int(row["src_w"])),
            (int(row["dst_h"]), int(row["dst_w"])),
            row["mode"],
            row["antialias"] == "1",
        )
        for row in rows
        if names is None or row["name"] in names
    ]
