"""`resize` beside the libraries that compete, on two threads, and on the work that suits it least.

Each peer gets the pixels in the form that it prefers, made beforehand, and appears only where it
does the same amount of work.
"""

import importlib.util
from functools import partial
from typing import Any

import torch
from torch import Tensor, float32, float64, int16, uint8
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness.results import ONE_THREAD, OURS
from ..harness.trial import Call, Tables, Trial, best_times, each
from ..workloads import images, ranks, unedited
from ..workloads.images import Workload
from ..workloads.tensors import MEAN, STD, noise


def pixels_of(image: Tensor) -> Any:
    """The one image of a batch as an interleaved array."""
    return image[0].permute(1, 2, 0).contiguous().squeeze(-1).numpy()


def pillow(case: Workload, image: Tensor) -> Call | None:
    if case.dtype != torch.uint8 or not (case.antialias or case.mode == "nearest-exact"):
        return None
    return unedited.pillow(image[0], case.size, case.mode)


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


def beside_peers(case: Workload) -> Trial:
    image = case.image()
    peers = {name: call for name, peer in PEERS.items() if (call := peer(case, image))}
    return Trial(ours_and_torchvision(case, image) | peers)


def on_two_threads(case: Workload) -> Trial:
    resize = ours_and_torchvision(case, case.image())[OURS]

    def on_threads(count: int) -> None:
        if torch.get_num_threads() != count:
            torch.set_num_threads(count)
        resize()

    calls = {OURS: partial(on_threads, 2), ONE_THREAD: partial(on_threads, 1)}
    return Trial(calls, partial(best_times, seconds=3))


# ---- Cliffs: work far from the usual shapes and dtypes. ----


def reduction(sides: tuple[int, int], size: tuple[int, int]) -> Trial:
    case = Workload("", "cpu", uint8, True, (1, 3, *sides), size, "bicubic", True)
    return Trial(ours_and_torchvision(case, case.image()))


def crop(dtype: torch.dtype, normalised: bool = False) -> Trial:
    image = noise((1, 3, 480, 640), dtype, "cpu")
    mean, std = (MEAN, STD) if normalised else (None, None)

    def ours() -> Tensor:
        return tvr.preprocess(image, (480, 640), center_crop=400, mean=mean, std=std, dtype=float32)

    def theirs() -> Tensor:
        result: Tensor = TF.to_dtype(TF.center_crop(image, [400]), float32, scale=True)
        return TF.normalize(result, MEAN, STD) if normalised else result.contiguous()

    torch.testing.assert_close(ours(), theirs(), rtol=0, atol=0)
    return Trial({OURS: ours, "torchvision": theirs})


def mask() -> Trial:
    image = noise((1, 1024, 1024), float32, "cpu") < 1e-4
    arguments = (image, [32, 32], InterpolationMode.BICUBIC)
    torch.testing.assert_close(tvr.resize(*arguments), TF.resize(*arguments))
    return Trial(
        {OURS: partial(tvr.resize, *arguments), "torchvision": partial(TF.resize, *arguments)}
    )


def gradient(mode: str) -> Trial:
    return Trial(ranks.Case(float32, (1, 64, 256, 256), (32, 32), mode, backward=True).calls("cpu"))


TABLES: Tables = {
    "images": each(beside_peers, images.load("cpu")),
    "threads": each(
        on_two_threads, images.load("cpu", ["clip-1080p-hwc", "photo-12mp", "xray-u16"])
    ),
    "cliffs": {
        "interleaved uint8 3000x4000 to 8x8, bicubic": partial(reduction, (3000, 4000), (8, 8)),
        "interleaved uint8 1080x1920 to 1080x64, bicubic": partial(
            reduction, (1080, 1920), (1080, 64)
        ),
        "bool 1024x1024 to 32x32, bicubic": mask,
        "float32 3x480x640, cropped to 400x400": partial(crop, float32),
        "the same, normalised": partial(crop, float32, normalised=True),
        "the same from int16, scaled": partial(crop, int16),
        "the same from float64": partial(crop, float64),
        "float32 64x256x256 to 32x32, nearest, backward": partial(gradient, "nearest"),
        "the same, bilinear": partial(gradient, "bilinear"),
    },
}
