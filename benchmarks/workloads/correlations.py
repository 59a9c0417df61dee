"""The correlation workloads, torch's way to compute them, and a check of any result."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..harness.trial import require

SHAPES = {1: (1_500_000,), 2: (3072, 3072), 3: (256, 256, 256)}


class Case(NamedTuple):
    rank: int
    side: int  # of the kernel

    @property
    def name(self) -> str:
        return f"{self.rank}-D, k={self.side}"

    @property
    def outputs(self) -> int:
        return math.prod(size - self.side + 1 for size in SHAPES[self.rank])

    def input(self, device: str) -> Tensor:
        return torch.randn(SHAPES[self.rank], device=device)

    def kernel(self, device: str) -> Tensor:
        return torch.randn([self.side] * self.rank, device=device)


def cases(sides: dict[int, list[int]]) -> list[Case]:
    return [Case(rank, side) for rank in sides for side in sides[rank]]


CASES = cases({1: [3, 31, 255, 2047], 2: [3, 7, 15, 31], 3: [3, 5]})
SWEEP = cases(
    {1: [3, 10, 31, 100, 255, 700, 2047], 2: [2, 3, 5, 7, 10, 15, 22, 31], 3: [2, 3, 4, 5]}
)


def convolve(input: Tensor, kernel: Tensor) -> Tensor:
    function = (F.conv1d, F.conv2d, F.conv3d)[kernel.ndim - 1]
    return function(input[None, None], kernel[None, None])[0, 0]


def check(result: Tensor, input: Tensor, kernel: Tensor, tolerance: float = 2e-6) -> None:
    """Compares both far corners and a thousand random outputs with their sums in float64."""
    places = tuple(
        torch.cat([torch.tensor([0, size - 1]), torch.randint(size, (1000,))]).to(input.device)
        for size in result.shape
    )
    windows = input
    for dim, side in enumerate(kernel.shape):
        windows = windows.unfold(dim, side, 1)
    products = (windows[places].double() * kernel).flatten(1)
    exact = products.sum(1)
    bound = tolerance * products.abs().sum(1) + 2**-24 * exact.abs()
    require(((result[places] - exact).abs() <= bound).all(), "a correlation is wrong")
