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


_PAN = {"min_crop_size": 128, "max_num_crops": 4, "min_ratio_to_activate": 1.2}
# Processors that cut tiles: each model's, and the options that make it do so.
TILING: dict[str, tuple[str, dict[str, Any]]] = {
    "InternVL": ("GotOcr2", {"crop_to_patches": True, "size": {"height": 448, "width": 448}}),
    "Gemma 3": (
        "Gemma3",
        {"do_pan_and_scan": True} | {f"pan_and_scan_{k}": v for k, v in _PAN.items()},
    ),
    "Idefics3": ("Idefics3", {}),
    "SmolVLM": ("SmolVLM", {}),
    "Mllama": ("Mllama", {"size": {"height": 560, "width": 560}}),
    "Llama 4": ("Llama4", {}),
    "Phi-4": ("Phi4Multimodal", {}),
    "LLaVA-OneVision": ("LlavaOnevision", {}),
}


def tiling(name: str, count: int = 4) -> tuple[Any, list[Any], dict[str, Any]]:
    """One of those, which may end in ", PIL"; a batch with a photo for each prompt; and options."""
    model, comma, back_end = name.partition(", ")
    prefix, options = TILING[model]
    return processor(prefix + comma + back_end), [[photo] for photo in photos()[:count]], options


def require_equal(ours: Any, theirs: Any) -> None:
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_device=False)
