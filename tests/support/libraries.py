"""The real Pillow, torchvision and OpenCV, as functions of uint8 [..., H, W] CPU tensors."""

import platform

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

from support import reference

PILLOWS_FILTERS = ["bilinear", "bicubic", "lanczos", "box", "hamming"]

# (interpolation, antialias)
NEAREST_MODES = [("nearest", False), ("nearest-exact", False)]
PILLOWS_MODES = NEAREST_MODES + [(name, True) for name in PILLOWS_FILTERS]
TORCHVISIONS_MODES = NEAREST_MODES + [
    (name, antialias) for name in ["bilinear", "bicubic"] for antialias in [True, False]
]
try:
    F.resize(torch.zeros(1, 3, 3, dtype=torch.uint8), [2, 2], InterpolationMode.LANCZOS)
    TORCHVISIONS_MODES.append(("lanczos", True))
except NotImplementedError:  # before torchvision 0.27
    pass
OPENCVS_FLAGS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR}
OPENCVS_MODES = [("nearest", False), *[("bilinear", False)] * 4]  # as often as they should be drawn

needs_opencvs_bytes = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="OpenCV's bytes are those of its x86-64 builds"
)


def pillow(image, size, mode, antialias=True):
    """Each plane is an L image."""
    resample = Image.Resampling[mode.removesuffix("-exact").upper()]
    planes = [Image.fromarray(plane) for plane in image.reshape(-1, *image.shape[-2:]).numpy()]
    planes = [np.asarray(plane.resize((size[1], size[0]), resample)) for plane in planes]
    return torch.from_numpy(np.stack(planes)).view(*image.shape[:-2], *size)


def opencv(image, size, mode, antialias=False):
    """Of [..., C, H, W], with an image's channels together."""
    arrays = image.reshape(-1, *image.shape[-3:]).permute(0, 2, 3, 1).contiguous().numpy()
    arrays = [cv2.resize(each, size[::-1], interpolation=OPENCVS_FLAGS[mode]) for each in arrays]
    return torch.from_numpy(np.stack(arrays)).view(*image.shape[:-3], *size, -1).movedim(-1, -3)


def torchvision(image, size, mode, antialias=True):
    """`v2.functional.resize`, but for its two faults."""

    def resize(image, size):
        return F.resize(image, list(size), InterpolationMode(mode), antialias=antialias)

    if mode in reference.NEAREST:
        return _with_our_ties(resize(image, size), image, mode)
    if size[1] > 1:
        return resize(image, size)

    # It is wrong at a width of 1, so there each pass runs down columns that are all doubled.
    def down_the_columns(image, rows):
        return resize(image.repeat_interleave(2, -1), (rows, 2 * image.shape[-1]))[..., ::2]

    return down_the_columns(down_the_columns(image.mT, 1).mT, size[0])


def _with_our_ties(resized, image, mode):
    """Within float32's error of a boundary between pixels, torch's CPU kernels disagree."""
    picks, ties = [], []
    for src, dst in zip(image.shape[-2:], resized.shape[-2:], strict=True):
        position = (np.arange(dst) + (0.5 if mode == "nearest-exact" else 0)) * src / dst
        ties.append(torch.from_numpy(abs(position - position.round()) <= position * 2**-22))
        picks.append(reference.nearest_indices(src, dst, reference.NEAREST[mode]))
    return torch.where(ties[0][:, None] | ties[1], image[..., picks[0], :][..., picks[1]], resized)
