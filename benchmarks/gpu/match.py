"""uint8 images, without a `match` and to each library's own bytes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS, Row
from ..harness.trial import Tables, Trial, each
from ..workloads import images
from ..workloads.gpu_checks import check_bytes
from ..workloads.tensors import MEAN, STD, frames, image, photos

MATCHES = ["pillow-13", "pillow-12.3", "torchvision"]
MODES = ["bilinear", "bicubic"]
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


def to_a_square(
    function: Callable[..., Any], make: Callable[[], Any], side: int, mode: str
) -> Trial:
    batches = [make() for _ in range(2)]
    resize = partial(function, size=[side, side], interpolation=mode)
    moved = sum(each.nbytes for each in (*batches[0], *resize(batches[0])))
    return with_each_match(resize, batches, moved)


def rows_read(old: int, new: int) -> int:
    """Those to which a bilinear resize without antialias gives a weight."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    return len(np.unique(np.clip([np.floor(centres), np.ceil(centres)], 0, old - 1)))


def as_opencv(function: Callable[..., Any], make: Callable[[], torch.Tensor], rows: int) -> Trial:
    """`function` resizes the images to that many rows."""
    resize, inputs = partial(function, antialias=False), gpu.cold_inputs(make)
    check_bytes(resize, inputs[0], "opencv")
    height = inputs[0].shape[-2]
    moved = inputs[0].nbytes // height * rows_read(height, rows) + resize(inputs[0]).nbytes
    functions = {OURS: resize, f"{OURS}, opencv": partial(resize, match="opencv")}
    return gpu.trial(functions, inputs, moved, lambda calls: Row(gpu.times(calls).time))


def resize_as_opencv(shape: tuple[int, ...], layout: str, size: tuple[int, int]) -> Trial:
    make = partial(image, shape, torch.uint8, "cuda", layout)
    return as_opencv(partial(tvr.resize, size=size), make, size[0])


def yolos_input(images: torch.Tensor, **sampling: Any) -> torch.Tensor:
    options: dict[str, Any] = {"fill": 114, "channels": (2, 1, 0), "dtype": torch.float16}
    return tvr.letterbox(images, 640, **options, **sampling)[0]


def stack(count: int, height: int, width: int) -> Callable[[], torch.Tensor]:
    return partial(image, (count, 3, height, width), torch.uint8, "cuda", "hwc")


model_input = partial(to_a_square, FUNCTIONS["preprocess"])
# The count, height and width of 12, 24 and 48 megapixel photos, and the side of the result.
STEEP = [(8, 3024, 4032, 224), (8, 3024, 4032, 64), (4, 4000, 6000, 224), (4, 4000, 6000, 128)]
STEEP += [(2, 6048, 8064, 256), (2, 6048, 8064, 224), (2, 6048, 8064, 64)]

FOR_OPENCV = {
    "32 of 1080p to 720x1280": ((32, 3, 1080, 1920), "hwc", (720, 1280)),
    "32 of 1080p to 720x1280, planar": ((32, 3, 1080, 1920), "chw", (720, 1280)),
    "32 of 1080p to 540x960": ((32, 3, 1080, 1920), "hwc", (540, 960)),
    "32 of 720p to 1080x1920": ((32, 3, 720, 1280), "hwc", (1080, 1920)),
    "256 of 480x640 to 224x224": ((256, 3, 480, 640), "hwc", (224, 224)),
}

TABLES: Tables = {
    "images": each(of_one_size, CASES),
    "photos": {
        f"{name}, {mode}": partial(to_a_square, function, partial(photos, 256, "cuda"), 224, mode)
        for name, function in FUNCTIONS.items()
        for mode in MODES
    },
    "others": {
        **{
            f"a stack of 256 of 481x479, {mode}": partial(
                model_input, stack(256, 481, 479), 224, mode
            )
            for mode in MODES
        },
        "8 photos, bicubic": partial(model_input, partial(photos, 8, "cuda"), 224, "bicubic"),
    },
    "steep": {
        f"{count} of {height}x{width} to {side}x{side}": partial(
            model_input, stack(count, height, width), side, "bicubic"
        )
        for count, height, width, side in STEEP
    },
    "opencv": {
        **{name: partial(resize_as_opencv, *case) for name, case in FOR_OPENCV.items()},
        "letterbox of 32 of 1080p to 640, float16": partial(
            as_opencv, yolos_input, partial(frames, 32, "cuda"), 360
        ),
    },
}
