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
from torch._C import DispatchKeySet, _are_functorch_transforms_active, _AutoDispatchBelowAutograd
from torch._functorch.utils import enable_single_level_autograd_function
from torch._ops import OpOverload
from torch.autograd import forward_ad

from .. import _ops
from .calls import is_inert, resample

_library = torch.library.Library("tvresize", "IMPL")


def is_differentiated(tensors: Sequence[Tensor]) -> bool:
    """Whether any has a reverse or a forward gradient at the innermost level."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return True
    return forward_ad._current_level >= 0 and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
    )


def needs_grad(tensors: Sequence[Tensor]) -> bool:
    """Whether any of `tensors` needs a gradient, or a `torch.func` transform might ask for one."""
    return _are_functorch_transforms_active() or is_differentiated(tensors)


def redispatch(op: OpOverload, keys: DispatchKeySet, *args: Any, **kwargs: Any) -> Any:
    with _AutoDispatchBelowAutograd():
        return op.redispatch(keys & torch._C._after_autograd_keyset, *args, **kwargs)


class Resize(torch.autograd.function._SingleLevelFunction):
    """A linear map: it is its own derivative, and its transpose is its gradient."""

    apply: Callable[..., Tensor]

    @staticmethod
    def forward(ctx: Any, input: Tensor, op: OpOverload, keys: DispatchKeySet, args: Any) -> Tensor:
        ctx.input_size = input.shape[-2:]
        ctx.size, *rest = args
        ctx.sampling = _ops.LINEAR[op](*rest)
        if not _are_functorch_transforms_active():
            return redispatch(op, keys, input, *args)
        # `apply` has turned both modes off, but the outer levels of `torch.func` need them.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            return redispatch(op, keys, input, *args)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        transposed = ctx.sampling._replace(transpose=not ctx.sampling.transpose)
        return resample(grad, ctx.input_size, *transposed), None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: None) -> Tensor:
        return resample(tangent, ctx.size, *ctx.sampling)


def _differentiate(op: OpOverload, keys: DispatchKeySet, input: Tensor, *args: Any) -> Tensor:
    # A graph from torch.compile enters a dual level without telling `forward_ad`.
    if is_inert(input) and torch._unpack_dual(input, 0)[1] is None:
        return redispatch(op, keys, input, *args)
    if not _are_functorch_transforms_active():
        return Resize.apply(input, op, keys, args)
    with enable_single_level_autograd_function():
        return Resize.apply(input, op, keys, args)


def _vmap(op: OpOverload, _: Any, dims: Any, input: Tensor, *args: Any) -> tuple[Tensor, int]:
    _ops.check_rank(input.ndim - 1)
    return op(input.movedim(dims[0], 0), *args), 0


def _refuse_gradients(op: OpOverload, advice: str) -> None:
    """Makes `op` raise when an argument needs a gradient."""

    def kernel(keys: DispatchKeySet, *args: Any, **kwargs: Any) -> Any:
        values = [v for arg in args for v in (arg if isinstance(arg, list) else [arg])]
        if is_differentiated([value for value in values if isinstance(value, Tensor)]):
            raise RuntimeError(f"a tensor here needs a gradient, but {advice}")
        return redispatch(op, keys, *args, **kwargs)

    _library.impl(op, kernel, "Autograd", with_keyset=True)


for _op in _ops.LINEAR:
    _library.impl(_op, functools.partial(_differentiate, _op), "Autograd", with_keyset=True)
    torch.library.register_vmap(_op, functools.partial(_vmap, _op))
_refuse_gradients(_ops.resize_into, "out= does not support gradients")
for _op in (_ops.resize_batch, _ops.resize_batch_eager):
    _refuse_gradients(_op, "this op gives none; tvresize_torch.resize_batch does")
_refuse_gradients(_ops.preprocess, "preprocess gives none; detach it, or use resize_batch")
_library.impl(_ops.resize_eager, torch.library.fallthrough_kernel, "Autograd")
