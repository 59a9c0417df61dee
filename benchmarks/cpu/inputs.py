"""Whole model inputs, beside the same steps in torchvision."""

from functools import partial

import torch
from torch import Tensor
from torchvision.transforms import v2
from torchvision.transforms.functional import to_pil_image

import tvresize_torch as tvr

from ..harness.results import OURS
from ..harness.trial import Tables, Trial
from ..workloads.model_inputs import CLASSIFIER, LETTERBOX, QWEN
from ..workloads.tensors import MEAN, MIXED_SIDES, STD, frames, image, photos


def preprocess(sides: list[tuple[int, int]], layout: str) -> Trial:
    images = [image((3, *side), torch.uint8, "cpu", layout) for side in sides]
    floats = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    steps = v2.Compose([v2.Resize(256), v2.CenterCrop(224), *floats])

    def ours() -> Tensor:
        return tvr.preprocess(images, 256, center_crop=224, mean=MEAN, std=STD)

    def theirs() -> list[Tensor]:
        return [steps(image) for image in images]

    grey_level = 1 / 255 / min(STD)  # torchvision rounds twice
    torch.testing.assert_close(ours(), torch.stack(theirs()), rtol=0, atol=1.01 * grey_level)
    return Trial({OURS: ours, "torchvision": theirs})


TABLES: Tables = {
    "preprocess": {
        "375x500, interleaved": partial(preprocess, [(375, 500)], "hwc"),
        "375x500, planar": partial(preprocess, [(375, 500)], "chw"),
        "1080x1920, interleaved": partial(preprocess, [(1080, 1920)], "hwc"),
        "32 images of 240-720, interleaved": partial(preprocess, MIXED_SIDES, "hwc"),
    },
    "recipes": {
        "letterbox, 8 frames": lambda: Trial(LETTERBOX.calls(frames(8, "cpu"))),
        "Qwen2-VL, 4 photos": lambda: Trial(QWEN.calls(photos(4, "cpu", (600, 1400)))),
        "classifier, 32 tensors": lambda: Trial(CLASSIFIER.calls(photos(32, "cpu"), "cpu")),
        "classifier, 32 PIL images": lambda: Trial(
            CLASSIFIER.calls(list(map(to_pil_image, photos(32, "cpu"))), "cpu")
        ),
    },
}
