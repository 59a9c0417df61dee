"""Which images can be deferred, and the pixels that a deferred image will read."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision import tv_tensors

from .._inputs import postponed
from .._inputs.files import File
from .._inputs.lists import copy_of

CPU = torch.device("cpu")
# With fewer values than this, the library converts an image sooner than we have deferred it.
TINY = 8192
# Formats whose header gives the size and mode that the image still has once it is loaded.
_STEADY_FORMATS = ("AVIF", "BMP", "JPEG", "JPEG2000", "MPO", "PNG", "PPM", "WEBP")
_LONGEST = 1 << 24  # Pillow works out its weights from float32 sizes
_ORIENTATION = 274  # TIFF's tag


class Source:
    """A PIL image, a `[..., C, H, W]` tensor or array of bytes, or the plan of an earlier pass.
    With a `finished` table, it is a tensor of floats."""

    __slots__ = (
        "channels",
        "decoded",
        "gpu",
        "leading",
        "pixels",
        "postpones",
        "shape",
        "stays_on_gpu",
        "whole",
    )

    def __init__(self, pixels: Any) -> None:
        self.pixels, self.gpu = pixels, None
        if isinstance(pixels, Image.Image):
            width, height = pixels.size
            self.shape: tuple[int, ...] = 3 if pixels.mode == "RGB" else 1, height, width
        else:
            *_, height, width = self.shape = tuple(pixels.shape)
            self.gpu = pixels.device if getattr(pixels, "is_cuda", False) else None
        self.leading, self.channels = self.shape[:-3], self.shape[-3]
        self.whole = 0, 0, height, width
        # Whether no step may be replayed, because the library's give other values on a GPU.
        self.stays_on_gpu = False
        self.postpones: Callable[[], bool] = bool  # whether a GPU may decode its file
        self.decoded: Tensor | None = None  # once all of its file or plan has been computed

    @property
    def file(self) -> File | None:
        """If nobody has decoded it yet."""
        return postponed.file_behind(self.pixels)

    def keep(self) -> None:
        """Takes a copy, which later changes to the image do not reach."""
        pixels = self.pixels
        if isinstance(pixels, Tensor) and all(pixels.stride()):  # a replayed step sees the gaps
            copy = pixels.new_empty_strided(pixels.shape, pixels.stride())
            self.pixels = copy.copy_(pixels).as_subclass(type(pixels))
        else:
            self.pixels = copy_of(pixels, "the image")


def load(image: Image.Image, postpones: Callable[[], bool]) -> None:
    """Raises if its file is damaged. If it `postpones`, a GPU may yet decode a sound one."""
    if not postponed.postpone(image, postpones):
        image.load()


def count_values(image: Any) -> float:
    """Infinite for all but an image in the host's memory."""
    if isinstance(image, Image.Image):
        return 3 * math.prod(image.size)
    if type(image) is Tensor and image.is_cpu:
        return image.numel()  # a nested one has no shape
    return image.size if type(image) is np.ndarray else math.inf


def objection(image: Any, takes_gpu: bool = False, takes_arrays: bool = False) -> str | None:
    """Why it cannot be a source. It reads no pixel, and loads no file."""
    if isinstance(image, Image.Image):
        return _objection_to_pil(image)
    if takes_arrays and type(image) is np.ndarray:
        is_image = image.dtype == np.uint8 and image.ndim > 2 and image.size > 0
        return None if is_image else "its input is not bytes"
    if not isinstance(image, Tensor):
        return "its input is not one PIL image or tensor"
    if type(image) not in (Tensor, tv_tensors.Image, tv_tensors.Mask):
        return f"its input is a {type(image).__name__}"
    if image.dtype != torch.uint8:
        return "its input is not bytes"
    if image.is_nested or image.layout != torch.strided or image.ndim < 3 or 0 in image.shape:
        return "its input is not an image with channels, rows and columns"
    if image.is_cpu or (takes_gpu and image.is_cuda):
        return None
    return f"its input is on the {image.device.type} device, where the library has other arithmetic"


def _objection_to_pil(image: Any) -> str | None:
    if type(image) is not Image.Image:
        if not type(image).__module__.startswith("PIL."):  # it may crop or resize in its own way
            return f"its input is a {type(image).__name__}"
        is_upright_tiff = image.format == "TIFF" and image.tag_v2.get(_ORIENTATION, 1) == 1
        if not (image.format in _STEADY_FORMATS or is_upright_tiff):
            return f"a {image.format} file may change its size or mode as it loads"
    if image.mode not in ("L", "RGB"):
        return f"its input has mode {image.mode}"
    width, height = image.size
    fits = 0 < width <= _LONGEST and 0 < height <= _LONGEST
    return None if fits else "its input is empty or huge"
