"""PIL images, resized in place to the bytes that Pillow gives."""

import functools
import random
import warnings

from PIL import Image
from torchvision.transforms.functional import pil_modes_mapping

from .. import _C, _internals, _originals
from .._arguments.modes import MODES, PILLOW_RULES, RULES
from .._inputs.pillow import COLOURS

# As in Pillow, the width comes first.
Sides = tuple[int, int]
Box = tuple[int, int, int, int]  # left, top, right, bottom

_RESAMPLING = {mode.value: code for mode, code in pil_modes_mapping.items()}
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


def resize(
    image: Image.Image,
    box: Box,
    size: Sides,
    mode: str,
    rule: str | None = None,
    antialias: bool = True,
) -> Image.Image:
    """`image.crop(box).resize(size)`, for a box inside the image.

    With a `rule`, the bytes are that rule's whichever Pillow is installed, and the image must be L
    or RGB. Only then does `antialias` count.
    """
    if box != (0, 0, *image.size) and _overrides(image, *_internals.CROP_METHODS):
        image = image.crop(box)
        box = (0, 0, *image.size)
    if rule is not None:
        result = resize_natively(image, box, size, mode, rule, antialias)
        if result is None:
            raise ValueError(
                f"match: cannot read a PIL image of mode {image.mode} and size {image.size}. "
                "It must be L or RGB, with sides from 1 to 2**24"
            )
        return result
    if not MODES[mode].picks and not _overrides(image, "resize") and (rule := rule_for_mode(mode)):
        result = resize_natively(image, box, size, mode, rule)
        if result is not None:
            return result
    if box != (0, 0, *image.size):
        image = image.crop(box)
    return image.resize(size, _RESAMPLING[mode])


def warn_of_antialias() -> None:
    # torchvision's words, so that a filter for its warning also applies to ours.
    warnings.warn(
        "Anti-alias option is always applied for PIL Image input. Argument antialias is ignored.",
        stacklevel=1,
    )


@functools.cache
def installed_rule() -> str | None:
    """The rule that gives the installed Pillow's bytes on every probe, if there is one."""
    return next((rule for rule in PILLOW_RULES if all(_fits(rule, *p) for p in _PROBES)), None)


def rule_for_mode(mode: str) -> str | None:
    """As `installed_rule`, but it also knows Pillow-SIMD, which no one rule describes."""
    return installed_rule() or _rule_of_pillow_simd(mode)


@functools.cache
def _rule_of_pillow_simd(mode: str) -> str | None:
    """torch took its uint8 filters from there. The nearest mode is Pillow's."""
    if mode not in _RESAMPLING or not MODES[mode].in_torchvision:
        return None
    rule = PILLOW_RULES[0] if MODES[mode].picks else "torchvision"
    # On noise, those filters differ from Pillow's in only one value of 200.
    probes = [("RGB", mode, (67, 61), (59, 53)), *_PROBES]
    fits = all(_fits(rule, colours, mode, old, new) for colours, _, old, new in probes)
    return rule if fits else None


def _fits(rule: str, colours: str, mode: str, old: Sides, new: Sides) -> bool:
    image = Image.frombytes(colours, old, random.Random(0).randbytes(3 * old[0] * old[1]))
    ours = resize_natively(image, (0, 0, *old), new, mode, rule)
    theirs = _originals.untouched(_pillows_resize, image, new, _RESAMPLING[mode])
    return ours is not None and ours.tobytes() == theirs.tobytes()


def _overrides(image: Image.Image, *methods: str) -> bool:
    kind = type(image)
    return kind is not Image.Image and any(
        getattr(kind, name, None) is not getattr(Image.Image, name, None) for name in methods
    )


def resize_natively(
    image: Image.Image, box: Box, size: Sides, mode: str, rule: str, antialias: bool = True
) -> Image.Image | None:
    """None for an image that our kernels do not take."""
    source, colours = _internals.pixels_of(image), image.mode
    if colours not in COLOURS or not _internals.HAS_PIXELS:
        return None
    target = _internals.new_pixels(colours, size)
    done = _C.pillow_resize(
        _internals.capsule_of(source),
        image.size,
        box,
        _internals.capsule_of(target),
        size,
        colours == "L",
        MODES[mode].native,
        antialias,
        RULES[rule],
    )
    return _internals.image_of(target, like=image) if done else None
