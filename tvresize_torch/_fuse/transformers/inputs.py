"""Where a processor's images and clips become deferred: the methods that make them tensors or
arrays with their channels first. For RGB that only moves values."""

import math
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ... import _originals
from .. import check, layouts, sources
from ..calls import DIFFERS
from ..deferred import Deferred
from ..handles import handle_of
from ..layouts import Layout
from ..plan import Plan
from .session import Arguments, Options, Ours, Session, closed

_FIRST, _LAST = "channels_first", "channels_last"
_MOST_CHANNELS = 4  # transformers may take a side this short for the channels

# The type and the layout of what the library makes of each kind of input; None if not its values.
_observed: dict[tuple[Any, ...], tuple[type, Layout] | None] = {}


def process_image(session: Session, method: Any) -> Ours:
    def ours(arguments: Arguments, options: Options) -> Any:
        def run(image: Any) -> Any:
            return closed(method, image, *arguments[1:], **options)

        image = arguments[0]
        order = len(arguments) == 1 and _order(session, image, 3, options.get("input_data_format"))
        start = order and _begin(session, image, order, run, method, options)
        return handle_of(start) if start else run(image)

    return ours


def prepare_videos(session: Session, method: Any) -> Ours:
    def ours(arguments: Arguments, options: Options) -> Any:
        def run(video: Any) -> Any:
            return closed(method, [video], **options)[0]

        # The first clip decides where all have their channels.
        videos, data_format = arguments[0], options.get("input_data_format")
        orders = {_order(session, video, 4, data_format) for video in videos}
        if len(arguments) == 1 and len(orders) == 1 and (order := orders.pop()):
            starts = [_begin(session, video, order, run, method, options) for video in videos]
            if all(starts):
                return [handle_of(start) for start in starts if start]
        return closed(method, *arguments, **options)

    return ours


def gains_nothing(processor: Any, arguments: Any, options: dict[str, Any]) -> bool:
    """Whether a call does nothing to the pixels, or is for tiny images that stay tiny. The library
    has not checked the settings yet, so they may be anything."""

    def does(step: str) -> bool:
        setting = options.get(step, getattr(processor, step, True))
        return setting is not False and setting is not None

    if does("do_resize"):
        size = options.get("size", getattr(processor, "size", None))
        sides: list[Any] = [getattr(size, name, None) for name in ("height", "width")]
        if not ({*map(type, sides)} == {int} and 3 * math.prod(sides) < sources.TINY):
            return False
    elif not (does("do_rescale") or does("do_normalize")):
        return True
    images: Any = arguments[0] if arguments else options.get("images")
    images = images if type(images) in (list, tuple) else [images]
    return all(sources.count_values(image) < sources.TINY for image in images)


def _order(session: Session, image: Any, ndim: int, data_format: Any) -> str | None:
    """Where an RGB image of bytes has its channels. None for any other, or if that is in doubt."""
    takes_gpu = session.device is not None and not session.uses_arrays
    if sources.objection(image, takes_gpu, takes_arrays=True):
        return None
    if isinstance(image, Image.Image):
        if ndim != 3 or data_format is not None:
            return None
        sources.load(image, session.postpones)  # as the library would here
        is_rgb = image.mode == "RGB" and "transparency" not in image.info
        return _LAST if is_rgb and min(image.size) > _MOST_CHANNELS else None
    is_plain = min(image.strides) >= 0 if type(image) is np.ndarray else type(image) is Tensor
    if not is_plain or image.ndim != ndim:  # torch refuses negative strides
        return None
    for order, axis, other in [(_FIRST, -3, -1), (_LAST, -1, -3)]:
        is_clear = data_format is None and image.shape[other] > _MOST_CHANNELS
        if (is_clear or data_format == order) and image.shape[axis] == 3:
            return order
    return None


def _begin(
    session: Session, image: Any, order: str, run: Any, method: Any, options: Options
) -> Deferred | None:
    """`run` is `method` with its `options`, for one image."""
    is_pil = isinstance(image, Image.Image)
    flags = bool(options.get("do_convert_rgb")), bool(options.get("input_data_format"))
    key = type(method.__self__), method.__func__, flags, order, is_pil or type(image)
    if key not in _observed:
        _observed[key] = _originals.untouched(_observe, image, order, run)
    if (observed := _observed[key]) is None:
        session.calls.passed["process_image", DIFFERS] += 1
        return None
    kind, layout = observed
    if is_pil:
        plan = Plan.of(image)
        plan.copies, source = 1, plan.source
        start = Deferred([plan], (), lambda: run(source.pixels), session.calls)
        start.is_new, start.obstacle = True, None if layout in layouts.DENSE else start.obstacle
    else:
        is_tensor = isinstance(image, Tensor)
        is_dense = image.is_contiguous() if is_tensor else image.flags.c_contiguous
        moved = torch.movedim if is_tensor else np.moveaxis
        plan = Plan.of(moved(image, -1, -3) if order == _LAST else image)
        layout = layout if is_dense and 1 not in image.shape else None
        replay = (lambda: run(image.cpu())) if is_tensor else partial(run, image)
        start = Deferred([plan], (), replay, session.calls)
    plan.kind, plan.layout = kind, layout
    start.name = "process_image"
    session.inputs.append(weakref.ref(start))
    return start


def _observe(like: Any, order: str, run: Callable[[Any], Any]) -> tuple[type, Layout] | None:
    expected = check.arrays()[1]
    if isinstance(like, Image.Image):
        sample: Any = check.photo()
    else:
        expected = np.stack([expected, ~expected]) if like.ndim == 4 else expected
        sample = (np.moveaxis(expected, -3, -1) if order == _LAST else expected).copy()
        sample = torch.from_numpy(sample) if isinstance(like, Tensor) else sample
    try:
        result = run(sample)
        is_same = np.asarray(result).dtype == np.uint8 and np.array_equal(result, expected)
    except Exception:  # a release that we do not know may raise anything
        return None
    return (type(result), layouts.of(result)) if is_same else None
