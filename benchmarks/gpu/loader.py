"""From JPEG files on disk to batches of 128 on the GPU. Wall time of a batch, once under way."""

import functools
import itertools
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from torchvision.models import ResNet50_Weights

import tvresize_torch as tvr

from ..harness.results import OURS, Row
from ..harness.trial import Tables, Trial, require
from ..workloads import jpegs
from ..workloads.recipes import AUGMENTING, seed
from ..workloads.tensors import MEAN, STD

BATCH, MOST_WORKERS = 128, 14
DECODING = f"decoding alone, {MOST_WORKERS} workers"

RECIPES: dict[str, Callable[[], Any]] = {
    "evaluation": ResNet50_Weights.DEFAULT.transforms,
    "crop and flip": lambda: T.Compose(
        [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
    ),
    "RandAugment and erasing": AUGMENTING["timm's RandAugment and erasing"],
}
Step = Callable[[Tensor, Tensor], Any]


@functools.cache
def folder() -> tempfile.TemporaryDirectory[str]:
    root = tempfile.TemporaryDirectory()
    Path(root.name, "photos").mkdir()
    for i, file in enumerate(jpegs.files(jpegs.like_imagenet, 256)):
        Path(root.name, "photos", f"{i}.jpg").write_bytes(file)
    return root


def loader_of(transform: Any, workers: int, batch: int = BATCH) -> DataLoader[Any]:
    dataset = ImageFolder(folder().name, transform)
    sampler = RandomSampler(dataset, num_samples=1 << 30)
    return DataLoader(dataset, batch, sampler=sampler, num_workers=workers, pin_memory=True)


def batch_times(
    batches: Iterable[Any], workers: int, rounds: int, step: Step = lambda *_: None
) -> tuple[float, float]:
    """Wall time, and the time that this thread was busy. Each worker gives a batch in a round, and
    the first two rounds are not counted."""
    running = iter(batches)

    def clocks_after(rounds: int) -> tuple[float, float]:
        for batch in itertools.islice(running, rounds * workers):
            step(*(tensor.cuda(non_blocking=True) for tensor in batch))
        busy = time.thread_time()
        torch.cuda.synchronize()
        return time.perf_counter(), busy

    (start, was_busy), (end, busy) = clocks_after(2), clocks_after(rounds)
    return (end - start) * 1e6 / (rounds * workers), (busy - was_busy) * 1e6 / (rounds * workers)


@functools.cache
def decoding_time() -> float:
    return batch_times(loader_of(lambda image: image.width, MOST_WORKERS), MOST_WORKERS, 6)[0]


def with_rates(times: dict[str, float], batch: int = BATCH, **extra: float) -> Row:
    rates = {f"{name}, images a second": batch * 1e6 / us for name, us in times.items()}
    return Row({**times}, extra=rates | extra)


def trial_of(recipe: str, timer: Callable[[Any], Row]) -> Trial:
    def first_batch(fuses: bool) -> Tensor:
        loader = loader_of(RECIPES[recipe](), 0)
        seed()  # after the imports that a recipe may need
        return next(iter(tvr.fuse(loader, "cuda") if fuses else loader))[0].cpu()

    require(torch.equal(first_batch(True), first_batch(False)))
    return Trial({OURS: partial(first_batch, True)}, timer)


def alone(recipe: str, workers: int) -> Trial:
    def timer(_: Any) -> Row:
        loader = loader_of(RECIPES[recipe](), workers)
        ours, busy = batch_times(tvr.fuse(loader, "cuda"), workers, 30)
        original = batch_times(loader, workers, 3)[0]
        times = {OURS: ours, "original": original, DECODING: decoding_time()}
        return with_rates(times, BATCH, **{"our training thread": busy})

    return trial_of(recipe, timer)


def with_model(trains: bool, batch: int) -> Trial:
    import timm

    model = timm.create_model("vit_small_patch16_224").cuda().train(trains)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    recipe = "crop and flip" if trains else "evaluation"

    def step(images: Tensor, labels: Tensor) -> None:
        with torch.set_grad_enabled(trains), torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        if trains:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    def timer(_: Any) -> Row:
        loader = loader_of(RECIPES[recipe](), MOST_WORKERS, batch)
        rounds = 5 if trains or batch > BATCH else 15
        first = next(iter(tvr.fuse(loader_of(RECIPES[recipe](), 0, batch), "cuda")))
        alone = batch_times(itertools.repeat(first), MOST_WORKERS, rounds, step)[0]
        ours = batch_times(tvr.fuse(loader, "cuda"), MOST_WORKERS, rounds, step)[0]
        return with_rates({OURS: ours, "no loader": alone}, batch)

    return trial_of(recipe, timer)


TABLES: Tables = {
    "alone": {
        f"{recipe}, {workers} workers": partial(alone, recipe, workers)
        for recipe in RECIPES
        for workers in (MOST_WORKERS, 4)
    },
    "model": {
        "ViT-S/16, training": partial(with_model, True, BATCH),
        "ViT-S/16, inference": partial(with_model, False, BATCH),
        "the same, in batches of 512": partial(with_model, False, 512),
    },
}
