"""Wall time of unedited GPU calls with `enable` and without, from tiny ones to our slowest."""

import functools
import random
from collections.abc import Callable, Iterator

import torch
from torch import bfloat16, float16, float32, uint8

from . import switched
from .measure import Call, Row
from .switched import both_ways, forward, v2

image = functools.partial(switched.image, device="cuda")


def photos(count: int, least: int, most: int, mode: str) -> Call:
    side = functools.partial(random.Random(0).randint, least, most)
    images = [image((3, side(), side()), uint8, layout="hwc") for _ in range(count)]
    calls = [v2(photo, [224, 224], mode) for photo in images]
    return lambda: [call() for call in calls]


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


def cases() -> Iterator[tuple[str, Call]]:
    for suffix, run in [("", forward), (", with gradient", both_ways)]:
        for name, (shape, dtype, layout, size, mode) in FEATURES.items():
            yield name + suffix, run(image(shape, dtype, layout=layout), size, mode)
    yield "v2, 8x8 to 4x4", v2(image((3, 8, 8), uint8), [4, 4])
    yield "v2, the same, float32", v2(image((3, 8, 8), float32), [4, 4])
    yield "v2, one frame", v2(image((3, 480, 640), uint8), [224, 224])
    yield "v2, 32 frames of 1080p", v2(image((32, 3, 1080, 1920), uint8), [224])
    yield "v2, odd sides, bicubic", v2(image((8, 3, 1201, 1799), uint8), [131], "bicubic")
    yield "v2, odd rows, nearest", v2(image((16, 1, 1023, 2047), uint8), [767], "nearest")
    yield "v2, transposed", v2(image((8, 3, 1080, 1920), uint8, layout="cwh"), [224])
    yield "v2, 256 photos in turn", photos(256, 240, 720, "bilinear")
    yield "v2, the same, bicubic", photos(256, 240, 720, "bicubic")
    yield "v2, 48 larger ones", photos(48, 300, 2600, "bicubic")


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for name, call in cases():
        if wanted(name):
            yield switched.row(name, call, 0.3, torch.cuda.synchronize)
