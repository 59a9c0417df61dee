"""`interpolate` on a GPU under `torch.use_deterministic_algorithms(True)`.

There torch's gradients raise, or it computes the result from many slow ops that never reach our
kernels. Our own op takes such a call. torch makes the first of each kind, to show us its result.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.overrides import has_torch_function_unary

from .. import _C, _internals
from .._ops import run
from . import agreement, kernels, plans
from .counts import NOT_OFFERED, TAKEN

_MODES = ("linear", "bilinear", "bicubic", "trilinear", "area")


@dataclass(frozen=True)
class _Options:
    """The arguments after the input. They are compared as text, which tells 2 from 2.0."""

    text: str
    values: tuple[Any, ...] = field(compare=False)


def attempt(original: Callable[..., Tensor], input: Any, *options: Any) -> Tensor | None:
    """None leaves the call to torch's ops."""
    if not (options[2] in _MODES and _is_ours(input)):
        return None
    plan = plans.recall(_decide, input, original, _Options(repr(options), options))
    if isinstance(plan, str):
        return None
    if _needs_gradient(input) and _internals.saved_tensor_hooks(False):
        # `checkpoint` may run this again after `disable`, and expects the same tensors to be saved.
        original(input, *options)
    return plan(input)


def _is_ours(input: Any) -> bool:
    return (
        isinstance(input, Tensor)
        and not (has_torch_function_unary(input) or _internals.is_watched())
        and type(input).__torch_dispatch__ is Tensor.__torch_dispatch__
        and input.is_cuda
        and input.is_floating_point()
        and not input.is_nested
    )


def _needs_gradient(input: Tensor) -> bool:
    return input.requires_grad and torch.is_grad_enabled()


def _decide(input: Tensor, original: Callable[..., Tensor], options: _Options) -> plans.Plan:
    try:
        _C.open_gate()
        theirs = original(input.detach(), *options.values)
    finally:
        reaches_kernels = _C.close_gate() is not None
    _, scale_factor, mode, align_corners, recompute, antialias = options.values
    shape, strides, dtype, size = theirs.shape, theirs.stride(), theirs.dtype, theirs.shape[2:]
    factors = agreement.spacing_factors(len(size), scale_factor, mode, recompute)
    if factors is None or (reaches_kernels and not _needs_gradient(input)):
        return NOT_OFFERED
    if (verdict := kernels.judge_device(input.device)) == TAKEN:
        verdict = kernels.describe(input, size, mode, bool(antialias), factors).against_nothing()
    if verdict != TAKEN:
        return verdict
    channels_last = not theirs.is_contiguous()
    sampling = agreement.sampling(mode, antialias, align_corners, factors, channels_last)

    def plan(input: Tensor) -> Tensor:
        result = run.resample(input.to(dtype), size, *sampling)
        # They can differ where a dimension has one entry.
        return result if result.stride() == strides else result.as_strided(shape, strides)

    return plan
