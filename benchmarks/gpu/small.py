"""Calls that are bound by their launches, on the GPU and on the host."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import float16, float32
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS
from ..harness.trial import Tables, Trial, each
from ..workloads.ranks import Case
from ..workloads.tensors import photos

# Work that may not repay a table of weights: few, short or sparsely read lines, small volumes, and
# few small planes.
WITHOUT_TABLES = [
    Case(float32, (1, 2, 480_000), (160_000,), "linear"),
    Case(float32, (1, 1, 16_000), (48_000,), "linear"),
    Case(float16, (64, 256, 24), (48,), "linear"),
    Case(float32, (8, 64, 16_000), (500,), "linear"),
    Case(float16, (1, 8, 8, 8, 8), (16, 16, 16), "trilinear"),
    Case(float32, (1, 4, 24, 24, 24), (48, 48, 48), "trilinear"),
    Case(float32, (2, 16, 96, 96, 96), (24, 24, 24), "trilinear"),
    Case(float32, (1, 3, 64, 64), (32, 32), "bilinear"),
    Case(float32, (1, 3, 224, 224), (256, 256), "bicubic"),
]


def few_photos(mode: str) -> Trial:
    images, arguments = photos(8, "cuda"), ([224, 224], InterpolationMode(mode))

    def loop() -> list[torch.Tensor]:
        return [TF.resize(image, *arguments) for image in images]

    ours = partial(tvr.resize_batch, images, *arguments)
    torch.testing.assert_close(ours(), loop(), rtol=0, atol=1)
    return Trial({OURS: ours, "torch": loop}, gpu.times_with_peers_wall)


def features(mode: str, requires_grad: bool = False) -> Trial:
    input = torch.rand(1, 256, 20, 20, device="cuda").half().requires_grad_(requires_grad)
    ours, theirs = (
        partial(function, input, scale_factor=2, mode=mode)
        for function in (tvr.interpolate, F.interpolate)
    )
    torch.testing.assert_close(ours(), theirs())
    return Trial({OURS: ours, "torch": theirs}, gpu.times_with_peers_wall)


def beside_torch(case: Case) -> Trial:
    return Trial(case.calls("cuda"), gpu.times_with_peers_wall)


def gradient(mode: str) -> Trial:
    return beside_torch(Case(float16, (1, 256, 20, 20), (40, 40), mode, backward=True))


TABLES: Tables = {
    "images": {
        "8 photos, bilinear": partial(few_photos, "bilinear"),
        "8 photos, bicubic": partial(few_photos, "bicubic"),
        "features, nearest": partial(features, "nearest"),
        "features, nearest, recorded": partial(features, "nearest", True),
        "features, nearest, backward": partial(gradient, "nearest"),
        "features, bilinear": partial(features, "bilinear"),
        "features, bilinear, recorded": partial(features, "bilinear", True),
        "features, bilinear, backward": partial(gradient, "bilinear"),
    },
    "ranks": each(beside_torch, WITHOUT_TABLES),
}
