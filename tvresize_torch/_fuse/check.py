"""What the self-checks share: their images, their comparison and their warning."""

import contextlib
import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

DIFFERS = "fused and original results differed on a test image"


def photos() -> list[Image.Image]:
    """Noise, at sides for which the rules for sizes and centres round in different ways."""
    noise = random.Random(0)
    sides = [(61, 47), (38, 51)]
    return [Image.frombytes("RGB", (w, h), noise.randbytes(3 * w * h)) for w, h in sides]


def bookmark() -> Callable[[], None]:
    """A function that puts the random generators back to where they are now."""
    states = torch.get_rng_state(), random.getstate(), np.random.get_state()

    def rewind() -> None:
        torch.set_rng_state(states[0])
        random.setstate(states[1])
        np.random.set_state(states[2])

    return rewind


@contextlib.contextmanager
def unnoticed() -> Iterator[None]:
    """Seeds the random generators and hides warnings, and puts both back afterwards."""
    rewind = bookmark()
    torch.default_generator.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        rewind()


def next_numbers() -> tuple[float, float]:
    """They tell whether two runs have drawn alike."""
    return torch.rand(1, device="cpu").item(), random.random()


def same(ours: Any, theirs: Any) -> bool:
    """In type, dtype, shape and values, at any depth."""
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, Tensor):
        return ours.dtype == theirs.dtype and torch.equal(ours, theirs)
    if isinstance(ours, (np.ndarray, Image.Image)):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        return ours.dtype == theirs.dtype and np.array_equal(ours, theirs)
    if isinstance(ours, Mapping):
        return list(ours) == list(theirs) and all(same(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, (list, tuple)):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    return bool(ours == theirs)


def warn(pipeline: Any) -> None:
    warnings.warn(
        f"tvresize_torch.fuse: this {type(pipeline).__name__} runs unfused, because {DIFFERS}",
        RuntimeWarning,
        stacklevel=2,
    )
