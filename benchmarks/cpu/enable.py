"""Unedited calls with `enable` and without, from tiny ones to our slowest."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import float32, uint8
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness import switched
from ..harness.results import OURS, Row
from ..harness.trial import Call, Calls, Tables, Trial
from ..workloads import images, tensors
from ..workloads.unedited import DIRECTIONS, pillow, v2


def photo(case: images.Workload, library: Callable[..., Call]) -> Trial:
    """With the time of our own `resize`, which gives the same bytes."""
    pixels = case.image()[0]
    source, match = (
        (TF.to_pil_image(pixels), None) if library is pillow else (pixels, "torchvision")
    )
    edited = partial(tvr.resize, source, case.size, case.interpolation, match=match)
    unedited = switched.trial(library(pixels, case.size, case.mode), 1)

    def timer(calls: Calls) -> Row:
        row = unedited.timer(calls)
        row.extra["`tvr.resize`"] = unedited.timer({OURS: edited}).time[OURS] or 0
        return row

    return Trial(unedited.calls, timer)


def call_on(
    make: Callable[..., Call], shape: tuple[int, ...], dtype: torch.dtype, layout: str, *rest: Any
) -> Trial:
    return switched.trial(make(tensors.image(shape, dtype, "cpu", layout), *rest), 0.5)


def crop(pixels: torch.Tensor) -> Call:
    return lambda: TF.resized_crop(pixels, 40, 120, 400, 400, [400, 400])


UNUSUAL: dict[str, tuple[Any, ...]] = {
    "Image.resize, 8x8 to 4x4": (pillow, (3, 8, 8), uint8, "chw", (4, 4)),
    "Image.resize, 48x48 to 32x32": (pillow, (3, 48, 48), uint8, "chw", (32, 32)),
    "v2, 8x8 to 4x4": (v2, (3, 8, 8), uint8, "chw", [4, 4]),
    "v2, 64x64 to 48x48": (v2, (3, 64, 64), uint8, "hwc", [48, 48]),
    "v2, 12 MP to 8x8": (v2, (3, 3000, 4000), uint8, "hwc", [8, 8], "bicubic"),
    "v2, 1080p to 1080x64": (v2, (3, 1080, 1920), uint8, "hwc", [1080, 64], "bicubic"),
    "v2, bool to 32x32": (v2, (1, 1024, 1024), torch.bool, "chw", [32, 32], "bicubic"),
    "v2, only a crop": (crop, (3, 480, 640), float32, "chw"),
}
FEATURES = {
    "8x8 to 4x4": ((1, 3, 8, 8), float32, "chw", 4, "bilinear"),
    "64x32x32, x2": ((1, 64, 32, 32), float32, "chw", 64, "bilinear"),
    "the same, channels-last": ((1, 64, 32, 32), float32, "hwc", 64, "bilinear"),
    "21x32x32 to 512x512": ((1, 21, 32, 32), float32, "chw", 512, "bilinear"),
    "768x37x37 to 50x50, bicubic": ((1, 768, 37, 37), float32, "hwc", 50, "bicubic"),
    "64x256x256 to 32x32, nearest": ((1, 64, 256, 256), float32, "chw", 32, "nearest"),
}

TABLES: Tables = {
    "calls": {
        **{
            f"{name}, {case.name}": partial(photo, case, library)
            for case in images.load("cpu")
            if case.is_filtered_as_in_pillow
            for name, library in [("Image.resize", pillow), ("v2", v2)]
        },
        **{name: partial(call_on, *arguments) for name, arguments in UNUSUAL.items()},
        **{
            name + suffix: partial(call_on, direction, *arguments)
            for suffix, direction in DIRECTIONS.items()
            for name, arguments in FEATURES.items()
        },
    }
}
