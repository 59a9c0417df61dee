"""Fused torchvision and timm transforms on one thread, called on each of 32 PIL photos in turn."""

import functools
import random
from collections.abc import Callable, Iterator
from typing import Any

import torch
from PIL import Image
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import v2

import tvresize_torch as tvr

from . import fused
from .cpu_preprocess import MEAN, STD
from .cpu_resize import cpu_threads
from .measure import OURS, Row, cpu_row


def recipe(library: Any, training: bool) -> Any:
    if training:
        steps = [library.RandomResizedCrop(224), library.RandomHorizontalFlip()]
    else:
        steps = [library.Resize(256), library.CenterCrop(224)]
    floats = [v1.ToTensor()] if library is v1 else [v2.ToImage(), v2.ToDtype(torch.float32, True)]
    return library.Compose([*steps, *floats, library.Normalize(MEAN, STD)])


def timms(model: str, **options: Any) -> Any:
    import timm

    config = timm.data.resolve_data_config(timm.get_pretrained_cfg(model).to_dict())
    return timm.data.create_transform(**config, **options)


CASES: dict[str, Callable[[], Any]] = {
    "ResNet-50's preset": models.ResNet50_Weights.IMAGENET1K_V2.transforms,
    "evaluation, v1": lambda: recipe(v1, training=False),
    "evaluation, v2": lambda: recipe(v2, training=False),
    "evaluation, timm's ResNet-50": lambda: timms("resnet50.a1_in1k"),
    "training, v1": lambda: recipe(v1, training=True),
    "training, v2": lambda: recipe(v2, training=True),
    "training, timm's without colour jitter": lambda: timms(
        "resnet50.a1_in1k", is_training=True, color_jitter=None
    ),
}


def each(transform: Any, photos: list[Image.Image], keep: bool = False) -> list[Any]:
    """The same crops each time. Results are dropped at once unless they are to be compared."""
    torch.default_generator.manual_seed(0)
    random.seed(0)
    return [result for result in map(transform, photos) if keep]


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    photos = fused.photos()
    with cpu_threads(1):
        for name in filter(wanted, CASES):
            original = CASES[name]()
            pair = {OURS: tvr.fuse(original), "original": original}
            fused.require_equal(name, *(each(t, photos, keep=True) for t in pair.values()))
            yield cpu_row(name, {k: functools.partial(each, t, photos) for k, t in pair.items()})
