"""The ops as the public functions call them: past autograd where it has nothing to do."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from .. import _internals
from .._internals import Op, below_autograd, in_dual_level, in_func_transform
from . import errors, library


def is_inert(tensor: Tensor) -> bool:
    """A quick test that autograd has no business with `tensor`. False means that it may have."""
    return (
        type(tensor) is Tensor
        and not (tensor.requires_grad and torch.is_grad_enabled())
        and not in_dual_level()
        and not in_func_transform()
    )


def are_inert(tensors: Sequence[Tensor]) -> bool:
    """The same test for a list, in the time of a few."""
    return all(map(is_inert, tensors[:1])) and not _internals.any_requires_grad(*tensors)


def _caller(op: Op, can_skip: Callable[..., bool]) -> Callable[..., Any]:
    """`op`, without the round trip through its Autograd kernel if `can_skip(first, second)`."""

    def call(*args: Any) -> Any:
        if is_compiling():
            return op(*args)
        try:
            if not can_skip(args[0], args[1]):
                return op(*args)
            with below_autograd():
                return op(*args)
        except errors.RAISED as error:
            errors.raise_if_ours(error, args[0])
            raise

    return call


def _first_is_inert(first: Tensor, _: Any) -> bool:
    return is_inert(first)


def _both_are_inert(first: Tensor, second: Tensor) -> bool:
    return is_inert(first) and is_inert(second)


def _list_is_inert(first: Sequence[Tensor], _: Any) -> bool:
    return are_inert(first)


def _out_and_list_are_inert(out: Tensor | None, images: Sequence[Tensor]) -> bool:
    return (out is None or is_inert(out)) and are_inert(images)


resize = _caller(library.resize, _first_is_inert)
resize_nearest = _caller(library.resize_nearest, _first_is_inert)
resample = _caller(library.resample, _first_is_inert)
resample_nd = _caller(library.resample_nd, _first_is_inert)
resize_into = _caller(library.resize_into, _both_are_inert)
correlate = _caller(library.correlate, _both_are_inert)
preprocess = _caller(library.preprocess, _list_is_inert)
preprocess_into = _caller(library.preprocess_into, _out_and_list_are_inert)
check_preprocess = _caller(library.check_preprocess, _out_and_list_are_inert)
resize_list = _caller(library.resize_list, _list_is_inert)
