"""`interpolate` inside `torch.compile`.

Dynamo records torch's function as one node, so its graph is what it would be without us. We are
called when that node is traced into operators.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _internals
from .._ops import library
from .._version import __version__
from . import agreement, speed

_CACHE_TAG = f"+tvresize-{__version__}"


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
    by_size = scale_factor is None or recompute_scale_factor or mode == "area"
    factors: Any = () if by_size else scale_factor
    if not isinstance(factors, (list, tuple)):
        factors = (factors,) * len(sides)
    is_image = len(sides) == 2 and mode in speed.MODES
    if (
        not (is_image or (len(sides), mode) in speed.RANK_COSTS)
        or not input.is_floating_point()
        or _internals.in_func_transform()
        or _internals.in_dual_level()
        or any(type(factor) not in (int, float) for factor in factors)
        or agreement.may_resample_in_place(input.shape[2:], sides, factors)
        or not speed.graph_wins(input, theirs, mode, antialias)
    ):
        return theirs
    channels_last = _internals.always(theirs.stride(1) < theirs.stride(-1))
    sampling = agreement.sampling(mode, antialias, bool(align_corners), factors, channels_last)
    op = library.resample if is_image else library.resample_nd
    return op(input.to(theirs.dtype), sides, *sampling)


def _mark_caches() -> None:
    """The caches on disk go by Dynamo's graph, and must not serve our op to a program without us.
    The tag can be one for each thread, so it is set by the thread that compiles."""
    if _CACHE_TAG not in torch.compiler.config.cache_key_tag:
        torch.compiler.config.cache_key_tag += _CACHE_TAG


def unmark_caches() -> None:
    config = torch.compiler.config
    if _CACHE_TAG in config.cache_key_tag:
        config.cache_key_tag = config.cache_key_tag.replace(_CACHE_TAG, "")
