"""Seeded workloads that nobody tuned for, to find cliffs."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch

from .images import RADIUS, Workload
from .ranks import Case


def _between(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _source_and_size(sides: Sequence[float], ratios: Sequence[float]) -> list[list[int]]:
    """Each of `sides` is the larger of its axis's two."""
    return [
        [max(round(side * min(r**power, 1)), 2) for side, r in zip(sides, ratios, strict=True)]
        for power in (-1, 1)
    ]


# ---- Large batches of images. ----

ORDINARY, MATCHED, TRANSPOSED, POINTS = 108, 36, 14, 4
BYTES = 160e6  # input plus output: several times any L2
DTYPES = [torch.uint8, torch.uint16, torch.int16, torch.float16, torch.bfloat16, torch.float32]
MODES = [(mode, True) for mode in RADIUS] + [("bilinear", False), ("bicubic", False)]
MODES += [("nearest", False), ("nearest-exact", False)]
MATCHED_MODES = {
    "pillow-13": [*MODES[:3], MODES[-1]],
    "pillow-12.3": MODES[:2],
    "torchvision": [*MODES[:2], *MODES[3:5]],
}


def _draw_image(index: int, rng: random.Random, match: str | None = None) -> Workload:
    between = partial(_between, rng)
    kind = rng.choices(["even", "opposed", "tiny", "channels"], [6, 1, 1, 2])[0]
    ratio = {"opposed": between(1 / 4, 4), "even": between(1 / 64, 8)}.get(kind, between(1 / 4, 4))
    ratios = (ratio, 1 / ratio if kind == "opposed" else ratio * between(0.8, 1.25))
    channels = rng.randint(16, 384) if kind == "channels" else rng.choice([1, 2, 3, 3, 3, 4])
    larger = {"tiny": (12, 48), "channels": (48, 200)}.get(kind, (600, 4000))
    sides = [between(*larger) for _ in ratios]
    source, size = _source_and_size(sides, ratios)
    dtype, (mode, antialias) = DTYPES[index % len(DTYPES)], MODES[index % len(MODES)]
    if match:
        dtype, (mode, antialias) = torch.uint8, rng.choice(MATCHED_MODES[match])
    interleaved, margin = channels > 1 and rng.random() < 0.5, rng.choice([0, 0, 1, 3])
    each = channels * (math.prod(source) + math.prod(size)) * dtype.itemsize
    shape = (max(round(BYTES / each), 1), channels, source[0], source[1])
    words = [str(dtype).removeprefix("torch."), "nhwc" if interleaved else "nchw"]
    words += ["x".join(map(str, shape)), "crop" * bool(margin), "to", f"{size[0]}x{size[1]}", mode]
    name = " ".join(filter(None, [*words, "antialias" * antialias, match]))
    return Workload(
        name, "cuda", dtype, interleaved, shape, (size[0], size[1]), mode, antialias, margin, match
    )


def _transposed(case: Workload) -> Workload:
    return replace(case, name=f"transposed {case.name}", transposed=True)


def _point(index: int, rng: random.Random) -> Workload:
    """From one pixel, as after a network's global pooling."""
    dtype, channels, side = DTYPES[-1 - index % 3], rng.choice([64, 256, 512]), rng.randint(32, 130)
    shape = (round(BYTES / (channels * side * side * dtype.itemsize)), channels, 1, 1)
    memory, mode = ["nchw", "nhwc"][index % 2], ["bilinear", "bicubic"][index // 2 % 2]
    name = f"{str(dtype).removeprefix('torch.')} {memory} {'x'.join(map(str, shape))}"
    name += f" to {side}x{side} {mode}"
    return Workload(name, "cuda", dtype, memory == "nhwc", shape, (side, side), mode, False)


def images() -> list[Workload]:
    rng = random.Random(0)
    return [
        *(_draw_image(index, rng) for index in range(ORDINARY)),
        *(_draw_image(index, rng, list(MATCHED_MODES)[index % 3]) for index in range(MATCHED)),
        *(_transposed(_draw_image(index, rng)) for index in range(TRANSPOSED)),
        *(_point(index, rng) for index in range(POINTS)),
    ]


# ---- Lines, volumes and `area`. ----

IN_TORCH = 51
RANGE_OF_BYTES = (4e6, 200e6)  # input plus output
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
# By the number of axes: the range of a side, where it is the larger of its two.
SIDES = {1: (200, 100_000), 2: (48, 1500), 3: (12, 200)}
# (axes, mode, antialias)
KINDS = [(3, "trilinear", False)] * 3 + [(3, "nearest", False), (3, "nearest-exact", False)]
KINDS += [(1, "linear", False)] * 2 + [(1, "nearest", False)]
KINDS += [(axes, "area", False) for axes in (1, 2, 3)]
NOT_IN_TORCH = [(3, "tricubic", False), (3, "tricubic", True), (3, "trilinear", True)]
NOT_IN_TORCH += [(1, "linear", True)]


def _draw_rank(rng: random.Random, axes: int, mode: str, antialias: bool) -> Case:
    between = partial(_between, rng)
    ratio = between(1 / 6, 1.2) if mode == "area" or antialias else between(1 / 4, 4)
    ratios = [ratio * between(0.8, 1.25) for _ in range(axes)]
    if axes == 3 and rng.random() < 0.2:
        ratios[0] = 1  # a clip keeps its length
    sides = [between(*SIDES[axes]) for _ in ratios]
    source, size = _source_and_size(sides, ratios)
    dtype = rng.choice(FLOATS + [torch.uint8] * mode.startswith("nearest"))
    each = (math.prod(source) + math.prod(size)) * dtype.itemsize
    planes = min(max(round(rng.uniform(*RANGE_OF_BYTES) / each), 1), 16_384)
    channels = min(rng.choice([1, 3, 4, 16, 32, 64, rng.randint(5, 256)]), planes)
    shape = (round(planes / channels), channels, *source)
    channels_last = channels > 1 and rng.random() < (0.2 if axes == 1 else 0.5)
    backward = dtype.is_floating_point and rng.random() < 0.3
    return Case(dtype, shape, tuple(size), mode, channels_last, antialias, backward)


def ranks() -> list[Case]:
    rng = random.Random(0)
    kinds = [KINDS[index % len(KINDS)] for index in range(IN_TORCH)]
    return [_draw_rank(rng, *kind) for kind in kinds + NOT_IN_TORCH]
