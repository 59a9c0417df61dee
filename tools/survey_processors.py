"""Tries `fuse` on every image processor in the installed transformers, and prints which are fused.

A class counts as fused when, with default settings, one call of ours makes `pixel_values` from RGB
photos. The exit status is 1 if any class gives other results than it does unfused.
"""

import argparse
import collections
import random
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

import tvresize_torch as tvr
from examples import PHOTO

from .fused_calls import our_results

FUSED, PARTLY, NOT_FUSED, SKIPPED, DIFFERENT = (
    "fused",
    "partly",
    "not fused",
    "skipped",
    "DIFFERENT",
)


def class_names() -> list[str]:
    named = [name for name in dir(transformers) if re.search("ImageProcessor(Pil)?$", name)]
    return [name for name in named if not name.startswith(("Auto", "Base"))]


def verdict(name: str, photos: list[Image.Image]) -> tuple[str, str]:
    """One of the words above, and the reason for it."""
    try:
        processor = getattr(transformers, name)()
        theirs = _seeded(processor, photos)
    except Exception as error:
        return SKIPPED, f"the original raises {type(error).__name__}"
    fused = tvr.fuse(processor)
    with our_results() as results:
        ours = _seeded(fused, photos)
    if not _same(ours, theirs):
        return DIFFERENT, ""
    pixels = ours.get("pixel_values") if isinstance(ours, Mapping) else None
    if len(results) == 1 and isinstance(pixels, Tensor) and pixels.is_set_to(results[0]):
        return FUSED, ""
    reasons = "; ".join(f"{step}: {reason}" for step, reason in fused.calls.passed)
    return PARTLY if results else NOT_FUSED, f"({reasons})"


def _seeded(processor: Any, photos: list[Image.Image]) -> Any:
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    return processor(photos, return_tensors="pt")


def _same(ours: Any, theirs: Any) -> bool:
    """In type, dtype, shape and values, at any depth."""
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, Tensor):
        return ours.dtype == theirs.dtype and torch.equal(ours, theirs)
    if isinstance(ours, np.ndarray):
        return ours.dtype == theirs.dtype and np.array_equal(ours, theirs)
    if isinstance(ours, Mapping):
        return list(ours) == list(theirs) and all(_same(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, (list, tuple)):
        return len(ours) == len(theirs) and all(map(_same, ours, theirs))
    return bool(ours == theirs)


def survey(names: list[str]) -> Iterator[tuple[str, str, str]]:
    with Image.open(PHOTO) as photo:
        photos = [photo.resize(sides) for sides in [(500, 375), (333, 499)]]
    for name in names:
        outcome = verdict(name, photos)
        if outcome[0] == SKIPPED:  # some cannot stack photos of different shapes
            outcome = verdict(name, [photos[0], photos[0].rotate(180)])
        yield name, *outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only classes whose names match")
    pattern = parser.parse_args().pattern
    transformers.logging.set_verbosity_error()
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for name, word, reason in survey([name for name in class_names() if re.search(pattern, name)]):
        print(f"{name:<48}{word} {reason}".rstrip(), flush=True)
        counts["PIL" if name.endswith("Pil") else "torchvision"][word] += 1
    print(f"\ntransformers {transformers.__version__}")
    for back_end, words in counts.items():
        print(f"{back_end} back end:", ", ".join(f"{n} {word}" for word, n in words.most_common()))
    sys.exit(any(words[DIFFERENT] for words in counts.values()))


if __name__ == "__main__":
    main()
