"""Whole model inputs, beside the same steps in torchvision."""

from collections.abc import Callable
from typing import Any

import torch
from torchvision.transforms.functional import to_pil_image

from ..harness import gpu
from ..harness.results import OURS, Row
from ..harness.trial import Calls, Tables, Trial
from ..workloads.model_inputs import CLASSIFIER, LETTERBOX, QWEN, Recipe
from ..workloads.tensors import frames, photos


def on_the_gpu(recipe: Recipe, images: Any) -> Trial:
    calls = recipe.calls(images)
    moved = sum(image.nbytes for image in images) + calls[OURS]().nbytes
    return Trial(calls, gpu.times, gpu.floor(moved))


def from_the_host(convert: Callable[[torch.Tensor], Any]) -> Trial:
    """Wall time. The floor is one pinned copy of the photos' bytes."""
    tensors = photos(256, "cpu")
    pinned = torch.empty(sum(image.nbytes for image in tensors), dtype=torch.uint8, pin_memory=True)

    def timer(calls: Calls) -> Row:
        row = gpu.times_until_finished({**calls, "floor": pinned.cuda})
        row.floor = row.time.pop("floor")
        return row

    return Trial(CLASSIFIER.calls(list(map(convert, tensors)), "cuda"), timer)


TABLES: Tables = {
    "recipes": {
        "letterbox, 32 frames": lambda: on_the_gpu(LETTERBOX, frames(32, "cuda")),
        "Qwen2-VL, 32 photos": lambda: on_the_gpu(QWEN, photos(32, "cuda", (600, 1400))),
        "classifier, 256 host tensors": lambda: from_the_host(lambda image: image),
        "classifier, 256 PIL images": lambda: from_the_host(to_pil_image),
    }
}
