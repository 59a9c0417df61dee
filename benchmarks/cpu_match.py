"""Pillow's and torchvision's bytes on one thread, each beside the library that it matches."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from . import cpu_pil, workloads
from .cpu_resize import cpu_threads
from .measure import OURS, Call, Row, cpu_row
from .workloads import Workload


def ours(case: Workload, image: Tensor, match: str) -> Call:
    return lambda: tvr.resize(image, case.size, case.mode, match=match)


def beside_pillow(case: Workload) -> Row:
    image = case.image()
    call, theirs = ours(case, image, "pillow"), cpu_pil.pillow(case, TF.to_pil_image(image[0]))
    if not torch.equal(call()[0], TF.pil_to_tensor(theirs())):
        raise SystemExit(f"{case.name}: our bytes are not Pillow's")
    return cpu_row(f"{case.name}, as Pillow", {OURS: call, cpu_pil.PILLOW: theirs})


def beside_torchvision(case: Workload) -> Row:
    image = case.image()
    calls = {
        OURS: ours(case, image, "torchvision"),
        "torchvision": lambda: TF.resize(image, list(case.size), case.interpolation),
    }
    if not torch.equal(*(call() for call in calls.values())):
        raise SystemExit(f"{case.name}: our bytes are not torchvision's")
    return cpu_row(f"{case.name}, as torchvision", calls)


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    cases = [case for case in workloads.load("cpu") if case.dtype == torch.uint8 and case.antialias]
    with cpu_threads(1):
        for compared in (beside_pillow, beside_torchvision):
            yield from (compared(case) for case in cases if wanted(case.name))
