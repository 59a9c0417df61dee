"""Libraries change, so each of our rules is compared with its library's function before it is used.

That happens once in a process, on images so small that no library starts a thread for them.
"""

import random
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .. import _originals
from .._calls import Calls
from . import layouts, render
from .deferred import Deferred, Step
from .sources import CPU

HEIGHT, WIDTH = 13, 18  # the rules for sizes and centres round differently for each
_TO_FLOAT = Step("", lambda plan: plan.convert(torch.float32, Tensor.float), Tensor.float)

_verdicts: dict[Hashable, bool] = {}


def arrays() -> list[np.ndarray]:
    """One `[3, H, W]` image of each layout, and last one that patches fit."""
    noise = bytearray(random.Random(0).randbytes(HEIGHT * WIDTH * 3))
    interleaved = np.frombuffer(noise, np.uint8).reshape(HEIGHT, WIDTH, 3).transpose(2, 0, 1)
    dense = [interleaved, interleaved.copy()]
    return [*dense, *(image[:, 1:, :-1] for image in dense), dense[1][:, 1:]]


def photo() -> Image.Image:
    image = Image.fromarray(arrays()[0].transpose(1, 2, 0))
    image.info["dpi"] = 72, 72
    return image


def tensors() -> list[Tensor]:
    return list(map(torch.from_numpy, arrays()))


def agree(
    ours: Callable[[Any], Any], theirs: Callable[[Any], Any], images: Any, as_floats: bool = False
) -> bool:
    """Whether they agree on every image that `ours` takes. There must be one. For the others, it
    returns a reason."""

    def compare() -> Iterable[bool]:
        for image in images:
            start = Deferred.of(image, Calls())
            own = ours(start.then(_TO_FLOAT) if as_floats else start)
            if not isinstance(own, str):
                yield _is(own, theirs(_TO_FLOAT(image) if as_floats else image))

    try:
        return _originals.untouched(set, compare()) == {True}
    except Exception:  # a release that we do not know may raise anything
        return False


def once(function: Hashable, compare: Callable[[], bool]) -> bool:
    """What `compare` said the first time that this `function` came."""
    if function not in _verdicts:
        _verdicts[function] = compare()
    return _verdicts[function]


def _is(ours: Any, theirs: Any) -> bool:
    """In type, layout, dtype and values."""
    if isinstance(theirs, tuple):
        return len(ours) == len(theirs) and all(map(_is, ours, theirs))
    if type(ours) is Deferred:
        plan, kind = ours.plans[0], type(theirs)
        if plan.kind is not kind:
            return False
        if plan.kind is Image.Image:
            if plan.operations and plan.keeps_info != bool(theirs.info):
                return False
            theirs = np.atleast_3d(np.array(theirs)).transpose(2, 0, 1)
        elif plan.layout is not None and plan.layout != layouts.of(theirs):
            return False
        ours = render.stack(ours.plans, CPU).view(ours.shape)
        theirs = torch.from_numpy(theirs) if isinstance(theirs, np.ndarray) else theirs
    if isinstance(theirs, Tensor):
        return ours.dtype == theirs.dtype and torch.equal(ours, theirs)
    return bool(ours == theirs)
