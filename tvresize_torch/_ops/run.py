"""The one way from a function to an op's C++.

Calling an op through torch searches its arguments for subclasses, and then returns to Python for
the op's Autograd kernel. That costs more than resizing a small image. So where nothing could tell
the difference, we skip the search and call that kernel ourselves, and only if it has work to do.
"""

import functools
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.compiler import is_compiling

from .. import _internals
from .._internals import Keys, Op, any_requires_grad, below_autograd, is_transformed, is_watched
from . import library
from .preprocessing import Preprocessing

Call = Callable[..., Any]

_PLAIN = frozenset([Tensor, torch.nn.Parameter])
_LOOKUP = Preprocessing._fields.index("lookup")
_AUTOGRAD: dict[Op, Call] = {}

# csrc/torch/boxing.h puts an error's type in its message.
_RAISED = (RuntimeError, ValueError)  # which of the two depends on torch
_INVALID = "[tvresize: invalid] "
_NO_MEMORY = "[tvresize: memory] "


def _raise_as_documented(error: Exception, arguments: Sequence[Any]) -> None:
    """Returns if `error` is not one of ours."""
    message = str(error)
    if message.startswith(_INVALID):
        raise ValueError(message.removeprefix(_INVALID)) from None
    if message.startswith(_NO_MEMORY):
        first = arguments[0][0] if isinstance(arguments[0], list) else arguments[0]
        if isinstance(first, Tensor) and first.is_cuda:
            torch.cuda.mem_get_info(first.device)  # raises if an earlier fault is the real cause
        raise torch.OutOfMemoryError(message.removeprefix(_NO_MEMORY)) from None


def register_autograd(op: Op, kernel: Call) -> None:
    """`kernel(op, below, *arguments)` gets the result from `below(*arguments)`.

    It also serves calls that are made by hand, and so gives their errors the documented types.
    """

    def below(keys: Keys, *arguments: Any) -> Any:
        with below_autograd():
            return op.redispatch(_internals.after_autograd(keys), *arguments)

    def dispatched(keys: Keys, *arguments: Any) -> Any:
        try:
            return kernel(op, functools.partial(below, keys), *arguments)
        except _RAISED as error:
            _raise_as_documented(error, arguments)
            raise

    _AUTOGRAD[op] = kernel
    library.registry.impl(op, dispatched, "Autograd", with_keyset=True)


def _way_to(op: Op, tensors_in: Callable[[Any], Sequence[Tensor]]) -> Call:
    below = _internals.past_autograd(op)

    def run(*arguments: Any) -> Any:
        if is_compiling():
            return op(*arguments)
        tensors = tensors_in(arguments)
        try:
            if is_transformed() or not _PLAIN.issuperset(map(type, tensors)):
                return op(*arguments)
            if not (is_grad_enabled() and any_requires_grad(*tensors)):
                return below(*arguments)
            if is_watched() or _internals.skips_autograd(tensors[0]):
                return op(*arguments)
            return _AUTOGRAD[op](op, below, *arguments)
        except _RAISED as error:
            _raise_as_documented(error, arguments)
            raise

    return run


def _in_preprocessing(call: Sequence[Any]) -> Sequence[Tensor]:
    return call[0] if call[_LOOKUP] is None else [*call[0], call[_LOOKUP]]


def _out_and_in_preprocessing(arguments: Sequence[Any]) -> Sequence[Tensor]:
    out, tensors = arguments[0], _in_preprocessing(arguments[1:])
    return tensors if out is None else [out, *tensors]


_first, _first_two = itemgetter(slice(1)), itemgetter(slice(2))
resize = _way_to(library.resize, _first)
resize_nearest = _way_to(library.resize_nearest, _first)
resample = _way_to(library.resample, _first)
resize_into = _way_to(library.resize_into, _first_two)
correlate = _way_to(library.correlate, _first_two)
decode_jpegs = _way_to(library.decode_jpegs, _first)
empty = _way_to(library.empty, _first)
augment = _way_to(library.augment, _first)
resize_list = _way_to(library.resize_list, itemgetter(0))
preprocess = _way_to(library.preprocess, _in_preprocessing)
preprocess_into = _way_to(library.preprocess_into, _out_and_in_preprocessing)
check_preprocess = _way_to(library.check_preprocess, _out_and_in_preprocessing)
preprocess_within = _way_to(library.preprocess_within, itemgetter(1))
