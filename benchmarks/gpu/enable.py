"""Wall time of unedited calls with `enable` and without, from tiny ones to our slowest."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import bfloat16, float16, float32, uint8

from ..harness import switched
from ..harness.trial import Call, Tables, Trial
from ..workloads import tensors
from ..workloads.unedited import DIRECTIONS, both_ways, v2

FEATURES = {
    "8x8 to 4x4": ((1, 3, 8, 8), float32, "chw", 4, "bilinear"),
    "256x20x20, nearest x2": ((1, 256, 20, 20), float16, "chw", 40, "nearest"),
    "16x256x64x64, nearest x2": ((16, 256, 64, 64), float16, "chw", 128, "nearest"),
    "256x32x32, x2": ((1, 256, 32, 32), float32, "chw", 64, "bilinear"),
    "4x256x32x32, x2": ((4, 256, 32, 32), float32, "chw", 64, "bilinear"),
    "16x256x64x64, x2": ((16, 256, 64, 64), float16, "chw", 128, "bilinear"),
    "the same, channels-last": ((16, 256, 64, 64), bfloat16, "hwc", 128, "bilinear"),
    "8x256x1x1 to 65x65": ((8, 256, 1, 1), float32, "chw", 65, "bilinear"),
    "16x21x32x32 to 512x512": ((16, 21, 32, 32), float32, "chw", 512, "bilinear"),
    "768x37x37 to 50x50, bicubic": ((1, 768, 37, 37), float32, "hwc", 50, "bicubic"),
    "transposed, x12": ((1, 1, 18273, 129), float32, "cwh", (219276, 129), "nearest-exact"),
}
IMAGES = {
    "v2, 8x8 to 4x4": ((3, 8, 8), uint8, "chw", [4, 4], "bilinear"),
    "v2, the same, float32": ((3, 8, 8), float32, "chw", [4, 4], "bilinear"),
    "v2, one frame": ((3, 480, 640), uint8, "chw", [224, 224], "bilinear"),
    "v2, 32 frames of 1080p": ((32, 3, 1080, 1920), uint8, "chw", [224], "bilinear"),
    "v2, odd sides, bicubic": ((8, 3, 1201, 1799), uint8, "chw", [131], "bicubic"),
    "v2, odd rows, nearest": ((16, 1, 1023, 2047), uint8, "chw", [767], "nearest"),
    "v2, transposed": ((8, 3, 1080, 1920), uint8, "cwh", [224], "bilinear"),
}


def call_on(
    make: Callable[..., Call], shape: tuple[int, ...], dtype: torch.dtype, layout: str, *rest: Any
) -> Trial:
    call = make(tensors.image(shape, dtype, "cuda", layout), *rest)
    return switched.trial(call, 0.3, torch.cuda.synchronize)


def in_turn(count: int, sides: tuple[int, int], mode: str) -> Trial:
    calls = [v2(photo, [224, 224], mode) for photo in tensors.photos(count, "cuda", sides)]
    return switched.trial(lambda: [call() for call in calls], 0.3, torch.cuda.synchronize)


def small(count: int, side: int) -> Trial:
    """As inside a model: to twice the sides, with the gradient."""
    features = tensors.image((count, 256, side, side), float16, "cuda")
    return switched.trial(both_ways(features, 2 * side, "bilinear"), 0.5, torch.cuda.synchronize)


TABLES: Tables = {
    "calls": {
        **{
            name + suffix: partial(call_on, direction, *arguments)
            for suffix, direction in DIRECTIONS.items()
            for name, arguments in FEATURES.items()
        },
        **{name: partial(call_on, v2, *arguments) for name, arguments in IMAGES.items()},
        "v2, 256 photos in turn": partial(in_turn, 256, (240, 720), "bilinear"),
        "v2, the same, bicubic": partial(in_turn, 256, (240, 720), "bicubic"),
        "v2, 48 larger ones": partial(in_turn, 48, (300, 2600), "bicubic"),
    },
    "small": {
        f"{count}x256x{side}x{side}": partial(small, count, side)
        for count in (1, 2, 4)
        for side in (20, 32)
    },
}
