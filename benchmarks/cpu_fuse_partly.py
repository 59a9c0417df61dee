"""Calls that `fuse` can take only in part, or that are small, on one thread. Each is one call."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import v2

import tvresize_torch as tvr

from . import fused
from .cpu_fuse import recipe
from .cpu_preprocess import MEAN, STD
from .cpu_resize import cpu_threads
from .measure import OURS, Row, cpu_row

Case = tuple[Any, tuple[Any, ...], dict[str, Any]]  # a pipeline, and a call's arguments
AS_TENSORS = {"return_tensors": "pt"}


def augmenting(photos: list[Image.Image]) -> Case:
    steps = recipe(v2, training=True).transforms
    return (
        v2.Compose([*steps[:2], v2.RandAugment(), *steps[2:], v2.RandomErasing(1)]),
        (photos[0],),
        {},
    )


def small(photos: list[Image.Image], *steps: Any) -> Case:
    return v1.Compose(steps), (photos[0].resize((32, 32)),), {}


def flipping(photos: list[Image.Image]) -> Case:
    kind: Any = type(fused.processor("CLIP"))

    class Flipping(kind):
        def resize(self, image: Any, **options: Any) -> Any:
            return super().resize(image, **options).flip(-1)

    return Flipping(), (photos[:8],), AS_TENSORS


def tiles(name: str, photos: list[Image.Image]) -> Case:
    return fused.processor(name), ([[photos[0]], photos[1:3], [photos[3]]],), AS_TENSORS


def pan_and_scan(photos: list[Image.Image]) -> Case:
    limits = {"min_crop_size": 128, "max_num_crops": 4, "min_ratio_to_activate": 1.2}
    options = {f"pan_and_scan_{name}": value for name, value in limits.items()}
    return (
        fused.processor("Gemma3"),
        (photos[:8],),
        {"do_pan_and_scan": True, **options, **AS_TENSORS},
    )


CASES: dict[str, Callable[[list[Image.Image]], Case]] = {
    "training with RandAugment and erasing": augmenting,
    "a sample with a label": lambda photos: (recipe(v2, training=True), (photos[0], 7), {}),
    "CIFAR's training recipe, 32x32": lambda photos: small(
        photos,
        v1.RandomCrop(32, 4),
        v1.RandomHorizontalFlip(),
        v1.ToTensor(),
        v1.Normalize(MEAN, STD),
    ),
    "ToTensor alone, 32x32": lambda photos: small(photos, v1.ToTensor()),
    "a CLIP processor that overrides resize": flipping,
    "LLaVA-OneVision, a mixed batch": functools.partial(tiles, "LlavaOnevision"),
    "LLaVA-OneVision, PIL, a mixed batch": functools.partial(tiles, "LlavaOnevision, PIL"),
    "Gemma 3 with pan and scan": pan_and_scan,
    "DINOv3, which resizes floats": lambda photos: (
        fused.processor("DINOv3ViT"),
        (photos[:8],),
        AS_TENSORS,
    ),
}


def seeded(pipeline: Any, arguments: Any, options: Any) -> Any:
    torch.default_generator.manual_seed(0)
    return pipeline(*arguments, **options)


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    photos = fused.photos()
    with cpu_threads(1):
        for name in filter(wanted, CASES):
            original, *call = CASES[name](photos)
            pair = {OURS: tvr.fuse(original), "original": original}
            calls = {k: functools.partial(seeded, one, *call) for k, one in pair.items()}
            fused.require_equal(name, *(call() for call in calls.values()))
            yield cpu_row(name, calls)
