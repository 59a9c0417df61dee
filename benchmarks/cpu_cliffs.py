"""Work far from the usual shapes and dtypes, on one thread, beside torchvision and torch."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor, float32, float64, int16, uint8
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from .cpu_preprocess import MEAN, STD
from .cpu_resize import cpu_threads, ours_and_torchvision
from .measure import OURS, Call, Row, cpu_row
from .ranks import Case
from .workloads import Workload, noise


def reduction(sides: tuple[int, int], size: tuple[int, int]) -> dict[str, Call]:
    case = Workload("", "cpu", uint8, True, (1, 3, *sides), size, "bicubic", True)
    return ours_and_torchvision(case, case.image())


def crop(dtype: torch.dtype, normalised: bool = False) -> dict[str, Call]:
    image = noise((1, 3, 480, 640), dtype, "cpu")
    mean, std = (MEAN, STD) if normalised else (None, None)

    def ours() -> Tensor:
        return tvr.preprocess(image, (480, 640), center_crop=400, mean=mean, std=std, dtype=float32)

    def theirs() -> Tensor:
        result: Tensor = TF.to_dtype(TF.center_crop(image, [400]), float32, scale=True)
        return TF.normalize(result, MEAN, STD) if normalised else result.contiguous()

    torch.testing.assert_close(ours(), theirs(), rtol=0, atol=0)
    return {OURS: ours, "torchvision": theirs}


def mask() -> dict[str, Call]:
    image = noise((1, 1024, 1024), float32, "cpu") < 1e-4
    arguments = (image, [32, 32], InterpolationMode.BICUBIC)
    torch.testing.assert_close(tvr.resize(*arguments), TF.resize(*arguments))
    return {OURS: partial(tvr.resize, *arguments), "torchvision": partial(TF.resize, *arguments)}


def gradient(mode: str) -> dict[str, Call]:
    case = Case(float32, (1, 64, 256, 256), (32, 32), mode, backward=True)
    upstream = case.operand("cpu")
    return {name: partial(call, upstream) for name, call in case.functions(upstream).items()}


CASES: dict[str, Callable[[], dict[str, Call]]] = {
    "interleaved uint8 3000x4000 to 8x8, bicubic": partial(reduction, (3000, 4000), (8, 8)),
    "interleaved uint8 1080x1920 to 1080x64, bicubic": partial(reduction, (1080, 1920), (1080, 64)),
    "bool 1024x1024 to 32x32, bicubic": mask,
    "float32 3x480x640, cropped to 400x400": partial(crop, float32),
    "the same, normalised": partial(crop, float32, normalised=True),
    "the same from int16, scaled": partial(crop, int16),
    "the same from float64": partial(crop, float64),
    "float32 64x256x256 to 32x32, nearest, backward": partial(gradient, "nearest"),
    "the same, bilinear": partial(gradient, "bilinear"),
}


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    with cpu_threads(1):
        yield from (cpu_row(name, CASES[name]()) for name in filter(wanted, CASES))
