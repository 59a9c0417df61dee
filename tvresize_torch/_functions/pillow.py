"""PIL images, resized to the bytes that the installed Pillow gives."""

import functools
import random
from collections.abc import Callable

from PIL import Image
from torchvision.transforms.functional import pil_modes_mapping

from .. import _C

# As in Pillow, the width comes first.
Sides = tuple[int, int]
Box = tuple[int, int, int, int]  # left, top, right, bottom
PassOrder = Callable[[Sides, Sides], bool]

_RESAMPLING = {mode.value: code for mode, code in pil_modes_mapping.items()}
_FILTERS = {
    "bilinear": _C.PillowFilter.BILINEAR,
    "bicubic": _C.PillowFilter.BICUBIC,
    "lanczos": _C.PillowFilter.LANCZOS,
}

# Whether the vertical pass runs first, by release. Pillow rounds between passes, so it shows.
_PASS_ORDERS: tuple[PassOrder, ...] = (
    lambda old, new: old[1] - new[1] > max(2 * (old[0] - new[0]), 0),  # 13
    lambda old, new: old[1] > 100 * old[0] and new[1] < old[1],  # 12.2 and 12.3
    lambda old, new: False,  # earlier
)

# Resizes on both sides of each threshold in those rules, that also cover each mode and filter.
_PROBES = (
    ("RGB", "bilinear", (24, 20), (19, 10)),
    ("RGB", "bicubic", (24, 20), (19, 9)),
    ("RGB", "lanczos", (9, 12), (14, 11)),
    ("L", "bilinear", (33, 8), (41, 11)),
    ("L", "bicubic", (3, 300), (2, 298)),
    ("L", "lanczos", (3, 301), (2, 299)),
)


def resize(image: Image.Image, box: Box, size: Sides, mode: str) -> Image.Image:
    """`image.crop(box).resize(size)`, for a box inside the image."""
    if mode in _FILTERS and type(image).resize is Image.Image.resize and (order := pass_order()):
        result = _resize_natively(image, box, size, mode, order)
        if result is not None:
            return result
    if box != (0, 0, *image.size):
        image = image.crop(box)
    return image.resize(size, _RESAMPLING[mode])


@functools.cache
def pass_order() -> PassOrder | None:
    """The rule with which we match the installed Pillow on every probe, if there is one."""
    noise = random.Random(0).randbytes(2048)

    def matches(order: PassOrder, colours: str, mode: str, old: Sides, new: Sides) -> bool:
        image = Image.frombytes(colours, old, noise)
        ours = _resize_natively(image, (0, 0, *old), new, mode, order)
        return ours is not None and ours.tobytes() == image.resize(new, _RESAMPLING[mode]).tobytes()

    return next((o for o in _PASS_ORDERS if all(matches(o, *probe) for probe in _PROBES)), None)


def _resize_natively(
    image: Image.Image, box: Box, size: Sides, mode: str, order: PassOrder
) -> Image.Image | None:
    """None for an image that our kernels do not take."""
    source = image.getim()  # decodes the file, which settles the mode
    if image.mode not in ("L", "RGB"):
        return None
    _pixels = image.im  # keeps them alive, even if another thread closes the image
    result = Image.new(image.mode, size, None)
    result.info = image.info.copy()
    vertical_first = order((box[2] - box[0], box[3] - box[1]), size)
    grey = image.mode == "L"
    done = _C.pillow_resize(
        source, image.size, box, result.getim(), size, grey, _FILTERS[mode], vertical_first
    )
    return result if done else None
