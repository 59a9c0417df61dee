"""Pillow's and torchvision's bytes on one thread, each beside the library that it matches."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as TF

from tvresize_torch import capi
from tvresize_torch._functions.pillow import installed_rule

from . import cpu_pil, workloads
from .cpu_resize import cpu_threads
from .measure import OURS, Call, Row, cpu_row
from .workloads import Workload


def ours(case: Workload, image: Tensor, match: str) -> Call:
    resizer = capi.Resizer()
    rule = installed_rule() if match == "pillow" else capi.Match.TORCHVISION
    assert rule is not None
    mode = capi.Interpolation.CUBIC if case.mode == "bicubic" else capi.Interpolation.LINEAR
    shape = (*case.shape[:2], *case.size)
    memory = torch.channels_last if case.interleaved else torch.contiguous_format

    def view(x: Tensor) -> capi.Tensor:
        return capi.Tensor(x.data_ptr(), capi.Dtype.UINT8, capi.Layout.NCHW, x.shape, x.stride())

    def call() -> Tensor:
        out = torch.empty(shape, dtype=torch.uint8, memory_format=memory)
        resizer.resize(view(image), view(out), mode, True, match=rule)
        return out

    return call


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
    for row in cpu_pil.run(wanted):
        times = {OURS: row.time[OURS], "Pillow, for PIL images": row.time[cpu_pil.PILLOW]}
        yield Row(f"{row.name}, PIL image", times)
