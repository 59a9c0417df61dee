"""The ops as the public functions call them: past autograd where it has nothing to do."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _AutoDispatchBelowAutograd
from torch._ops import OpOverload
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from .. import _ops


def is_inert(tensor: Tensor) -> bool:
    """A quick test that autograd has no business with `tensor`. False means that it may have."""
    return (
        type(tensor) is Tensor
        and not (tensor.requires_grad and torch.is_grad_enabled())
        and forward_ad._current_level < 0
        and not _are_functorch_transforms_active()
    )


def are_inert(tensors: Sequence[Tensor]) -> bool:
    """The same test for a list, in the time of a few."""
    return all(map(is_inert, tensors[:1])) and not torch._C._any_requires_grad(*tensors)


def name_out_of_memory(error: RuntimeError, input: Tensor | Sequence[Tensor]) -> None:
    """Raises `error` as torch's own type if an op ran out of memory. The stable ABI cannot."""
    if type(error) is RuntimeError and str(error).startswith(_ops.OUT_OF_MEMORY):
        device = (input if isinstance(input, Tensor) else input[0]).device
        if device.type == "cuda":
            torch.cuda.mem_get_info(device)  # raises if an earlier fault is the real cause
        raise torch.OutOfMemoryError(*error.args) from None


def _caller(op: OpOverload, can_skip: Callable[..., bool]) -> Callable[..., Any]:
    """`op`, without the round trip through its Autograd kernel if `can_skip(first, second)`."""

    def call(*args: Any) -> Any:
        if is_compiling():
            return op(*args)
        try:
            if not can_skip(args[0], args[1]):
                return op(*args)
            with _AutoDispatchBelowAutograd():
                return op(*args)
        except RuntimeError as error:
            name_out_of_memory(error, args[0])
            raise

    return call


def _first_is_inert(first: Tensor, _: Any) -> bool:
    return is_inert(first)


def _both_are_inert(first: Tensor, second: Tensor) -> bool:
    return is_inert(first) and is_inert(second)


def _list_is_inert(first: Sequence[Tensor], _: Any) -> bool:
    return are_inert(first)


resize = _caller(_ops.resize, _first_is_inert)
resize_nearest = _caller(_ops.resize_nearest, _first_is_inert)
resample = _caller(_ops.resample, _first_is_inert)
resize_into = _caller(_ops.resize_into, _both_are_inert)
correlate = _caller(_ops.correlate, _both_are_inert)
preprocess = _caller(_ops.preprocess, _list_is_inert)
resize_batch = _caller(_ops.resize_batch, _list_is_inert)
resize_batch_eager = _caller(_ops.resize_batch_eager, lambda *_: True)  # for inert images only
