"""32 PIL photos through Hugging Face processors to a GPU. Wall time, until the GPU has finished."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

import tvresize_torch as tvr

from . import fused
from .measure import OURS, Row, cpu_row


def finished(call: Callable[..., Any], **options: Any) -> None:
    call(**options)
    torch.cuda.synchronize()


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    photos = fused.photos()
    for name in filter(wanted, ["CLIP", "Detr", "Qwen2VL", "Siglip2"]):
        original = fused.processor(name)
        ours, theirs = (
            functools.partial(processor, photos, return_tensors="pt")
            for processor in (tvr.fuse(original, "cuda"), original)
        )
        fused.require_equal(name, ours(), theirs())
        calls = {
            OURS: functools.partial(finished, ours),
            'original, device="cuda"': functools.partial(finished, theirs, device="cuda"),
        }
        yield cpu_row(name, calls)
