"""The shape and the derivatives of `correlate`.

The op and its kernel gradient are both linear in each of two arguments, and each one's derivatives
are made of the two, so they differentiate to any order. autograd.py explains the registration.
"""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from .. import _internals
from .._internals import Op, surely
from . import autograd, library, run

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_VALUES_PER_TRANSFORM = 1 << 24  # bounds the memory of the kernel gradient for a large batch

library.registry.define("_correlate_kernel_gradient(Tensor input, Tensor grad, int rank) -> Tensor")
_kernel_gradient = torch.ops.tvresize._correlate_kernel_gradient.default


# ---- Shapes ----


def _shrunk(input: Tensor, window: Tensor, rank: int) -> list[int]:
    return [input.shape[d] - window.shape[d] + 1 for d in range(-rank, 0)]


def _check_ranks(input: int, kernel: int) -> None:
    if not 1 <= kernel <= 3:
        raise ValueError(f"kernel must have 1, 2 or 3 dimensions, but has {kernel}")
    if input < kernel:
        raise ValueError(
            f"input must have at least the kernel's {kernel} dimensions, but has {input}"
        )


def _fake_correlate(input: Tensor, kernel: Tensor) -> Tensor:
    _check_ranks(input.ndim, kernel.ndim)
    for d in range(-1, -kernel.ndim - 1, -1):
        if surely(kernel.shape[d] < 1):
            raise ValueError(f"kernel is empty in dimension {d}")
        if surely(kernel.shape[d] > input.shape[d]):
            raise ValueError(
                f"kernel is larger than the input in dimension {d}: "
                f"{kernel.shape[d]} > {input.shape[d]}"
            )
    if input.dtype not in _DTYPES:
        raise ValueError(f"input must be float32, float16 or bfloat16, got {input.dtype}")
    if kernel.dtype != input.dtype:
        raise ValueError(f"kernel has dtype {kernel.dtype} but the input has {input.dtype}")
    if kernel.device != input.device:
        raise ValueError("kernel is not on the input's device")
    return input.new_empty([*input.shape[: -kernel.ndim], *_shrunk(input, kernel, kernel.ndim)])


def _fake_kernel_gradient(input: Tensor, grad: Tensor, rank: int) -> Tensor:
    return input.new_empty(_shrunk(input, grad, rank))


# ---- Derivatives ----


def _input_gradient(grad: Tensor, kernel: Tensor) -> Tensor:
    margins = [taps - 1 for taps in reversed(kernel.shape) for _side in range(2)]
    return run.correlate(
        torch.nn.functional.pad(grad, margins), kernel.flip(list(range(kernel.ndim)))
    )


def _kernel_gradient_by_fft(input: Tensor, grad: Tensor, rank: int) -> Tensor:
    """Correlates each input with its own `grad`, and sums over the batch.

    These are few sums of very many terms, which suits neither our tiles nor float32. Transforms in
    float64 take the same time for any kernel, repeat to the bit, and are beyond the reach of TF32.
    """
    result = _fake_kernel_gradient(input, grad, rank)
    if input.numel() == 0:
        return result.zero_()
    sides = input.shape[-rank:]
    step = max(_VALUES_PER_TRANSFORM // math.prod(sides), 1)
    inputs, grads = (t.reshape(-1, *t.shape[-rank:]).split(step) for t in (input, grad))

    def transform(values: Tensor) -> Tensor:
        return torch.fft.rfftn(values.double(), sides)

    # Under a dispatch mode, the mark that `conj` leaves would be ignored here.
    spectrum = sum(
        transform(x).mul_(transform(g).conj_physical_()).sum(0)
        for x, g in zip(inputs, grads, strict=True)
    )
    return result.copy_(torch.fft.irfftn(spectrum, sides)[tuple(map(slice, result.shape))])


class Correlate(_internals.Function):
    """Either op. `other` is the kernel of the first, and `grad` of the second."""

    @staticmethod
    def forward(
        ctx: Any, input: Tensor, other: Tensor, op: Op, below: run.Call, rest: Any
    ) -> Tensor:
        ctx.op, ctx.rest = op, rest
        ctx.set_materialize_grads(False)
        needs_input, needs_other = ctx.needs_input_grad[:2]
        ctx.save_for_backward(input if needs_other else None, other if needs_input else None)
        ctx.save_for_forward(input, other)
        ctx.rank = other.ndim
        return autograd.pass_on(below, input, other, *rest)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, ...]:
        input, other = ctx.saved_tensors
        to_input = to_other = None
        forward = ctx.op is library.correlate
        if grad is not None and other is not None:
            to_input = _input_gradient(grad, other) if forward else _input_gradient(other, grad)
        if grad is not None and input is not None:
            to_other = (
                _kernel_gradient(input, grad, ctx.rank) if forward else run.correlate(input, grad)
            )
        return to_input, to_other, None, None, None

    @staticmethod
    def jvp(ctx: Any, d_input: Tensor | None, d_other: Tensor | None, *_: None) -> Tensor:
        input, other = ctx.saved_tensors
        pairs = [(d_input, other), (input, d_other)]
        terms = [ctx.op(a, b, *ctx.rest) for a, b in pairs if a is not None and b is not None]
        return functools.reduce(torch.add, terms)


def _differentiate(op: Op, below: run.Call, input: Tensor, other: Tensor, *rest: int) -> Tensor:
    return autograd.record(Correlate, input, other, op, below, rest)


def _vmap(
    op: Op, info: Any, dims: Any, input: Tensor, other: Tensor, *rest: int
) -> tuple[Tensor, int]:
    if op is library.correlate and dims[1] is None:
        _check_ranks(input.ndim - 1, other.ndim)
        return op(input.movedim(dims[0], 0), other), 0
    inputs, others = (
        [tensor] * info.batch_size if dim is None else tensor.unbind(dim)
        for tensor, dim in zip((input, other), dims, strict=False)
    )
    return torch.stack([op(*pair, *rest) for pair in zip(inputs, others, strict=True)]), 0


library.registry.impl(_kernel_gradient, _kernel_gradient_by_fft, "CompositeExplicitAutograd")
for _op, _fake in ((library.correlate, _fake_correlate), (_kernel_gradient, _fake_kernel_gradient)):
    torch.library.register_fake(_op, _fake)
    torch.library.register_vmap(_op, functools.partial(_vmap, _op))
    run.register_autograd(_op, _differentiate)
