"""Gradients for the resize ops.

`torch.library.register_autograd` drops forward-mode tangents and fails under `torch.func`. So each
op gets an Autograd kernel that does what a built-in operator's does: it records one level of
differentiation and redispatches, and `torch.func` calls it once for each level.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _internals
from .._arguments.images import is_interleaved
from .._internals import Keys, Op, in_func_transform, surely
from . import calls, errors, for_onnx, library
from .calls import is_inert


def is_differentiated(tensors: Sequence[Tensor]) -> bool:
    """Whether any has a reverse or a forward gradient at the innermost level."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return True
    return _internals.in_dual_level() and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
    )


def needs_grad(tensors: Sequence[Tensor]) -> bool:
    """Whether any of `tensors` needs a gradient, or a `torch.func` transform might ask for one."""
    return in_func_transform() or is_differentiated(tensors)


def redispatch(op: Op, keys: Keys, *args: Any, **kwargs: Any) -> Any:
    """Passes a call on from an Autograd kernel, our one hook into an op that is called by hand."""
    try:
        with _internals.below_autograd():
            return op.redispatch(_internals.after_autograd(keys), *args, **kwargs)
    except errors.RAISED as error:
        errors.raise_if_ours(error, args[0])
        raise


def is_channels_last(input: Tensor, axes: int) -> bool:
    """As in torch, only if the strides grow from C over W and H to D."""
    if not is_interleaved(input, axes=axes):
        return False
    least = input.shape[-axes - 1]
    for axis in range(-1, -axes - 1, -1):
        if surely(input.stride(axis) < least):
            return False
        least = input.stride(axis) * input.shape[axis]
    return True


def apply(op: Op, sampling: library.Sampling, input: Tensor, size: Sequence[int]) -> Tensor:
    resample = calls.resample_nd if op is library.resample_nd else calls.resample
    last = is_channels_last(input, len(size))
    return resample(input, size, *sampling._replace(channels_last=last))


class Resize(_internals.Function):
    """A linear map: it is its own derivative, and its transpose is its gradient."""

    apply: Callable[..., Tensor]

    @staticmethod
    def forward(ctx: Any, input: Tensor, op: Op, keys: Keys, args: Any) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.size, *rest = args
        ctx.op, ctx.input_size = op, input.shape[-library.axes_of(op, ctx.size) :]
        ctx.sampling = library.LINEAR[op](*rest)
        if not in_func_transform():
            return redispatch(op, keys, input, *args)
        # `apply` has turned both modes off, but the outer levels of `torch.func` need them.
        with torch.enable_grad(), _internals.forward_grad_enabled(True):
            return redispatch(op, keys, input, *args)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, None, None, None]:
        if grad is None:
            return None, None, None, None
        transposed = ctx.sampling._replace(transpose=not ctx.sampling.transpose)
        return apply(ctx.op, transposed, grad, ctx.input_size), None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: None) -> Tensor:
        return apply(ctx.op, ctx.sampling, tangent, ctx.size)


def _differentiate(op: Op, keys: Keys, input: Tensor, *args: Any) -> Tensor:
    if op is library.resample_nd and type(input) in _internals.TRACED_TENSORS:
        # The ONNX exporter traces an exported program again, and this is our one hook into that.
        same = for_onnx.restate(input, args[0], library.Sampling(*args[1:]))
        if same is not None:
            return same
    if is_inert(input) and not _internals.may_have_tangent(input):
        return redispatch(op, keys, input, *args)
    if not in_func_transform():
        return Resize.apply(input, op, keys, args)
    with _internals.single_level():
        return Resize.apply(input, op, keys, args)


def _vmap(op: Op, _: Any, dims: Any, input: Tensor, *args: Any) -> tuple[Tensor, int]:
    library.check_shapes(op, input.ndim - 1, args[0])
    return op(input.movedim(dims[0], 0), *args), 0


def _refuse_gradients(op: Op, advice: str) -> None:
    """Makes `op` raise when an argument needs a gradient."""

    def kernel(keys: Keys, *args: Any, **kwargs: Any) -> Any:
        values = [v for arg in args for v in (arg if isinstance(arg, list) else [arg])]
        if is_differentiated([value for value in values if isinstance(value, Tensor)]):
            raise RuntimeError(f"a tensor here needs a gradient, but {advice}")
        return redispatch(op, keys, *args, **kwargs)

    library.registry.impl(op, kernel, "Autograd", with_keyset=True)


for _op in library.LINEAR:
    library.registry.impl(_op, functools.partial(_differentiate, _op), "Autograd", with_keyset=True)
    torch.library.register_vmap(_op, functools.partial(_vmap, _op))
_refuse_gradients(library.resize_into, "out= does not support gradients")
for _op in (library.resize_list, library.resize_batch, library.resize_batch_eager):
    _refuse_gradients(_op, "this op gives none; tvresize_torch.resize_batch does")
for _op in (library.preprocess, library.preprocess_into, library.check_preprocess):
    _refuse_gradients(_op, "preprocess gives none; detach it, or use resize_batch")
for _op in (library.resize_eager, library.resample_eager):
    library.registry.impl(_op, torch.library.fallthrough_kernel, "Autograd")
