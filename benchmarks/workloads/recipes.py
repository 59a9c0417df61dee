"""The transforms of well-known ways to train and evaluate a classifier."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

from .tensors import MEAN, STD


def seed() -> None:
    torch.default_generator.manual_seed(0)
    random.seed(0)
    np.random.seed(0)


def recipe(library: Any, training: bool, augmentations: Sequence[Any] = ()) -> Any:
    if training:
        steps = [library.RandomResizedCrop(224), library.RandomHorizontalFlip(), *augmentations]
    else:
        steps = [library.Resize(256), library.CenterCrop(224)]
    floats = [v1.ToTensor()] if library is v1 else [v2.ToImage(), v2.ToDtype(torch.float32, True)]
    return library.Compose([*steps, *floats, library.Normalize(MEAN, STD)])


def timms(**options: Any) -> Any:
    import timm

    config = timm.data.resolve_data_config(timm.get_pretrained_cfg("resnet50.a1_in1k").to_dict())
    return timm.data.create_transform(**config, **options)


def _trivial_augment() -> Any:
    step = v1.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR)
    return v1.Compose([*recipe(v1, True, [step]).transforms, v1.RandomErasing(0.1)])


def _simclr(blur: float) -> Any:
    steps = [v1.RandomApply([v1.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8), v1.RandomGrayscale(0.2)]
    return recipe(v1, True, [*steps, v1.RandomApply([v1.GaussianBlur(23)], blur)])


simclr = partial(_simclr, blur=0.5)
AUGMENTING: dict[str, Callable[[], Any]] = {
    "timm's default": partial(timms, is_training=True),
    "timm's RandAugment and erasing": partial(
        timms, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, re_mode="pixel"
    ),
    "TrivialAugmentWide and erasing": _trivial_augment,
    "AutoAugment": lambda: recipe(v1, True, [v1.AutoAugment()]),
    "SimCLR's, without its blur": partial(_simclr, blur=0),
}
