"""Small bilinear calls and their gradients, as inside a model: float16, to twice the sides."""

import itertools
from collections.abc import Callable, Iterator

import torch

from . import switched
from .measure import Row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for images, side in itertools.product([1, 2, 4], [20, 32]):
        if wanted(name := f"{images}x256x{side}x{side}"):
            features = switched.image((images, 256, side, side), torch.float16, "cuda")
            call = switched.both_ways(features, 2 * side, "bilinear")
            yield switched.row(name, call, 0.5, torch.cuda.synchronize)
