"""Three kinds of model input, each made in one call and step by step with torchvision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as tv

import tvresize_torch as tvr

from ..harness.results import OURS
from ..harness.trial import Calls, require
from .tensors import MEAN, STD


@dataclass
class Recipe:
    ours: Callable[..., Tensor]
    theirs: Callable[..., Tensor]

    def calls(self, *arguments: Any) -> Calls:
        """Both, once ours is checked. torchvision rounds differently, so the mean error is used."""
        ours, theirs = partial(self.ours, *arguments), partial(self.theirs, *arguments)
        require((ours().float() - theirs().float()).abs().mean() < 0.5 / 255 / min(STD))
        return {OURS: ours, "torchvision": theirs}


def _normalise(image: Tensor) -> Tensor:
    return tv.normalize(tv.to_dtype(image, scale=True), MEAN, STD, inplace=True)


def _letterbox(batch: Tensor) -> Tensor:
    padded = tv.pad(tv.resize(batch, [360, 640]), [0, 140], fill=114)
    return tv.to_dtype(padded, torch.float16, scale=True).contiguous()


def _qwen_size(image: Tensor) -> list[int]:
    return [round(side / 28) * 28 for side in image.shape[1:]]


def _our_patches(images: Sequence[Tensor]) -> Tensor:
    sizes = [_qwen_size(image) for image in images]
    return tvr.patchify(
        images,
        sizes,
        14,
        merge=2,
        frames=2,
        interpolation="bicubic",
        match="torchvision",
        mean=MEAN,
        std=STD,
    )[0]


def _patches(images: Sequence[Tensor]) -> Tensor:
    rows = []
    for image in images:
        image = _normalise(tv.resize(image, _qwen_size(image), InterpolationMode.BICUBIC))
        split = (
            image.unflatten(2, (-1, 2, 14)).unflatten(1, (-1, 2, 14)).permute(1, 4, 2, 5, 0, 3, 6)
        )
        rows.append(
            split.unsqueeze(5).expand(-1, -1, -1, -1, -1, 2, -1, -1).reshape(-1, 3 * 2 * 14 * 14)
        )
    return torch.cat(rows)


def _our_classifier(images: Sequence[Any], device: str) -> Tensor:
    return tvr.preprocess(
        images, 256, center_crop=224, mean=MEAN, std=STD, dtype=torch.float16, device=device
    )


def _classifier(images: Sequence[Any], device: str) -> Tensor:
    def cropped(image: Any) -> Tensor:
        image = image.to(device) if isinstance(image, Tensor) else image
        return tv.to_image(tv.center_crop(tv.resize(image, [256]), [224])).to(device)

    return _normalise(torch.stack([cropped(image) for image in images])).half()


LETTERBOX = Recipe(
    lambda batch: tvr.letterbox(batch, 640, fill=114, dtype=torch.float16)[0], _letterbox
)
QWEN = Recipe(_our_patches, _patches)
CLASSIFIER = Recipe(_our_classifier, _classifier)
