"""Resizes a photo, saves the result, and prints the time beside torchvision's."""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image, ImageOps
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

from . import PHOTO


def microseconds(call: Callable[[], torch.Tensor], repeats: int = 20) -> float:
    """Wall time per call, in the best of a few rounds."""
    rounds = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(repeats):
            result = call()
        if result.is_cuda:
            torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) * 1e6 / repeats)
    return min(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, default=PHOTO)
    parser.add_argument("--size", type=int, default=224, help="the length of the short side")
    parser.add_argument("--output", type=Path, default=Path("resized.png"))
    args = parser.parse_args()
    if args.output.resolve() == args.image.resolve():
        parser.error(f"the result would overwrite {args.image}; choose another --output")
    try:
        with Image.open(args.image) as file:
            photo = F.pil_to_tensor(ImageOps.exif_transpose(file).convert("RGB"))
        F.to_pil_image(tvr.resize(photo, args.size)).save(args.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    print(f"{args.image}: {photo.shape[2]}x{photo.shape[1]} to a short side of {args.size}")
    has_gpu = torch.cuda.is_available() and tvr.capi.cuda_architectures()
    for device in ["cpu", "cuda"] if has_gpu else ["cpu"]:
        image = photo.to(device)
        ours = microseconds(functools.partial(tvr.resize, image, args.size))
        theirs = microseconds(functools.partial(F.resize, image, [args.size]))
        print(f"  {device}: {ours:.0f} us, torchvision {theirs:.0f} us ({theirs / ours:.1f}x)")
    print(f"saved {args.output}")


if __name__ == "__main__":
    main()
