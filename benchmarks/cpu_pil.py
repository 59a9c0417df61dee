"""PIL image in, PIL image out, beside `Image.resize`: the 8-bit antialiased rows of the CPU."""

import functools
from collections.abc import Callable, Iterator

import PIL
import torch
from PIL import Image
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

from . import workloads
from .measure import OURS, Call, Row, cpu_row
from .workloads import Workload

PILLOW = f"Pillow {PIL.__version__}"


def pillow(case: Workload, image: Image.Image) -> Call:
    return functools.partial(image.resize, case.size[::-1], Image.Resampling[case.mode.upper()])


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for case in workloads.load("cpu"):
        like_pil = case.dtype == torch.uint8 and (case.interleaved or case.shape[1] == 1)
        if not (like_pil and case.antialias and wanted(case.name)):
            continue
        image = F.to_pil_image(case.image()[0])
        ours = functools.partial(tvr.resize, image, case.size, case.mode)
        theirs = pillow(case, image)
        if ours().tobytes() != theirs().tobytes():
            raise SystemExit(f"{case.name}: our bytes are not Pillow's")
        yield cpu_row(case.name, {OURS: ours, PILLOW: theirs})
