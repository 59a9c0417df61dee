"""Whole model inputs on a GPU, beside the same steps in torchvision.

Rows that start on the host show wall time, and their floor is one pinned copy of the photos' bytes.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torchvision.transforms.functional import to_pil_image

from . import measure
from .measure import OURS, Row
from .model_inputs import CLASSIFIER, LETTERBOX, QWEN, Recipe, frames, photos


def on_the_gpu(name: str, recipe: Recipe, images: Any) -> Row:
    moved = sum(image.nbytes for image in images) + recipe.check(images).nbytes
    calls = {OURS: partial(recipe.ours, images), "torchvision": partial(recipe.theirs, images)}
    return measure.gpu_row(name, calls, moved / measure.copy_rate())


def from_the_host(name: str, convert: Callable[[torch.Tensor], Any]) -> Row:
    tensors = photos(256, 240, 720, "cpu")
    images = list(map(convert, tensors))
    pinned = torch.empty(sum(image.nbytes for image in tensors), dtype=torch.uint8, pin_memory=True)
    CLASSIFIER.check(images, "cuda")

    def finished(function: Callable[..., Any], *arguments: Any) -> measure.Call:
        def call() -> None:
            function(*arguments)
            torch.cuda.synchronize()

        return call

    calls = {
        OURS: finished(CLASSIFIER.ours, images, "cuda"),
        "torchvision": finished(CLASSIFIER.theirs, images, "cuda"),
        "floor": finished(pinned.cuda),
    }
    row = measure.cpu_row(name, calls)
    row.floor = row.time.pop("floor")
    return row


CASES: dict[str, Callable[[str], Row]] = {
    "letterbox, 32 frames": lambda name: on_the_gpu(name, LETTERBOX, frames(32, "cuda")),
    "Qwen2-VL, 32 photos": lambda name: on_the_gpu(name, QWEN, photos(32, 600, 1400, "cuda")),
    "classifier, 256 host tensors": lambda name: from_the_host(name, lambda image: image),
    "classifier, 256 PIL images": lambda name: from_the_host(name, to_pil_image),
}


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for name in filter(wanted, CASES):
        yield CASES[name](name)
