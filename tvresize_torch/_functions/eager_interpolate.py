"""The short cut of `eager.py`, for `interpolate` on images. It records their gradient itself."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.compiler import is_compiling

from .._arguments import interpolation
from .._arguments.modes import MODES
from .._internals import Function, direct_call, is_watched
from .._ops import autograd, errors, library

_resample = direct_call(library.resample_eager)

# The types that can be remembered by their values.
_NUMBERS = frozenset([int, float])
_SEQUENCES = frozenset([tuple, list, torch.Size])
_FLAGS = frozenset([bool, type(None)])


class _Call(NamedTuple):
    forward: tuple[Any, ...]  # the op's arguments, between the input and the memory format
    backward: tuple[Any, ...]
    sampling: library.Sampling


def attempt(
    input: Tensor,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: Any,
    recompute: Any,
    antialias: Any,
) -> Tensor | None:
    """None leaves the call to the general route, which also words its errors."""
    if is_compiling() or is_watched() or input.is_quantized:
        return None
    shape, given = input.shape, scale_factor if size is None else size
    first, second = given if type(given) in _SEQUENCES and len(given) == 2 else (given, given)
    if not (
        len(shape) == 4
        and (size is None or scale_factor is None)
        and type(first) in _NUMBERS
        and type(second) in _NUMBERS
        and type(mode) is str
        and type(align_corners) in _FLAGS
        and type(recompute) in _FLAGS
        and type(antialias) is bool
        and (not torch.is_autocast_enabled("cuda") if input.is_cuda else input.is_cpu)
    ):
        return None
    call = _read(shape, size is None, first, second, mode, align_corners, recompute, antialias)
    if call is None:
        return None
    if input.requires_grad and torch.is_grad_enabled() and not input.is_inference():
        return Interpolate.apply(input, call)
    return _run(input, call.forward)


@functools.lru_cache(maxsize=1024, typed=True)
def _read(
    shape: torch.Size, scaled: bool, first: float, second: float, mode: str, *flags: Any
) -> _Call | None:
    size, factors = (None, (first, second)) if scaled else ((first, second), None)
    try:
        sides, name, scales = interpolation.read(shape, size, factors, mode, *flags)
    except (TypeError, ValueError, NotImplementedError):
        return None
    if name == "area":
        return None
    align_corners, _, antialias = map(bool, flags)
    rest = (MODES[name].native, antialias, align_corners, *(scales or (0.0, 0.0)))
    coordinates = "align_corners" if align_corners else "default"
    sampling = library.Sampling(name, antialias, coordinates, scales=scales)
    return _Call((*sides, *rest, False), (*shape[2:], *rest, True), sampling)


def _run(input: Tensor, arguments: tuple[Any, ...], channels_last: bool | None = None) -> Tensor:
    try:
        return _resample(input, *arguments, channels_last)
    except errors.RAISED as error:
        errors.raise_if_ours(error, input)
        raise


class Interpolate(Function):
    apply: Callable[..., Tensor]

    @staticmethod
    def forward(ctx: Any, input: Tensor, call: _Call) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.arguments, ctx.sampling = call.backward, call.sampling
        return _run(input, call.forward)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, None]:
        if grad is None:
            return None, None
        if is_compiling() or type(grad) is not Tensor or grad.requires_grad or is_watched():
            transposed = ctx.sampling._replace(transpose=True)
            return autograd.apply(library.resample, transposed, grad, ctx.arguments[:2]), None
        return _run(grad, ctx.arguments, autograd.is_channels_last(grad, 2)), None
