"""What the suites for `fuse` share: photos, processors, and the check for equal results."""

import functools
from typing import Any

import torch
from PIL import Image

from examples import PHOTO

from .tensors import MIXED_SIDES


@functools.cache
def photos() -> list[Image.Image]:
    """A real photo, at each of those sizes."""
    with Image.open(PHOTO) as photo:
        return [photo.resize((width, height)) for height, width in MIXED_SIDES]


def processor(name: str) -> Any:
    """With its default settings. `name` is a model's, such as "CLIP" or "CLIP, PIL"."""
    import transformers

    model, _, pil = name.partition(", ")
    return getattr(transformers, f"{model}ImageProcessor{'Pil' if pil else ''}")()


def require_equal(ours: Any, theirs: Any) -> None:
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_device=False)
