"""`resize` at both ends of the scale: the cost of a call, and threads on one large image."""

import dataclasses
from collections.abc import Callable, Iterator

from . import workloads
from .cpu_resize import cpu_threads, ours_and_torchvision
from .measure import Row, cpu_row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    cases = {case.name: case for case in workloads.load("cpu")}
    tiny = dataclasses.replace(cases["imagenet-chw"], shape=(1, 3, 8, 8), size=(4, 4))
    for name, case, threads in [
        ("8x8 to 4x4", tiny, 1),
        ("photo-12mp, one thread", cases["photo-12mp"], 1),
        ("photo-12mp, two threads", cases["photo-12mp"], 2),
    ]:
        if wanted(name):
            with cpu_threads(threads):
                row = cpu_row(name, ours_and_torchvision(case, case.image()))
            yield row
