"""Trains a ResNet-18 on a folder of photos, and prints images a second without and with `fuse`."""

import argparse
import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch.utils.data import DataLoader, RandomSampler
from torchvision import datasets, models
from torchvision.transforms import v2

import tvresize_torch as tvr

from . import PHOTO

TRANSFORM = v2.Compose(
    [
        v2.RandomResizedCrop(224),
        v2.RandomHorizontalFlip(),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)


def train(loader: DataLoader[Any], classes: int, device: torch.device, warm_up: int) -> str:
    """One epoch, of which the first `warm_up` steps are not timed."""
    torch.manual_seed(0)  # the same weights, order and crops each time
    model = models.resnet18(num_classes=classes).to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step(images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            logits = model(images.to(device, non_blocking=True))
            loss = torch.nn.functional.cross_entropy(logits, labels.to(device, non_blocking=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    losses = itertools.starmap(step, loader)
    first, *_ = [loss.item() for loss in itertools.islice(losses, warm_up)]
    start = time.perf_counter()
    last = list(losses)[-1].item()
    rate = (len(loader) - warm_up) * (loader.batch_size or 1) / (time.perf_counter() - start)
    return f"{rate:8,.0f} images a second; loss {first:.4f} at first, {last:.4f} at last"


def write_photos(root: Path) -> None:
    """Two classes: parts of the sample photo, upright and upside down."""
    crop = v2.RandomResizedCrop((375, 500), scale=(0.3, 1))
    with Image.open(PHOTO) as photo:
        for angle, index in itertools.product((0, 180), range(64)):
            (root / str(angle)).mkdir(exist_ok=True)
            crop(photo.rotate(angle)).save(root / str(angle) / f"{index}.jpg", quality=95)


def compare(root: Path, steps: int, batch: int, workers: int, device: torch.device) -> None:
    dataset = datasets.ImageFolder(root, TRANSFORM)
    warm_up = 2 * workers + 1  # the workers start with two batches each
    sampler = RandomSampler(dataset, num_samples=(warm_up + steps) * batch)
    pinned = device.type == "cuda"
    loader = DataLoader(dataset, batch, sampler=sampler, num_workers=workers, pin_memory=pinned)
    print("before:", train(loader, len(dataset.classes), device, warm_up))

    loader = tvr.fuse(loader, device)  # the one added line
    print("after: ", train(loader, len(dataset.classes), device, warm_up))
    for (name, reason), count in loader.calls.passed.items():
        print(f"not fused, {count} times: {name}: {reason}")


def main() -> None:
    has_gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, help="a folder of photos for each class")
    parser.add_argument("--steps", type=int, default=100 if has_gpu else 5)
    parser.add_argument("--batch", type=int, default=128 if has_gpu else 8)
    parser.add_argument("--workers", type=int, default=min(len(os.sched_getaffinity(0)) // 2, 8))
    args = parser.parse_args()
    if min(args.steps, args.batch) < 1 or args.workers < 0:
        parser.error("--steps and --batch must be at least 1, and --workers at least 0")
    device = torch.device("cuda" if has_gpu else "cpu")
    with tempfile.TemporaryDirectory() as scratch:
        if args.root is None:
            write_photos(Path(scratch))
        try:
            compare(args.root or Path(scratch), args.steps, args.batch, args.workers, device)
        except OSError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
