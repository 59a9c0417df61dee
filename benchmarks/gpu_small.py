"""Calls that are bound by their launches, on the GPU and on the host."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as tv

import tvresize_torch as tvr

from . import measure
from .measure import OURS, Call, Row
from .model_inputs import photos
from .ranks import Case


def few_photos(mode: str) -> dict[str, Call]:
    images, arguments = photos(8, 240, 720, "cuda"), ([224, 224], InterpolationMode(mode))

    def loop() -> list[torch.Tensor]:
        return [tv.resize(image, *arguments) for image in images]

    ours = partial(tvr.resize_batch, images, *arguments)
    torch.testing.assert_close(ours(), loop(), rtol=0, atol=1)
    return {OURS: ours, "torch": loop}


def features(mode: str, requires_grad: bool = False) -> dict[str, Call]:
    input = torch.rand(1, 256, 20, 20, device="cuda").half().requires_grad_(requires_grad)
    ours, theirs = (
        partial(function, input, scale_factor=2, mode=mode)
        for function in (tvr.interpolate, F.interpolate)
    )
    torch.testing.assert_close(ours(), theirs())
    return {OURS: ours, "torch": theirs}


def gradient(mode: str) -> dict[str, Call]:
    case = Case(torch.float16, (1, 256, 20, 20), (40, 40), mode, backward=True)
    upstream = case.operand("cuda")
    return {name: partial(call, upstream) for name, call in case.functions(upstream).items()}


CASES: dict[str, Callable[[], dict[str, Call]]] = {
    "8 photos, bilinear": partial(few_photos, "bilinear"),
    "8 photos, bicubic": partial(few_photos, "bicubic"),
    "features, nearest": partial(features, "nearest"),
    "features, nearest, recorded": partial(features, "nearest", True),
    "features, nearest, backward": partial(gradient, "nearest"),
    "features, bilinear": partial(features, "bilinear"),
    "features, bilinear, recorded": partial(features, "bilinear", True),
    "features, bilinear, backward": partial(gradient, "bilinear"),
}


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for name in filter(wanted, CASES):
        row = measure.gpu_row(name, CASES[name](), None)
        row.extra = {f"{peer}, wall": us for peer, us in row.wall.items() if peer != OURS and us}
        yield row
