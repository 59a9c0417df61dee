"""CV-CUDA's resize operators, as peers. Where it is not installed there are none."""

import functools
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ..harness import gpu
from ..harness.trial import Call
from .images import RADIUS, Workload

INSTALLED = importlib.util.find_spec("cvcuda") is not None


def calls_on_images(case: Workload, images: Sequence[Tensor]) -> dict[str, Call]:
    if not INSTALLED:
        return {}
    import cvcuda

    interp = {
        "nearest": cvcuda.Interp.NEAREST_FLOOR,
        "nearest-exact": cvcuda.Interp.NEAREST,
        "bilinear": cvcuda.Interp.LINEAR,
        "bicubic": cvcuda.Interp.CUBIC,
    }[case.mode]
    # The older two operators have one nearest mode, and get planes as one-channel images.
    older = interp if case.mode in RADIUS else cvcuda.Interp.NEAREST
    n, c, h, w = case.shape
    shape = (n, *case.size, c) if case.interleaved else (n * c, *case.size, 1)

    def as_nhwc(image: Tensor) -> Any:
        pixels = image.permute(0, 2, 3, 1) if case.interleaved else image.view(n * c, h, w, 1)
        return cvcuda.as_tensor(pixels, "NHWC")

    def as_it_lies(image: Tensor) -> Any:
        return as_nhwc(image) if case.interleaved else cvcuda.as_tensor(image, "NCHW")

    def call(wrap: Callable[[Tensor], Any], resize: Callable[[Any], Any]) -> Call:
        """Wraps each input on first use: untimed, but where a refusal is caught."""
        wrapped = functools.cache(lambda: gpu.rotating(resize, list(map(wrap, images))))
        return lambda: wrapped()()

    calls = {
        "cvcuda.tvresize": call(
            as_it_lies, lambda x: cvcuda.tvresize(x, case.size, interp, antialias=case.antialias)
        ),
        "cvcuda.hq_resize": call(
            as_nhwc,
            lambda x: cvcuda.hq_resize(x, case.size, antialias=case.antialias, interpolation=older),
        ),
    }
    if not case.antialias:
        calls["cvcuda.resize"] = call(as_nhwc, lambda x: cvcuda.resize(x, shape, older))
    return calls


def calls_on_batches(batches: Sequence[list[Tensor]], size: list[int]) -> dict[str, Call]:
    """Its batch operator, which takes interleaved images only and does not normalise."""
    if not INSTALLED:
        return {}
    import cvcuda

    wrapped = [
        cvcuda.as_images([image.permute(1, 2, 0).contiguous() for image in batch])
        for batch in batches
    ]
    return {"cvcuda.tvresize": gpu.rotating(lambda batch: cvcuda.tvresize(batch, size), wrapped)}
