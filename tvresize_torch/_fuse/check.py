"""Libraries change, so each of our rules is compared with its library's function before it is used.

That happens once in a process, on images so small that no library starts a thread for them.
"""

import random
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .. import _originals
from . import render
from .calls import Calls
from .deferred import CPU, Deferred
from .sources import layout_of

HEIGHT, WIDTH = 13, 18  # the rules for sizes and centres round differently for each


def pixels() -> np.ndarray:
    """`[H, W, 3]` bytes of noise."""
    noise = bytearray(random.Random(0).randbytes(HEIGHT * WIDTH * 3))
    return np.frombuffer(noise, np.uint8).reshape(HEIGHT, WIDTH, 3)


def photo() -> Image.Image:
    return Image.fromarray(pixels())


def arrays() -> list[np.ndarray]:
    """One `[3, H, W]` image of each layout."""
    interleaved = pixels().transpose(2, 0, 1)
    dense = [interleaved, interleaved.copy()]
    return [*dense, *(image[:, 1:, :-1] for image in dense)]


def tensors() -> list[Tensor]:
    return list(map(torch.from_numpy, arrays()))


def agree(
    ours: Callable[[Deferred], Any], theirs: Callable[[Any], Any], images: Iterable[Any]
) -> bool:
    """Whether they agree on every image that `ours` takes. There must be one. For the others, it
    returns a reason."""

    def compare() -> list[bool]:
        results = [(image, ours(Deferred.of(image, Calls()))) for image in images]
        return [_is(own, theirs(image)) for image, own in results if not isinstance(own, str)]

    try:
        verdicts = _originals.untouched(compare)
    except Exception:  # a release that we do not know may raise anything
        return False
    return bool(verdicts) and all(verdicts)


def _is(ours: Any, theirs: Any) -> bool:
    """In type, layout, dtype and values."""
    if isinstance(theirs, tuple):
        return len(ours) == len(theirs) and all(map(_is, ours, theirs))
    if type(ours) is Deferred:
        plan, kind = ours.plans[0], type(theirs)
        if plan.kind is not kind:
            return False
        if plan.kind is Image.Image:
            theirs = np.array(theirs).transpose(2, 0, 1)
        elif plan.layout is not None and plan.layout != layout_of(theirs):
            return False
        ours = render.stack(ours.plans, CPU).view(ours.shape)
        theirs = torch.from_numpy(theirs) if isinstance(theirs, np.ndarray) else theirs
    if isinstance(theirs, Tensor):
        return ours.dtype == theirs.dtype and torch.equal(ours, theirs)
    return bool(ours == theirs)
