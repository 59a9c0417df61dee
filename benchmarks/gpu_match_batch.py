"""gpu_batch's 256 interleaved images, to each library's own bytes."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

import tvresize_torch as tvr

from .gpu_batch import MEAN, SIZE, STD, make_batch
from .gpu_match import measure_matches
from .measure import Row

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "resize_batch": tvr.resize_batch,
    "preprocess": functools.partial(tvr.preprocess, mean=MEAN, std=STD, dtype=torch.float16),
}


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    batches = [make_batch(interleaved=True) for _ in range(2)]
    for function in FUNCTIONS:
        for mode in ("bilinear", "bicubic"):
            if wanted(name := f"{function}, {mode}"):
                resize = functools.partial(FUNCTIONS[function], size=SIZE, interpolation=mode)
                moved = sum(image.nbytes for image in (*batches[0], *resize(batches[0])))
                yield measure_matches(name, resize, batches, moved)
