"""Gradients for the resize ops.

`torch.library.register_autograd` drops forward-mode tangents and fails under `torch.func`. So each
op gets an Autograd kernel that does what a built-in operator's does: it records one level of
differentiation and redispatches, and `torch.func` calls it once for each level.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _internals
from .._arguments.images import is_channels_last
from .._internals import Op, in_func_transform, is_differentiated
from . import for_onnx, library, run
from .run import Call, register_autograd


def needs_grad(tensors: Sequence[Tensor]) -> bool:
    """Whether any of `tensors` needs a gradient, or a `torch.func` transform might ask for one."""
    return in_func_transform() or is_differentiated(tensors)


def pass_on(below: Call, *arguments: Any) -> Tensor:
    """For a `forward`, where both modes are off. The outer levels of `torch.func` need them."""
    if not in_func_transform():
        return below(*arguments)
    with torch.enable_grad(), _internals.forward_grad_enabled(True):
        return below(*arguments)


def record(function: Any, *arguments: Any) -> Tensor:
    """`function.apply`, at the innermost level alone."""
    if not in_func_transform():
        return function.apply(*arguments)
    with _internals.single_level():
        return function.apply(*arguments)


def _resample(ctx: Any, input: Tensor, size: Sequence[int], transpose: bool) -> Tensor:
    """The map that `ctx` recorded, or its transpose."""
    *shared, transposed, _, rule, threads = library.LINEAR[ctx.op](*ctx.rest)
    last = is_channels_last(input, len(size))
    return run.resample(input, size, *shared, transposed != transpose, last, rule, threads)


class Resize(_internals.Function):
    """A linear map: it is its own derivative, and its transpose is its gradient."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, op: Op, below: Call, size: Any, rest: Any) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.op, ctx.size, ctx.rest, ctx.shape = op, size, rest, input.shape
        return pass_on(below, input, size, *rest)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, ...]:
        sides = ctx.shape[-len(ctx.size) :]
        return None if grad is None else _resample(ctx, grad, sides, True), None, None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: None) -> Tensor:
        return _resample(ctx, tangent, ctx.size, False)


def _differentiate(op: Op, below: Call, input: Tensor, size: Any, *rest: Any) -> Tensor:
    if type(input) is Tensor:
        is_recorded = input.requires_grad and torch.is_grad_enabled()
        if not (is_recorded or in_func_transform() or _internals.may_have_tangent(input)):
            return below(input, size, *rest)
    elif library.LINEAR[op] is library.Sampling and type(input) in _internals.TRACED_TENSORS:
        # The ONNX exporter traces an exported program again, and this is our one hook into that.
        same = for_onnx.restate(input, size, library.Sampling(*rest))
        if same is not None:
            return same
    return record(Resize, input, op, below, size, rest)


def _vmap(op: Op, _: Any, dims: Any, input: Tensor, *args: Any) -> tuple[Tensor, int]:
    library.check_shapes(op, input.ndim - 1, args[0])
    return op(input.movedim(dims[0], 0), *args), 0


def _refuse_gradients(advice: str, _: Op, below: Call, *args: Any) -> Any:
    values = [v for arg in args for v in (arg if isinstance(arg, list) else [arg])]
    if is_differentiated([value for value in values if isinstance(value, Tensor)]):
        raise RuntimeError(f"a tensor here needs a gradient, but {advice}")
    return below(*args)


for _op in library.LINEAR:
    register_autograd(_op, _differentiate)
    torch.library.register_vmap(_op, functools.partial(_vmap, _op))
for _op, _advice in {
    library.resize_into: "out= does not support gradients",
    library.resize_list: "this op gives none; tvresize_torch.resize_batch does",
    **dict.fromkeys(
        [library.preprocess, library.preprocess_into, library.check_preprocess],
        "preprocess gives none; detach it, or use resize_batch",
    ),
}.items():
    register_autograd(_op, functools.partial(_refuse_gradients, _advice))
