"""Fused Hugging Face processors on one thread, called on a batch of 8 PIL photos."""

import functools
from collections.abc import Callable, Iterator

import tvresize_torch as tvr

from . import fused
from .cpu_resize import cpu_threads
from .measure import OURS, Row, cpu_row

MODELS = "CLIP Siglip ViT Bit Segformer Beit DPT Llava Gemma3 ConvNext Detr RTDetr Qwen2VL Siglip2"
CASES = [model + back_end for back_end in ("", ", PIL") for model in MODELS.split()]


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    photos = fused.photos()[1:9]
    with cpu_threads(1):
        for name in filter(wanted, CASES):
            original = fused.processor(name)
            ours, theirs = (
                functools.partial(processor, photos, return_tensors="pt")
                for processor in (tvr.fuse(original), original)
            )
            fused.require_equal(name, ours(), theirs())
            yield cpu_row(name, {OURS: ours, "original": theirs})
