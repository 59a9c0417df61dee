"""Pillow's and torchvision's bytes, each beside the library that it matches."""

from collections.abc import Callable
from functools import partial

import PIL
import torch
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness import probe
from ..harness.results import OURS, Row
from ..harness.trial import Calls, Cases, Tables, Trial, best_times, each, require
from ..workloads import images, unedited
from ..workloads.images import Workload

PILLOW = f"Pillow {PIL.__version__}"
CASES = [case for case in images.load("cpu") if case.is_filtered_as_in_pillow]


def as_pillow(case: Workload) -> Trial:
    image = case.image()
    ours = partial(tvr.resize, image, case.size, case.mode, match="pillow")
    theirs = unedited.pillow(image[0], case.size, case.mode)
    require(torch.equal(ours()[0], TF.pil_to_tensor(theirs())))
    return Trial({OURS: ours, PILLOW: theirs})


def as_torchvision(case: Workload) -> Trial:
    image = case.image()
    ours = partial(tvr.resize, image, case.size, case.mode, match="torchvision")
    theirs = unedited.v2(image, list(case.size), case.mode)
    require(torch.equal(ours(), theirs()))
    return Trial({OURS: ours, "torchvision": theirs})


def with_avx2(make: Callable[[], Trial]) -> Trial:
    """On a processor that may have better kernels."""

    def timer(calls: Calls) -> Row:
        with probe.watching("avx2"):
            return best_times(calls)

    with probe.watching("avx2"):
        calls = make().calls
    require("fixed_avx2" in probe.kernels_of(calls[OURS], "avx2"), "this processor has no AVX2")
    return Trial(calls, timer)


def pil_image(case: Workload) -> Trial:
    pixels = case.image()[0]
    ours = partial(tvr.resize, TF.to_pil_image(pixels), case.size, case.mode)
    theirs = unedited.pillow(pixels, case.size, case.mode)
    require(ours().tobytes() == theirs().tobytes())
    return Trial({OURS: ours, PILLOW: theirs})


TENSORS: Cases = {
    f"{case.name}, as {library}": partial(make, case)
    for library, make in [("Pillow", as_pillow), ("torchvision", as_torchvision)]
    for case in CASES
}
TABLES: Tables = {
    "tensors": TENSORS,
    "avx2": {name: partial(with_avx2, make) for name, make in TENSORS.items()},
    "pil": each(pil_image, [case for case in CASES if case.interleaved or case.shape[1] == 1]),
}
