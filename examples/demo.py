"""Takes JPEG files to a model's batches with a DataLoader, before and after one added line."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, RandomSampler

import tvresize_torch as tvr

from .imagenet_loader import TRANSFORM, write_photos


class Photos(Dataset[Tensor]):
    def __init__(self, folder: Path) -> None:
        self.paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Tensor:
        try:
            with Image.open(self.paths[index]) as photo:
                return TRANSFORM(photo.convert("RGB"))
        except OSError as error:
            raise OSError(f"cannot read {self.paths[index]}: {error}") from None


def give_equal_batches(before: DataLoader[Tensor], after: DataLoader[Tensor]) -> bool:
    epochs = []
    for loader in (before, after):
        torch.manual_seed(0)  # the same order, crops and flips
        epochs.append(iter(loader))
    return all(torch.equal(old.to(new.device), new) for old, new in zip(*epochs, strict=True))


def images_a_second(loader: DataLoader[Tensor], device: str) -> float:
    """Over one epoch, until its last batch is on the device."""
    start = time.perf_counter()
    count = sum(len(batch.to(device, non_blocking=True)) for batch in loader)
    if device == "cuda":
        torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


def compare(photos: Photos, device: str) -> None:
    on_gpu = device == "cuda"
    batch, batches = 64 if on_gpu else 8, 64
    workers = min(max(len(os.sched_getaffinity(0)) - 1, 1), 8 if on_gpu else 2)
    print(f"From JPEG files to {batches} batches of [{batch}, 3, 224, 224]: cropped and flipped at")
    print(f"random, and normalised. Files: {len(photos):,}. Workers: {workers}.\n", flush=True)

    before = DataLoader(
        photos,
        batch,
        sampler=RandomSampler(photos, num_samples=batch * batches),
        num_workers=workers,
        pin_memory=on_gpu,
        persistent_workers=True,  # so that starting them is not timed
    )
    after = tvr.fuse(before, device)  # the one added line

    if not give_equal_batches(before, after):
        sys.exit("The batches differ. That is a bug in tvresize-torch.")
    old, new = images_a_second(before, device), images_a_second(after, device)
    line = f'loader = tvr.fuse(loader, "{device}")'
    print(f"  before  {'loader = DataLoader(...)':35}{old:7,.0f} images a second")
    print(f"  after   {line:35}{new:7,.0f} images a second ({new / old:.1f}x)\n")
    print("The batches are equal, bit for bit. The rates are from one epoch, with no model.")
    if on_gpu:
        decoded, total = after.calls.taken["JPEG"], 2 * batch * batches
        print(f"The {torch.cuda.get_device_name()} decoded {decoded / total:.0%} of the images.")
    else:
        print("No GPU is in use, so the workers still decode, and only the transforms gain.")
    for (name, reason), count in after.calls.passed.items():
        print(f"Not fused, {count:,} times: {name}: {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="default: parts of the sample photo")
    args = parser.parse_args()
    has_gpu = torch.cuda.is_available() and tvr.capi.cuda_architectures()
    with tempfile.TemporaryDirectory() as scratch:
        if args.folder is None:
            write_photos(Path(scratch))
        photos = Photos(args.folder or Path(scratch))
        if not photos.paths:
            parser.error(f"{args.folder} is not a folder with JPEG files")
        try:
            compare(photos, "cuda" if has_gpu else "cpu")
        except OSError as error:
            parser.error(str(error).strip().splitlines()[-1])  # a worker's traceback comes first


if __name__ == "__main__":
    main()
