"""Calls at a usual size and with ten times the pixels, for the two scaling suites."""

import functools
import math
from collections.abc import Callable

import torch

import tvresize_torch as tvr

from ..harness.results import OURS, TEN_TIMES, Row
from ..harness.trial import Call, Calls, Cases, Trial
from .tensors import noise


def _calls(device: str, images: int) -> dict[str, Callable[[int], Call]]:
    """For each name, a function from how many times the usual pixels to a call."""

    def sides(times: int, height: int, width: int) -> tuple[int, int]:
        return round(height * math.sqrt(times)), round(width * math.sqrt(times))

    def frames(times: int, dtype: torch.dtype = torch.uint8) -> torch.Tensor:
        return noise((images, 3, *sides(times, 1080, 1920)), dtype, device)

    def resize(times: int, size: tuple[int, int], mode: str = "bilinear") -> Call:
        return functools.partial(tvr.resize, frames(times), sides(times, *size), mode)

    def preprocess(times: int) -> Call:
        photos = list(noise((16 * images * times, 3, 375, 500), torch.uint8, device))
        return lambda: tvr.preprocess(photos, 256, center_crop=224, mean=0.5, dtype=torch.float16)

    def gradient(times: int) -> Call:
        image = frames(times, torch.float32).requires_grad_()
        result = tvr.resize(image, sides(times, 540, 960))
        return lambda: torch.autograd.grad(result, image, result, retain_graph=True)

    def correlate(times: int) -> Call:
        kernel = noise((5, 5), torch.float32, device)
        return functools.partial(tvr.correlate, frames(times, torch.float32), kernel)

    return {
        "shrink by 3": lambda times: resize(times, (360, 640)),
        "shrink to 224x224": lambda times: functools.partial(tvr.resize, frames(times), (224, 224)),
        "enlarge by 2, bicubic": lambda times: resize(times, (2160, 3840), "bicubic"),
        "enlarge by 2, nearest": lambda times: resize(times, (2160, 3840), "nearest"),
        "preprocess": preprocess,
        "gradient": gradient,
        "correlate": correlate,
    }


def cases(
    device: str, images: int, time: Callable[[Call], float], peak_bytes: Callable[[Call], int]
) -> Cases:
    def timer(calls: Calls) -> Row:
        row = Row({})
        for (contender, call), heading in zip(calls.items(), ["KB", "KB, ten times"], strict=True):
            row.time[contender], row.extra[heading] = time(call), peak_bytes(call) / 1000
        return row

    def trial(make: Callable[[int], Call]) -> Trial:
        return Trial({OURS: make(1), TEN_TIMES: make(10)}, timer)

    return {name: functools.partial(trial, make) for name, make in _calls(device, images).items()}
