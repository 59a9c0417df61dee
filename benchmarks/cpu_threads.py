"""`resize` of one large image on two threads, beside the same call on one."""

import functools
from collections.abc import Callable, Iterator

import torch

from . import workloads
from .cpu_resize import cpu_threads, ours_and_torchvision
from .measure import OURS, Call, Row, cpu_row

CASES = ("photo-12mp", "clip-1080p-hwc", "xray-u16")


def on_threads(count: int, call: Call) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)
    call()


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    with cpu_threads(2):
        for case in workloads.load("cpu"):
            if case.name in CASES and wanted(case.name):
                call = ours_and_torchvision(case, case.image())[OURS]
                two, one = (functools.partial(on_threads, count, call) for count in (2, 1))
                yield cpu_row(case.name, {OURS: two, "one thread": one}, seconds=3)
