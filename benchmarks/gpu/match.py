"""Antialiased uint8 images, without a `match` and to each library's own bytes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS, Row
from ..harness.trial import Tables, Trial, each
from ..workloads import images
from ..workloads.gpu_checks import check_bytes
from ..workloads.tensors import MEAN, STD, photos

MATCHES = ["pillow-13", "pillow-12.3", "torchvision"]
CASES = [c for c in images.load("cuda") if c.is_filtered_as_in_pillow and c.shape[0] > 1]
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "resize_batch": tvr.resize_batch,
    "preprocess": partial(tvr.preprocess, mean=MEAN, std=STD, dtype=torch.float16),
}


def with_each_match(resize: Callable[..., Any], inputs: Sequence[Any], bytes_moved: int) -> Trial:
    functions = {OURS: resize}
    for match in MATCHES:
        check_bytes(resize, inputs[0], match)
        functions[f"{OURS}, {match}"] = partial(resize, match=match)
    return gpu.trial(functions, inputs, bytes_moved, lambda calls: Row(gpu.times(calls).time))


def of_one_size(case: images.Workload) -> Trial:
    resize = partial(tvr.resize, size=case.size, interpolation=case.mode)
    return with_each_match(resize, gpu.cold_inputs(case.image), case.bytes_moved())


def of_many_sizes(function: Callable[..., Any], mode: str) -> Trial:
    batches = [photos(256, "cuda") for _ in range(2)]
    resize = partial(function, size=[224, 224], interpolation=mode)
    moved = sum(image.nbytes for image in (*batches[0], *resize(batches[0])))
    return with_each_match(resize, batches, moved)


TABLES: Tables = {
    "images": each(of_one_size, CASES),
    "photos": {
        f"{name}, {mode}": partial(of_many_sizes, function, mode)
        for name, function in FUNCTIONS.items()
        for mode in ("bilinear", "bicubic")
    },
}
