"""A seeded sweep of lines, volumes and `area` that nobody tuned for, to find cliffs."""

import math
import random
from collections.abc import Callable, Iterator

import torch

from .gpu_ranks import measure_case
from .measure import Row
from .ranks import Case

COUNT = 51
BYTES = (4e6, 200e6)  # input plus output
DTYPES = [torch.float32, torch.float16, torch.bfloat16]
# By the number of axes: the range of a side, where it is the larger of its two.
SIDES = {1: (200, 100_000), 2: (48, 1500), 3: (12, 200)}
# (axes, mode, antialias)
KINDS = [(3, "trilinear", False)] * 3 + [(3, "nearest", False), (3, "nearest-exact", False)]
KINDS += [(1, "linear", False)] * 2 + [(1, "nearest", False)]
KINDS += [(axes, "area", False) for axes in (1, 2, 3)]
NOT_IN_TORCH = [(3, "tricubic", False), (3, "tricubic", True), (3, "trilinear", True)]
NOT_IN_TORCH += [(1, "linear", True)]


def draw(rng: random.Random, axes: int, mode: str, antialias: bool) -> Case:
    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    ratio = between(1 / 6, 1.2) if mode == "area" or antialias else between(1 / 4, 4)
    ratios = [ratio * between(0.8, 1.25) for _ in range(axes)]
    if axes == 3 and rng.random() < 0.2:
        ratios[0] = 1  # a clip keeps its length
    sides = [between(*SIDES[axes]) for _ in ratios]
    source, size = (
        [max(round(side * min(r**power, 1)), 2) for side, r in zip(sides, ratios, strict=True)]
        for power in (-1, 1)
    )
    dtype = rng.choice(DTYPES + [torch.uint8] * mode.startswith("nearest"))
    each = (math.prod(source) + math.prod(size)) * dtype.itemsize
    planes = min(max(round(rng.uniform(*BYTES) / each), 1), 16_384)
    channels = min(rng.choice([1, 3, 4, 16, 32, 64, rng.randint(5, 256)]), planes)
    shape = (round(planes / channels), channels, *source)
    channels_last = channels > 1 and rng.random() < (0.2 if axes == 1 else 0.5)
    backward = dtype.is_floating_point and rng.random() < 0.3
    return Case(dtype, shape, tuple(size), mode, channels_last, antialias, backward)


def cases() -> list[Case]:
    rng = random.Random(0)
    kinds = [KINDS[index % len(KINDS)] for index in range(COUNT)]
    return [draw(rng, *kind) for kind in kinds + NOT_IN_TORCH]


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    return (measure_case(case) for case in cases() if wanted(case.name))
