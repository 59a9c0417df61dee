"""`resize` on the CPU rows of workloads.csv, on one thread, beside the libraries that compete.

Each peer gets the pixels in the form that it prefers, made beforehand, and appears only where it
does the same amount of work.
"""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from . import workloads
from .measure import OURS, Call, Row, cpu_row
from .workloads import Workload


@contextlib.contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def pixels_of(image: Tensor) -> Any:
    """The one image of a batch as an interleaved array."""
    return image[0].permute(1, 2, 0).contiguous().squeeze(-1).numpy()


def pillow(case: Workload, image: Tensor) -> Call | None:
    if case.dtype != torch.uint8 or not (case.antialias or case.mode == "nearest-exact"):
        return None
    source = Image.fromarray(pixels_of(image))
    method = Image.Resampling[case.mode.removesuffix("-exact").upper()]
    return lambda: source.resize(case.size[::-1], method)


def opencv(case: Workload, image: Tensor) -> Call | None:
    shrinks = case.size[0] < case.shape[2] or case.size[1] < case.shape[3]
    if (case.antialias and shrinks) or not importlib.util.find_spec("cv2"):
        return None
    import cv2

    cv2.setNumThreads(1)
    methods = {"bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}
    source, method = pixels_of(image), methods.get(case.mode, cv2.INTER_NEAREST_EXACT)
    return lambda: cv2.resize(source, case.size[::-1], interpolation=method)


def fast_image_resize(case: Workload, image: Tensor) -> Call | None:
    kind = {torch.uint8: "U8", torch.uint16: "U16", torch.float32: "F32"}.get(case.dtype)
    nearest = case.mode == "nearest-exact"
    if not (kind and (case.antialias or nearest) and importlib.util.find_spec("cykooz_resizer")):
        return None
    import cykooz_resizer as fir

    _, channels, height, width = case.shape
    pixel = fir.PixelType[kind if channels == 1 else f"{kind}x{channels}"]
    source = fir.ImageData(width, height, pixel, pixels_of(image).tobytes())
    target = fir.ImageData(case.size[1], case.size[0], pixel)
    shape = fir.FilterType.catmull_rom if case.mode == "bicubic" else fir.FilterType.bilinear
    method = fir.ResizeAlg.nearest() if nearest else fir.ResizeAlg.convolution(shape)
    resizer, options = fir.Resizer(), fir.ResizeOptions(method, use_alpha=False)
    return lambda: resizer.resize(source, target, options)


PEERS = {"Pillow": pillow, "OpenCV": opencv, "fast_image_resize": fast_image_resize}


def ours_and_torchvision(case: Workload, image: Tensor) -> dict[str, Call]:
    """The two calls, once ours is seen to be within a rounding of torchvision's in float64."""
    arguments = (list(case.size), case.interpolation, None, case.antialias)
    exact, result = TF.resize(image.double(), *arguments), tvr.resize(image, *arguments)
    if case.dtype.is_floating_point:
        allowed = torch.finfo(case.dtype).eps + 4e-6
    else:
        top = torch.iinfo(case.dtype).max
        exact, allowed = exact.clamp(0, top), 0.5 + 4e-6 * top
    torch.testing.assert_close(result.double(), exact, rtol=0, atol=allowed)
    return {
        OURS: lambda: tvr.resize(image, *arguments),
        "torchvision": lambda: TF.resize(image, *arguments),
    }


def compared(case: Workload) -> Row:
    image = case.image()
    calls = ours_and_torchvision(case, image)
    calls |= {name: call for name, peer in PEERS.items() if (call := peer(case, image))}
    return cpu_row(case.name, calls)


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    with cpu_threads(1):
        yield from (compared(case) for case in workloads.load("cpu") if wanted(case.name))
