"""`interpolate` inside `torch.compile`.

Dynamo records torch's function as one node, so its graph is what it would be without us. We are
called when that node is traced into operators.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch import Tensor

from .. import _C, _internals
from .._ops import library
from .._version import __version__
from . import agreement, kernels
from .counts import TAKEN

_CACHE_TAG = f"+tvresize-{__version__}"

# Inductor fuses the nearest modes with the kernels around them.
_MODES = frozenset(["linear", "bilinear", "bicubic", "lanczos", "trilinear", "area"])
# With neither a gradient nor antialias, it does so with these too.
FUSED_ON_A_GPU = frozenset(["linear", "bilinear", "bicubic", "trilinear"])
# The least work (csrc/enable/speed.cpp) at which our op wins, by whether on a GPU.
LEAST_WORK = {False: 100_000, True: 100_000_000}
_TUNED = frozenset([torch.float16, torch.bfloat16, torch.float32])


def interpolate(
    original: Callable[..., Tensor],
    input: Any,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: Any,
    recompute_scale_factor: Any,
    antialias: Any,
) -> Tensor | None:
    """Traces torch's function too, for its errors, shape, dtype and strides. If we then return our
    own result, torch's nodes are dead code."""
    if torch.compiler.is_exporting() or type(input) not in _internals.TRACED_TENSORS:
        return None
    _mark_caches()
    options = (mode, align_corners, recompute_scale_factor, antialias)
    theirs = original(input, size, scale_factor, *options)
    sides = theirs.shape[2:]
    factors = agreement.spacing_factors(len(sides), scale_factor, mode, recompute_scale_factor)
    if (
        mode not in _MODES
        or factors is None
        or not input.is_floating_point()
        or _internals.in_func_transform()
        or _internals.in_dual_level()
        or _may_resample_in_place(input.shape[2:], sides, factors)
        or not _wins(input, theirs, mode, bool(antialias))
    ):
        return theirs
    channels_last = _internals.always(theirs.stride(1) < theirs.stride(-1))
    sampling = agreement.sampling(mode, antialias, align_corners, factors, channels_last)
    return library.resample(input.to(theirs.dtype), sides, *sampling)


def _may_resample_in_place(
    sides: Sequence[int], size: Sequence[int], factors: Sequence[float]
) -> bool:
    """Whether an axis may keep its size under a factor other than 1, for any sizes that the graph
    serves. torch's kernels disagree on whether to copy it."""
    return any(
        1 < factor < 2 and not _internals.always(new != old)
        for old, new, factor in zip(sides, size, factors, strict=False)
    )


def _wins(image: Tensor, result: Tensor, mode: str, antialias: bool) -> bool:
    """Whether our op beats Inductor's own code. The example's sizes decide, without a guard."""
    sizes = [_internals.example_size(size) for size in (*image.shape, *result.shape[2:])]
    if None in sizes or kernels.judge_device(image.device) != TAKEN:
        return False
    shape, size = cast(list[int], sizes[: image.ndim]), cast(list[int], sizes[image.ndim :])
    gradient, gpu = result.requires_grad, image.device.index if image.is_cuda else None
    if gradient and image.is_cuda and torch.are_deterministic_algorithms_enabled():
        return True  # torch's gradient raises or crawls
    if mode == "area":
        fused = not gradient
    else:
        reduces = math.prod(shape[2:]) > math.prod(size)
        fused = reduces or (image.is_cuda and mode in FUSED_ON_A_GPU and not gradient)
    if (fused and not antialias) or image.dtype not in _TUNED:
        return False  # Inductor reads only the values that it needs, inside the next kernel
    # Neither answer depends on the strides or the dtype.
    call = _C.Call(shape, shape, size, (), kernels.number_of(mode), antialias, None, gpu)
    return call.has_good_sides() and call.work() >= LEAST_WORK[image.is_cuda]


def _mark_caches() -> None:
    """The caches on disk go by Dynamo's graph, and must not serve our op to a program without us.
    The tag can be one for each thread, so it is set by the thread that compiles."""
    if _CACHE_TAG not in torch.compiler.config.cache_key_tag:
        torch.compiler.config.cache_key_tag += _CACHE_TAG


def unmark_caches() -> None:
    config = torch.compiler.config
    if _CACHE_TAG in config.cache_key_tag:
        config.cache_key_tag = config.cache_key_tag.replace(_CACHE_TAG, "")
