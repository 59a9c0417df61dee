"""`PIL.Image.Image.resize`, which torchvision also calls for PIL images."""

from typing import Any

import torch
from PIL.Image import Image, Resampling
from torch.compiler import is_dynamo_compiling

from .._arguments.numbers import as_int
from .._functions.pillow import installed_rule, resize_natively
from .._originals import hands_off
from . import counts, kernels
from .counts import MIGHT_DIFFER, NOT_OFFERED, SLOWER, SMALL, TAKEN
from .hook import Hook

HOOK = Hook(Image.resize, "PIL.Image", "self, size, resample, box, reducing_gap")

_FILTERS = {
    None: "bicubic",
    Resampling.BOX: "box",
    Resampling.BILINEAR: "bilinear",
    Resampling.HAMMING: "hamming",
    Resampling.BICUBIC: "bicubic",
    Resampling.LANCZOS: "lanczos",
}
_NAMES_OF_FILTERS = frozenset([Resampling, int, type(None)])
_LONGEST = 1 << 24
_CPU = torch.device("cpu")

# The least pixels, read and written, and the least columns, at which we win.
LEAST_PIXELS = 2_500
LEAST_COLUMNS = 8


def attempt(image: Any, size: Any, resample: Any, box: Any, reducing_gap: Any) -> Image | None:
    if is_dynamo_compiling() or hands_off.get():
        return None
    outcome = _resize(image, size, resample, box, reducing_gap)
    if isinstance(outcome, str):
        counts.add("pillow", outcome)
        return None
    counts.add("pillow", TAKEN)
    return outcome


def _resize(image: Any, size: Any, resample: Any, box: Any, reducing_gap: Any) -> Image | str:
    if box is not None or reducing_gap is not None or not isinstance(image, Image):
        return NOT_OFFERED
    mode = _FILTERS.get(resample) if type(resample) in _NAMES_OF_FILTERS else None
    if mode is None or type(size) not in (tuple, list) or len(size) != 2:
        return NOT_OFFERED
    width, height = size
    if type(width) is not int or type(height) is not int:
        width, height = as_int(width), as_int(height)
    if not (width and height and 0 < width < _LONGEST and 0 < height < _LONGEST):
        return NOT_OFFERED
    if type(image) is not Image:
        image.load()  # which settles a file's size and mode
    old_width, old_height = image.size
    if old_height * old_width + height * width < LEAST_PIXELS:
        return SMALL
    if (width, height) == (old_width, old_height) or old_width < LEAST_COLUMNS:
        return SLOWER  # a copy, or too thin
    if (verdict := kernels.judge_device(_CPU)) != TAKEN:
        return verdict
    if image.mode not in ("L", "RGB"):
        return NOT_OFFERED
    rule = installed_rule()
    if rule is None:
        return MIGHT_DIFFER
    result = resize_natively(image, (0, 0, old_width, old_height), (width, height), mode, rule)
    return NOT_OFFERED if result is None else result
