"""What the suites for `fuse` share: their photos, and the check that results are equal."""

from typing import Any

import torch
from PIL import Image

from examples import PHOTO

from .cpu_preprocess import MIXED


def photos() -> list[Image.Image]:
    """32 of them, with sides from 240 to 720. No two have the same size."""
    with Image.open(PHOTO) as photo:
        return [photo.resize((width, height)) for height, width in MIXED]


def processor(name: str) -> Any:
    """With its default settings. `name` is a model's, such as "CLIP" or "CLIP, PIL"."""
    import transformers

    model, _, pil = name.partition(", ")
    return getattr(transformers, f"{model}ImageProcessor{'Pil' if pil else ''}")()


def require_equal(name: str, ours: Any, theirs: Any) -> None:
    try:
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_device=False)
    except AssertionError as error:
        raise SystemExit(f"{name}: the fused result is not the original's") from error
