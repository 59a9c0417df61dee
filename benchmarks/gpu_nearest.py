"""`resize_nearest` on float32 [N, 8, 56, 56, 8] to 112x112, with each rounding."""

import functools
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

import tvresize_torch as tvr

from . import measure
from .measure import OURS, Row

SIZE = (112, 112)
ROUNDINGS = ["floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil"]


def on_the_same_bytes(blocked: Tensor) -> Tensor:
    """To torch, each block of channels is a channels-last image."""
    return F.interpolate(blocked.flatten(0, 1).permute(0, 3, 1, 2), SIZE)


def measure_case(name: str, rounding: str, images: list[Tensor]) -> Row:
    ours = functools.partial(tvr.resize_nearest, size=SIZE, rounding=rounding, layout="NCHW8c")
    # Positions are whole or end in .5, so a rounding is what it does with ties.
    x = torch.arange(112, device="cuda")
    up = x // 2 % 2 if rounding == "round" else int(rounding.endswith("ceil"))
    index = (x // 2 + x % 2 * up).clamp(max=55)
    result = ours(images[0])
    if not torch.equal(result, images[0][:, :, index][:, :, :, index]):
        raise SystemExit(f"{name}: the result is wrong")
    calls = {OURS: measure.rotating(ours, images)}
    if rounding == "floor":
        calls["F.interpolate"] = measure.rotating(on_the_same_bytes, images)
    return measure.gpu_row(name, calls, (images[0].nbytes + result.nbytes) / measure.copy_rate())


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for batch in (1, 256):
        make = functools.partial(torch.randn, batch, 8, 56, 56, 8, device="cuda")
        images = measure.cold_inputs(make, make().nbytes)
        for rounding in ROUNDINGS:
            if wanted(name := f"batch {batch}, {rounding}"):
                yield measure_case(name, rounding, images)
