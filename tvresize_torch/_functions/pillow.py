"""PIL images, resized in place to the bytes that Pillow gives."""

import functools
import random

from PIL import Image
from torchvision.transforms.functional import pil_modes_mapping

from .. import _C
from .._C import Match

# As in Pillow, the width comes first.
Sides = tuple[int, int]
Box = tuple[int, int, int, int]  # left, top, right, bottom

_RESAMPLING = {mode.value: code for mode, code in pil_modes_mapping.items()}
_RULES = (Match.PILLOW_13, Match.PILLOW_12_2, Match.PILLOW_10)
_pillows_resize = Image.Image.resize  # the probes must not reach whatever replaces it later

# Resizes on both sides of each threshold in the rules' pass orders, that also cover each mode and
# filter.
_PROBES = (
    ("RGB", "bilinear", (24, 20), (19, 10)),
    ("RGB", "bicubic", (24, 20), (19, 9)),
    ("RGB", "lanczos", (9, 12), (14, 11)),
    ("RGB", "box", (21, 12), (14, 8)),
    ("L", "bilinear", (33, 8), (41, 11)),
    ("L", "bicubic", (3, 300), (2, 298)),
    ("L", "lanczos", (3, 301), (2, 299)),
    ("L", "hamming", (33, 20), (17, 31)),
)
_FILTERS = {mode for _, mode, *_ in _PROBES}


def resize(
    image: Image.Image,
    box: Box,
    size: Sides,
    mode: str,
    rule: Match | None = None,
    antialias: bool = True,
) -> Image.Image:
    """`image.crop(box).resize(size)`, for a box inside the image.

    With a `rule`, the bytes are that rule's whichever Pillow is installed, and the image must be L
    or RGB. Only then does `antialias` count.
    """
    if box != (0, 0, *image.size) and _overrides(image, "crop", "_crop", "_new"):
        image = image.crop(box)
        box = (0, 0, *image.size)
    if rule is not None:
        result = _resize_natively(image, box, size, mode, rule, antialias)
        if result is None:
            raise ValueError(
                "this match needs a PIL image of mode L or RGB with sides from 1 to 2**24, "
                f"got mode {image.mode} and size {image.size}"
            )
        return result
    if mode in _FILTERS and not _overrides(image, "resize") and (rule := installed_rule()):
        result = _resize_natively(image, box, size, mode, rule)
        if result is not None:
            return result
    if box != (0, 0, *image.size):
        image = image.crop(box)
    return image.resize(size, _RESAMPLING[mode])


@functools.cache
def installed_rule() -> Match | None:
    """The rule that gives the installed Pillow's bytes on every probe, if there is one."""
    noise = random.Random(0).randbytes(2048)

    def fits(rule: Match, colours: str, mode: str, old: Sides, new: Sides) -> bool:
        image = Image.frombytes(colours, old, noise)
        ours = _resize_natively(image, (0, 0, *old), new, mode, rule)
        theirs = _pillows_resize(image, new, _RESAMPLING[mode])
        return ours is not None and ours.tobytes() == theirs.tobytes()

    return next((rule for rule in _RULES if all(fits(rule, *probe) for probe in _PROBES)), None)


def _overrides(image: Image.Image, *methods: str) -> bool:
    kind = type(image)
    return kind is not Image.Image and any(
        getattr(kind, name, None) is not getattr(Image.Image, name, None) for name in methods
    )


def _resize_natively(
    image: Image.Image, box: Box, size: Sides, mode: str, rule: Match, antialias: bool = True
) -> Image.Image | None:
    """None for an image that our kernels do not take."""
    source = image.getim()  # decodes the file, which settles the mode
    colours = image.mode
    if colours not in ("L", "RGB"):
        return None
    _pixels = image.im  # keeps them alive, even if another thread closes the image
    target = Image.core.new(colours, size)  # type: ignore[attr-defined]
    done = _C.pillow_resize(
        source, image.size, box, target.ptr, size, colours == "L", mode, antialias, rule
    )
    return image._new(target) if done else None
