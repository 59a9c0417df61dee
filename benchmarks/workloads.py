"""The cases of workloads.csv."""

import csv
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

RADIUS = {"bilinear": 1, "bicubic": 2, "lanczos": 3}


def noise(shape: tuple[int, ...], dtype: torch.dtype, device: str) -> Tensor:
    values = torch.rand(shape, device=device)
    return (values if dtype.is_floating_point else values * torch.iinfo(dtype).max).to(dtype)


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

    def image(self, sides: tuple[int, int] | None = None) -> Tensor:
        """A random input, or a tensor like it with other sides."""
        n, c = self.shape[:2]
        h, w = sides or self.shape[2:]
        w += self.margin
        stored = (w, h) if self.transposed else (h, w)
        if self.interleaved:
            whole = noise((n, *stored, c), self.dtype, self.device).permute(0, 3, 1, 2)
        else:
            whole = noise((n, c, *stored), self.dtype, self.device)
        if self.transposed:
            whole = whole.mT
        return whole[..., self.margin :]

    def bytes_moved(self) -> int:
        """The source's rows in memory that some output needs, plus the output."""
        n, c, *sides = self.shape
        if not (self.antialias and self.mode in RADIUS):
            taps = 2 * RADIUS[self.mode] if self.mode in RADIUS else 1
            sides[self.transposed] = min(sides[self.transposed], self.size[self.transposed] * taps)
        return n * c * (sides[0] * sides[1] + self.size[0] * self.size[1]) * self.dtype.itemsize


def load(device: str) -> list[Workload]:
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
    ]
