"""The self-check of an image or video processor."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from transformers import BaseVideoProcessor

from .. import check
from ..unfit import Unfit


def trace(*call: Any) -> Callable[[], Any]:
    from . import tracing  # only here may it fail, under a transformers without the two back ends

    return tracing.trace(*call)


def obstacle(processor: Any) -> str | None:
    """Why it cannot be fused as it is set up. None if some small call fuses and none differs."""
    reason: str | None = "it refuses the test images"
    for inputs, form in _calls(processor):
        options = {"return_tensors": form, "device": None}
        try:
            with check.unnoticed():
                theirs = processor.preprocess(inputs, **options)
        except Exception:
            continue
        try:
            with check.unnoticed():
                ours = trace(processor, [inputs], options, None)
        except Exception as error:
            words = str(error) if isinstance(error, Unfit) else "it uses the pixels in its own way"
            reason = reason and words
            continue
        if not _gives(ours, theirs):
            return check.DIFFERS
        reason = None
    return reason


def _gives(carry_out: Callable[[], Any], expected: Any) -> bool:
    try:
        return check.same(carry_out(), expected)
    except ValueError:  # from converting what the original does not convert
        return False


def _calls(processor: Any) -> Iterator[tuple[Any, str | None]]:
    wide, tall = photos = check.photos()
    if isinstance(processor, BaseVideoProcessor):
        yield [np.stack([frame, ~frame, frame[::-1]]) for frame in map(np.array, photos)], "pt"
    else:
        yield from [(photos, None), ([wide], "pt"), ([np.array(tall)], "np")]
