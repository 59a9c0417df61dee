"""The large antialiased uint8 rows of workloads.csv, to each library's own bytes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

import tvresize_torch as tvr

from . import measure, workloads
from .measure import OURS, Row
from .workloads import RADIUS

MATCHES = ["pillow-13", "pillow-12.3", "torchvision"]


def check(name: str, resize: Callable[..., Any], images: Any, match: str) -> None:
    """The first and last images, against the CPU's kernels, which the tests hold to the library."""
    results = resize(images, match=match)
    for index in (0, -1):
        on_cpu = resize(images[index][None].cpu(), match=match)[0]
        if not torch.equal(results[index].cpu(), on_cpu):
            raise SystemExit(f"{name}: the result for {match} is wrong")


def measure_matches(
    name: str, resize: Callable[..., Any], inputs: Sequence[Any], bytes_moved: int
) -> Row:
    calls = {OURS: measure.rotating(resize, inputs)}
    for match in MATCHES:
        check(name, resize, inputs[0], match)
        calls[f"{OURS}, {match}"] = measure.rotating(functools.partial(resize, match=match), inputs)
    row = measure.gpu_row(name, calls, bytes_moved / measure.copy_rate())
    row.wall.clear()
    return row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for case in workloads.load("cuda"):
        matchable = case.dtype == torch.uint8 and case.antialias and case.mode in RADIUS
        if matchable and case.shape[0] > 1 and wanted(case.name):
            resize = functools.partial(tvr.resize, size=case.size, interpolation=case.mode)
            images = measure.cold_inputs(case.image, case.image().nbytes)
            yield measure_matches(case.name, resize, images, case.bytes_moved())
