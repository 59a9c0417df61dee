"""Whole model inputs on one thread, beside the same steps in torchvision."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from torchvision.transforms.functional import to_pil_image

from .cpu_resize import cpu_threads
from .measure import OURS, Row, cpu_row
from .model_inputs import CLASSIFIER, LETTERBOX, QWEN, Recipe, frames, photos

CASES: dict[str, tuple[Recipe, Callable[[], tuple[Any, ...]]]] = {
    "letterbox, 8 frames": (LETTERBOX, lambda: (frames(8, "cpu"),)),
    "Qwen2-VL, 4 photos": (QWEN, lambda: (photos(4, 600, 1400, "cpu"),)),
    "classifier, 32 tensors": (CLASSIFIER, lambda: (photos(32, 240, 720, "cpu"), "cpu")),
    "classifier, 32 PIL images": (
        CLASSIFIER,
        lambda: (list(map(to_pil_image, photos(32, 240, 720, "cpu"))), "cpu"),
    ),
}


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    with cpu_threads(1):
        for name in filter(wanted, CASES):
            recipe, make = CASES[name]
            arguments = make()
            recipe.check(*arguments)
            ours, theirs = partial(recipe.ours, *arguments), partial(recipe.theirs, *arguments)
            yield cpu_row(name, {OURS: ours, "torchvision": theirs})
