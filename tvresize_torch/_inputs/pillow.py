"""The pixels of a PIL image."""

import numpy as np
from PIL import Image, ImageMode

from .. import _C, _internals

COLOURS = ("L", "RGB")


def load(image: Image.Image, name: str) -> None:
    """Decodes its file, if it has one, which settles its mode and size."""
    try:
        image.load()
    except (OSError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from error


def check_colours(image: Image.Image, what: str) -> None:
    """For an image that has been loaded, which settles its mode."""
    if image.mode in COLOURS:
        return
    dtype, remedy = np.dtype(ImageMode.getmode(image.mode).typestr), "convert it"
    if dtype.itemsize > 1:
        remedy = f"converting would clip it at 255, so pass it as a {dtype.name} NumPy array"
    raise ValueError(f"{what} needs a PIL image of mode L or RGB, got {image.mode}; {remedy}")


def as_array(image: Image.Image) -> np.ndarray:
    """An L or RGB image's `[H, W, C]` pixels, in place if they can be reached."""
    pixels = _internals.pixels_of(image)
    if _internals.HAS_PIXELS:
        view = _C.pillow_array(_internals.capsule_of(pixels), image.size, image.mode == "L", pixels)
        if view is not None:
            return view
    return np.atleast_3d(np.array(image))
