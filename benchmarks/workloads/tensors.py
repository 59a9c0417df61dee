"""Random inputs, and the statistics that most suites normalise by."""

import random

import torch
from torch import Tensor

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]

# The sides of 32 photos, from 240 to 720. No two are the same.
MIXED_SIDES = [(240 + 151 * i % 481, 240 + 263 * i % 481) for i in range(32)]


def noise(shape: tuple[int, ...], dtype: torch.dtype, device: str) -> Tensor:
    values = torch.rand(shape, device=device)
    is_integer = not (dtype.is_floating_point or dtype == torch.bool)
    return (values * torch.iinfo(dtype).max if is_integer else values).to(dtype)


def image(shape: tuple[int, ...], dtype: torch.dtype, device: str, layout: str = "chw") -> Tensor:
    """`shape` is [..., c, h, w], and `layout` the order in memory of those three dimensions."""
    order = ["chw".index(dim) - 3 for dim in layout]
    stored = noise((*shape[:-3], *(shape[dim] for dim in order)), dtype, device)
    return stored.movedim([-3, -2, -1], order)


def photos(
    count: int, device: str, sides: tuple[int, int] = (240, 720), layout: str = "hwc"
) -> list[Tensor]:
    """RGB bytes, always of the same sizes. Decoders leave them interleaved, as "hwc" does."""
    side = random.Random(0).randint
    shapes = [(3, side(*sides), side(*sides)) for _ in range(count)]
    return [image(shape, torch.uint8, device, layout) for shape in shapes]


def frames(count: int, device: str) -> Tensor:
    return image((count, 3, 1080, 1920), torch.uint8, device, "hwc")
