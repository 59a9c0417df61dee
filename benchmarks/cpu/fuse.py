"""Pipelines of torchvision, timm and Hugging Face on PIL photos, fused and as they were."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import v2

import tvresize_torch as tvr

from ..harness.results import OURS
from ..harness.trial import Tables, Trial
from ..workloads import detection
from ..workloads.pipelines import TILING, photos, processor, require_equal, tiling
from ..workloads.recipes import AUGMENTING, recipe, seed, simclr, timms
from ..workloads.tensors import MEAN, STD

MODELS = "CLIP Siglip ViT Bit Segformer Beit DPT Llava Gemma3 ConvNext Detr RTDetr Qwen2VL Siglip2"


TRANSFORMS: dict[str, Callable[[], Any]] = {
    "ResNet-50's preset": models.ResNet50_Weights.IMAGENET1K_V2.transforms,
    "evaluation, v1": partial(recipe, v1, training=False),
    "evaluation, v2": partial(recipe, v2, training=False),
    "evaluation, timm's ResNet-50": timms,
    "training, v1": partial(recipe, v1, training=True),
    "training, v2": partial(recipe, v2, training=True),
    "training, timm's without colour jitter": partial(timms, is_training=True, color_jitter=None),
}


def on_each_photo(make: Callable[[], Any], sample_of: Any = lambda photo: (photo,)) -> Trial:
    samples = [*map(sample_of, photos())]

    def run(transform: Any, keep: bool = False) -> list[Any]:
        """The same crops each time. Results are dropped at once unless they are to be compared."""
        seed()
        return [result for result in itertools.starmap(transform, samples) if keep]

    original = make()
    ours, theirs = partial(run, tvr.fuse(original)), partial(run, original)
    require_equal(ours(keep=True), theirs(keep=True))
    return Trial({OURS: ours, "original": theirs})


def one_call(original: Any, *arguments: Any, **options: Any) -> Trial:
    def seeded(pipeline: Any) -> Any:
        torch.default_generator.manual_seed(0)
        return pipeline(*arguments, **options)

    ours, theirs = partial(seeded, tvr.fuse(original)), partial(seeded, original)
    require_equal(ours(), theirs())
    return Trial({OURS: ours, "original": theirs})


def on_a_batch(name: str, first: int = 0, **options: Any) -> Trial:
    return one_call(processor(name), photos()[first : first + 8], return_tensors="pt", **options)


# ---- Calls that are small, or that `fuse` can take only in part. ----


def small(*steps: Any) -> Trial:
    return one_call(v1.Compose(steps), photos()[0].resize((32, 32)))


def flipping() -> Trial:
    kind: Any = type(processor("CLIP"))

    class Flipping(kind):
        def resize(self, image: Any, **options: Any) -> Any:
            return super().resize(image, **options).flip(-1)

    return one_call(Flipping(), photos()[:8], return_tensors="pt")


def tiles(name: str) -> Trial:
    original, images, options = tiling(name)
    return one_call(original, images, return_tensors="pt", **options)


TABLES: Tables = {
    "transforms": {name: partial(on_each_photo, make) for name, make in TRANSFORMS.items()},
    "augmenting": {name: partial(on_each_photo, make) for name, make in AUGMENTING.items()},
    "targets": {name: partial(on_each_photo, *each) for name, each in detection.RECIPES.items()},
    "processors": {
        model + back_end: partial(on_a_batch, model + back_end, first=1)
        for back_end in ("", ", PIL")
        for model in MODELS.split()
    },
    "tiles": {name: partial(tiles, name) for name in TILING},
    "partly": {
        "SimCLR's, with its blur": partial(on_each_photo, simclr),
        "CIFAR's training recipe, 32x32": lambda: small(
            v1.RandomCrop(32, 4), v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize(MEAN, STD)
        ),
        "ToTensor alone, 32x32": lambda: small(v1.ToTensor()),
        "a CLIP processor that overrides resize": flipping,
        "InternVL, PIL": partial(tiles, "InternVL, PIL"),
        "LLaVA-OneVision, PIL": partial(tiles, "LLaVA-OneVision, PIL"),
        "DINOv3, which resizes floats": partial(on_a_batch, "DINOv3ViT"),
    },
}
