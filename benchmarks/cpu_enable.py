"""Unedited calls on one thread with `enable` and without, from tiny ones to our slowest."""

import functools
from collections.abc import Callable, Iterator

import torch
from PIL.Image import Resampling
from torch import Tensor, float32, uint8
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from . import switched, workloads
from .cpu_resize import cpu_threads
from .measure import Call, Row, cpu_row
from .switched import both_ways, forward, v2

image = functools.partial(switched.image, device="cpu")


def pillow(pixels: Tensor, size: tuple[int, int], mode: str = "bilinear") -> Call:
    picture, resample = TF.to_pil_image(pixels), Resampling[mode.upper()]
    return lambda: picture.resize(size[::-1], resample)


def crop(dtype: torch.dtype) -> Call:
    pixels = image((3, 480, 640), dtype)
    return lambda: TF.resized_crop(pixels, 40, 120, 400, 400, [400, 400])


def cases() -> Iterator[tuple[str, Call]]:
    yield "Image.resize, 8x8 to 4x4", pillow(image((3, 8, 8), uint8), (4, 4))
    yield "Image.resize, 48x48 to 32x32", pillow(image((3, 48, 48), uint8), (32, 32))
    yield "v2, 8x8 to 4x4", v2(image((3, 8, 8), uint8), [4, 4])
    yield "v2, 64x64 to 48x48", v2(image((3, 64, 64), uint8, layout="hwc"), [48, 48])
    yield "v2, 12 MP to 8x8", v2(image((3, 3000, 4000), uint8, layout="hwc"), [8, 8], "bicubic")
    wide = image((3, 1080, 1920), uint8, layout="hwc")
    yield "v2, 1080p to 1080x64", v2(wide, [1080, 64], "bicubic")
    yield "v2, bool to 32x32", v2(image((1, 1024, 1024), torch.bool), [32, 32], "bicubic")
    yield "v2, only a crop", crop(float32)
    for suffix, run in [("", forward), (", with gradient", both_ways)]:
        for name, shape, layout, size, mode in [
            ("8x8 to 4x4", (1, 3, 8, 8), "chw", 4, "bilinear"),
            ("64x32x32, x2", (1, 64, 32, 32), "chw", 64, "bilinear"),
            ("the same, channels-last", (1, 64, 32, 32), "hwc", 64, "bilinear"),
            ("21x32x32 to 512x512", (1, 21, 32, 32), "chw", 512, "bilinear"),
            ("768x37x37 to 50x50, bicubic", (1, 768, 37, 37), "hwc", 50, "bicubic"),
            ("64x256x256 to 32x32, nearest", (1, 64, 256, 256), "chw", 32, "nearest"),
        ]:
            yield name + suffix, run(image(shape, float32, layout=layout), size, mode)


def photo_rows(case: workloads.Workload, wanted: Callable[[str], bool]) -> Iterator[Row]:
    """With the time of our own `resize`, which gives the same bytes."""
    pixels = case.image()[0]
    direct = functools.partial(tvr.resize, size=case.size, interpolation=case.interpolation)
    picture = TF.to_pil_image(pixels)
    for name, unedited, edited in [
        ("Image.resize", pillow(pixels, case.size, case.mode), lambda: direct(picture)),
        ("v2", v2(pixels, case.size, case.mode), lambda: direct(pixels, match="torchvision")),
    ]:
        if wanted(name := f"{name}, {case.name}"):
            row = switched.row(name, unedited, 1)
            row.extra = cpu_row(name, {"`tvr.resize`": edited}, 0.5).time  # type: ignore[assignment]
            yield row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    with cpu_threads(1):
        for case in workloads.load("cpu"):
            if case.dtype == uint8 and case.antialias:
                yield from photo_rows(case, wanted)
        yield from (switched.row(name, call, 0.5) for name, call in cases() if wanted(name))
