"""A seeded sweep of large workloads that nobody tuned for, to find cliffs."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import replace

import torch

from .gpu_resize import measure_case
from .measure import Row
from .workloads import RADIUS, Workload

COUNT, MATCHED, TRANSPOSED, POINTS = 108, 36, 14, 4
BYTES = 160e6  # input plus output: several times any L2
DTYPES = [torch.uint8, torch.uint16, torch.int16, torch.float16, torch.bfloat16, torch.float32]
MODES = [(mode, True) for mode in RADIUS] + [("bilinear", False), ("bicubic", False)]
MODES += [("nearest", False), ("nearest-exact", False)]
MATCHED_MODES = {
    "pillow-13": [*MODES[:3], MODES[-1]],
    "pillow-12.3": MODES[:2],
    "torchvision": [*MODES[:2], *MODES[3:5]],
}


def draw(index: int, rng: random.Random, match: str | None = None) -> Workload:
    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    kind = rng.choices(["even", "opposed", "tiny", "channels"], [6, 1, 1, 2])[0]
    ratio = {"opposed": between(1 / 4, 4), "even": between(1 / 64, 8)}.get(kind, between(1 / 4, 4))
    ratios = (ratio, 1 / ratio if kind == "opposed" else ratio * between(0.8, 1.25))
    channels = rng.randint(16, 384) if kind == "channels" else rng.choice([1, 2, 3, 3, 3, 4])
    larger = {"tiny": (12, 48), "channels": (48, 200)}.get(kind, (600, 4000))
    sides = [between(*larger) for _ in ratios]
    source, size = (
        [max(round(side * min(r**power, 1)), 2) for side, r in zip(sides, ratios, strict=True)]
        for power in (-1, 1)
    )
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


def transposed(case: Workload) -> Workload:
    return replace(case, name=f"transposed {case.name}", transposed=True)


def point(index: int, rng: random.Random) -> Workload:
    """From one pixel, as after a network's global pooling."""
    dtype, channels, side = DTYPES[-1 - index % 3], rng.choice([64, 256, 512]), rng.randint(32, 130)
    shape = (round(BYTES / (channels * side * side * dtype.itemsize)), channels, 1, 1)
    memory, mode = ["nchw", "nhwc"][index % 2], ["bilinear", "bicubic"][index // 2 % 2]
    name = f"{str(dtype).removeprefix('torch.')} {memory} {'x'.join(map(str, shape))}"
    name += f" to {side}x{side} {mode}"
    return Workload(name, "cuda", dtype, memory == "nhwc", shape, (side, side), mode, False)


def cases() -> list[Workload]:
    rng = random.Random(0)
    return [
        *(draw(index, rng) for index in range(COUNT)),
        *(draw(index, rng, list(MATCHED_MODES)[index % 3]) for index in range(MATCHED)),
        *(transposed(draw(index, rng)) for index in range(TRANSPOSED)),
        *(point(index, rng) for index in range(POINTS)),
    ]


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    return (measure_case(case, all_peers=False) for case in cases() if wanted(case.name))
