"""Loads JPEG files as for ImageNet, and prints images per second with and without `fuse`."""

import argparse
import functools
import tempfile
import time
from pathlib import Path

import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import datasets, io
from torchvision.transforms import v2

import tvresize_torch as tvr

from . import PHOTO

DECODERS = {
    "PIL": datasets.folder.pil_loader,
    "tensor": functools.partial(io.decode_image, mode=io.ImageReadMode.RGB),
}


def pipeline(training: bool) -> v2.Compose:
    if training:
        geometry = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
    else:
        geometry = [v2.Resize(256), v2.CenterCrop(224)]
    normalize = v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    return v2.Compose([*geometry, v2.ToImage(), v2.ToDtype(torch.float32, scale=True), normalize])


def write_jpegs(folder: Path, count: int) -> None:
    """Parts of the sample photo, at ImageNet's commonest sizes."""
    folder.mkdir()
    with Image.open(PHOTO) as photo:
        for index in range(count):
            crop = tvr.RandomResizedCrop((375, 500) if index % 4 else (500, 375), scale=(0.5, 1))
            crop(photo).save(folder / f"{index}.jpg", quality=90)


def images_per_second(dataset: datasets.ImageFolder, count: int, workers: int) -> float:
    loader = DataLoader(dataset, 16, sampler=range(min(count, len(dataset))), num_workers=workers)
    torch.manual_seed(0)  # the same crops each time
    start = time.perf_counter()
    return sum(len(images) for images, _labels in loader) / (time.perf_counter() - start)


def compare(root: Path, count: int, workers: int) -> None:
    print(f"{'images per second':<24}{'torchvision':>12}{'fused':>10}")
    for decoder, load in DECODERS.items():
        for stage in ["training", "validation"]:
            original = pipeline(stage == "training")
            pair = [
                datasets.ImageFolder(root, transform, loader=load)
                for transform in (original, tvr.fuse(original))
            ]
            rounds = [[images_per_second(data, count, workers) for data in pair] for _ in range(3)]
            before, after = map(max, zip(*rounds, strict=True))
            print(
                f"{f'{stage}, {decoder}':<24}{before:>12.0f}{after:>10.0f}  {after / before:.2f}x"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, help="a folder of JPEG files for each class")
    parser.add_argument("--images", type=int, default=512, help="how many to load")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    if args.images < 1 or args.workers < 0:
        parser.error("--images must be at least 1, and --workers at least 0")
    torch.set_num_threads(1)  # as in a worker
    with tempfile.TemporaryDirectory() as scratch:
        if args.root is None:
            write_jpegs(Path(scratch, "rocket"), args.images)
        try:
            compare(args.root or Path(scratch), args.images, args.workers)
        except OSError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
