"""Other libraries' resize calls, as a program that knows nothing of us makes them."""

from typing import Any

import torch
import torch.nn.functional as F
from PIL.Image import Resampling
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as TF

from ..harness.trial import Call


def forward(input: Tensor, size: Any, mode: str) -> Call:
    return lambda: F.interpolate(input, size, mode=mode)


def both_ways(input: Tensor, size: Any, mode: str) -> Call:
    call = forward(input.requires_grad_(), size, mode)
    upstream = torch.rand_like(call())
    return lambda: torch.autograd.grad(call(), input, upstream)


# By the end of a row's name.
DIRECTIONS = {"": forward, ", with gradient": both_ways}


def v2(input: Tensor, size: Any, mode: str = "bilinear") -> Call:
    interpolation = InterpolationMode(mode)
    return lambda: TF.resize(input, size, interpolation, antialias=True)


def pillow(pixels: Tensor, size: tuple[int, int], mode: str = "bilinear") -> Call:
    picture, resample = TF.to_pil_image(pixels), Resampling[mode.removesuffix("-exact").upper()]
    return lambda: picture.resize(size[::-1], resample)
