"""Pillow's, torchvision's and OpenCV's bytes, each beside the library that it matches."""

from collections.abc import Callable
from functools import partial

import cv2
import PIL
import torch
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness import probe
from ..harness.results import OURS, Row
from ..harness.trial import Calls, Cases, Tables, Trial, best_times, each, require
from ..workloads import images, tensors, unedited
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


def as_opencv(channels: int, old: tuple[int, int], new: tuple[int, int]) -> Trial:
    cv2.setNumThreads(1)
    image = tensors.image((channels, *old), torch.uint8, "cpu", "hwc")
    ours = partial(tvr.resize, image, new, antialias=False, match="opencv")
    theirs = partial(cv2.resize, image.permute(1, 2, 0).numpy(), new[::-1])
    require(torch.equal(ours().permute(1, 2, 0), torch.from_numpy(theirs()).view(*new, channels)))
    return Trial({OURS: ours, f"OpenCV {cv2.__version__}": theirs})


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
FRAME = (1080, 1920)
FOR_OPENCV = [(FRAME, (720, 1280)), (FRAME, (540, 960)), (FRAME, (360, 640)), (FRAME, (224, 224))]
FOR_OPENCV += [((375, 500), (224, 224)), ((375, 500), (480, 640)), ((540, 960), FRAME)]
TABLES: Tables = {
    "tensors": TENSORS,
    "avx2": {name: partial(with_avx2, make) for name, make in TENSORS.items()},
    "pil": each(pil_image, [case for case in CASES if case.interleaved or case.shape[1] == 1]),
    "opencv": {
        f"{old[0]}x{old[1]}x{channels} to {new[0]}x{new[1]}": partial(as_opencv, channels, old, new)
        for old, new in FOR_OPENCV
        for channels in (1, 3, 4)
    },
}
