"""PIL image in, PIL image out, beside `Image.resize`: the 8-bit antialiased rows of the CPU."""

import functools
from collections.abc import Callable, Iterator

import PIL
import torch
from PIL import Image
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

from . import workloads
from .measure import OURS, Row, cpu_row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for case in workloads.load("cpu"):
        like_pil = case.dtype == torch.uint8 and (case.interleaved or case.shape[1] == 1)
        if not (like_pil and case.antialias and wanted(case.name)):
            continue
        image = F.to_pil_image(case.image()[0])
        ours = functools.partial(tvr.resize, image, case.size, case.mode)
        resample = Image.Resampling[case.mode.upper()]
        pillow = functools.partial(image.resize, case.size[::-1], resample)
        if ours().tobytes() != pillow().tobytes():
            raise SystemExit(f"{case.name}: our bytes are not Pillow's")
        yield cpu_row(case.name, {OURS: ours, f"Pillow {PIL.__version__}": pillow})
