"""What a call costs when there is next to nothing to resize: 8x8 to 4x4, beside torchvision."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness.results import OURS
from ..harness.trial import Tables, Trial, best_times, require
from ..workloads.tensors import noise

SIZE = [4, 4]
RESIZE, CROP = (tvr.resize, TF.resize), (tvr.resized_crop, TF.resized_crop)
CLASSES = (tvr.Resize(SIZE), v2.Resize(SIZE))


def tiny(pair: tuple[Any, Any], convert: Callable[[Tensor], Any], *arguments: Any) -> Trial:
    image = convert(noise((3, 8, 8), torch.uint8, "cpu"))
    ours, theirs = (partial(function, image, *arguments) for function in pair)
    require((TF.to_image(ours()).float() - TF.to_image(theirs()).float()).abs().max() <= 1)
    return Trial({OURS: ours, "torchvision": theirs}, partial(best_times, seconds=0.5))


TABLES: Tables = {
    "tiny": {
        "resize, uint8": partial(tiny, RESIZE, Tensor.byte, SIZE),
        "resize, float32": partial(tiny, RESIZE, Tensor.float, SIZE),
        "resize, PIL image": partial(tiny, RESIZE, TF.to_pil_image, SIZE),
        "resized_crop, uint8": partial(tiny, CROP, Tensor.byte, 1, 1, 6, 6, SIZE),
        "Resize, uint8": partial(tiny, CLASSES, Tensor.byte),
        "Resize, tv_tensors.Image": partial(tiny, CLASSES, tv_tensors.Image),
        "Resize, PIL image": partial(tiny, CLASSES, TF.to_pil_image),
    }
}
