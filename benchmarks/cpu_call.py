"""What a call costs when there is next to nothing to resize: 8x8 to 4x4, beside torchvision."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

from .measure import OURS, Row, cpu_row
from .workloads import noise


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    torch.set_num_threads(1)
    image, size = noise((3, 8, 8), torch.uint8, "cpu"), [4, 4]
    resize = (tvr.resize, F.resize)
    classes = (tvr.Resize(size), v2.Resize(size))
    cases: dict[str, tuple[Any, ...]] = {
        "resize, uint8": (*resize, image, size),
        "resize, float32": (*resize, image.float(), size),
        "resize, PIL image": (*resize, F.to_pil_image(image), size),
        "resized_crop, uint8": (tvr.resized_crop, F.resized_crop, image, 1, 1, 6, 6, size),
        "Resize, uint8": (*classes, image),
        "Resize, tv_tensors.Image": (*classes, tv_tensors.Image(image)),
        "Resize, PIL image": (*classes, F.to_pil_image(image)),
    }
    for name, (ours, theirs, *arguments) in cases.items():
        if not wanted(name):
            continue
        calls = [functools.partial(function, *arguments) for function in (ours, theirs)]
        if operator.sub(*(F.to_image(call()).float() for call in calls)).abs().max() > 1:
            raise SystemExit(f"{name}: our result is not torchvision's")
        yield cpu_row(name, {OURS: calls[0], "torchvision": calls[1]}, seconds=0.5)
