"""Every way that a filter can take on either device, and seeded work that goes each way."""

import random
from dataclasses import dataclass

import pytest
import torch
from support.kernels import CPU_SETS, EMULATED, probe
from support.tensors import interleave

NARROW = (torch.float32, torch.float32, torch.float16, torch.bfloat16)
DOUBLE = (torch.float64,)


@dataclass(frozen=True)
class Case:
    dtype: torch.dtype
    shape: tuple[int, ...]
    size: tuple[int, ...]
    channels_last: bool
    mode: str
    antialias: bool
    align_corners: bool
    transpose: bool

    @property
    def sampling(self):
        return self.mode, self.antialias, self.align_corners, self.transpose


@dataclass(frozen=True)
class Route:
    name: str  # as the probe notes it
    force: str
    axes: tuple[int, ...] = (1, 2, 3)
    dtypes: tuple[torch.dtype, ...] = NARROW
    channels: tuple[int, ...] = (1, 2, 3, 4, 9)
    longest: int = 400  # side

    @property
    def device(self):
        return "cuda" if self.name.startswith("cuda.") and not EMULATED else "cpu"

    def run(self, case, values):
        """The result, on the CPU, and whether it came this way."""
        values = values.to(self.device, case.dtype)
        values = interleave(values, len(case.size)) if case.channels_last else values
        coordinates = "align_corners" if case.align_corners else "default"
        sampling = (case.mode, case.antialias, coordinates, "floor", [], case.transpose)
        with probe(self.force) as ran:
            result = torch.ops.tvresize.resample(values, case.size, *sampling, None)
        return result.cpu(), self.name in ran

    def check(self, kinds, check_case, count=40):
        """Calls `check_case` until it has said `count` times that the case came this way.

        A kind is a mode, and whether it has antialias, aligns the corners and is a gradient.
        """
        draw = random.Random(0)
        for _ in range(30 * count):
            count -= check_case(self._draw(draw, draw.choice(kinds)))
            if count == 0:
                return
        pytest.fail(f"too few cases took {self.name}")

    def _draw(self, draw, kind):
        axes = draw.choice(self.axes)
        limits = [self.longest, *[(0, 40, 12)[axes - 1]] * (axes - 1)]
        draw.shuffle(limits)
        sides, size = zip(*(draw_sides(draw, limit) for limit in limits), strict=True)
        if kind[-1]:
            sides, size = size, sides
        shape = (draw.randint(1, 2), draw.choice(self.channels), *sides)
        return Case(draw.choice(self.dtypes), shape, size, draw.random() < 0.5, *kind)


def draw_sides(draw, limit):
    """Whole ratios and odd sides centre outputs on pixels, and so give neighbours no weight."""
    short, long = draw.randint(1, min(limit, 30)), draw.randint(1, limit)
    multiple = short * draw.randint(1, limit // short)
    few, odd = draw.randint(1, 4), (min(long, 70) | 1, short | 1)
    return draw.choice(
        [(long, short), (long, few), (multiple, short), (few * short, short), odd, odd[::-1]]
    )


def _on_cpu(isa):
    routes = [
        Route(f"filter_{isa}", isa),
        Route("filter_deep", isa, (2, 3), NARROW + DOUBLE, (16, 37), longest=60),
        Route("filter_stretches", isa, (1, 2), channels=(1, 2), longest=6000),
    ]
    if isa != "avx512_vnni":
        routes.append(Route(f"filter_float64_{isa}", isa, dtypes=DOUBLE))
    return routes


_CPU = [
    *(route for isa in ("portable", "avx2", "avx512_vnni") for route in _on_cpu(isa)),
    Route("plain", "plain", dtypes=NARROW + DOUBLE),
]
_GPU = [
    *(
        Route(f"cuda.{name}", f"cuda.{name}", (2,))
        for name in ["rows_first", "columns_first", "tile", "direct"]
    ),
    Route("cuda.direct", "", (2,), longest=40),  # with weights of its own
    Route("cuda.line", "", (1,), NARROW + DOUBLE),
    Route("cuda.planes_first", "cuda.planes_first", (1, 3), longest=100),
    Route("cuda.trilinear", "cuda.trilinear", (3,), longest=60),
    Route("cuda.general", "cuda.general", dtypes=NARROW + DOUBLE),
    Route("cuda.block_per_output", "", (2, 3), DOUBLE, (1, 2), longest=3000),
]


def each(routes):
    """Parametrizes `route`. The emulator takes the GPU's routes, and the CPU's place."""

    def marks(route):
        if route.name.startswith("cuda."):
            return [] if EMULATED else [pytest.mark.gpu]
        lacking = EMULATED or route.force not in [*CPU_SETS, "plain"]
        return [pytest.mark.skipif(lacking, reason="this processor lacks the instructions")]

    return pytest.mark.parametrize(
        "route",
        [pytest.param(r, id=f"{r.name}-{r.force or 'unforced'}", marks=marks(r)) for r in routes],
    )


ROUTES = _CPU + _GPU
