"""The handle that passes for a tensor on the CPU."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..._internals import hollow_tensor
from ..deferred import CPU, Deferred
from . import masks, moves, patches
from .handles import Handle, deferred_of, made_real


class TensorHandle(Handle, Tensor):  # type: ignore[override]
    """What is not defined here ends in `__torch_function__`, or else in `__torch_dispatch__`."""

    __slots__ = ("deferred",)
    device = CPU

    @classmethod
    def of(cls, image: Deferred) -> "TensorHandle":
        # By position, which is quicker. Between them are strides, an offset and a memory format.
        handle = hollow_tensor(cls, image.shape, None, None, None, image.plans[0].table.dtype)
        handle.deferred = image
        return handle

    @property
    def dtype(self) -> torch.dtype:  # type: ignore[override]
        return self.deferred.plans[0].table.dtype

    @property
    def shape(self) -> torch.Size:  # type: ignore[override]
        image = self.deferred
        return torch.Size(image.shape) if image.value is None else image.value.shape

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return self.ndim

    def unsqueeze(self, dim: int) -> Any:
        return self.moved("unsqueeze", moves.unsqueeze, dim)

    def permute(self, *order: Any, **named: Any) -> Any:
        if named:
            return self.made_real("permute").permute(*order, **named)
        return self.moved("permute", patches.permute, *order)

    def contiguous(self, *arguments: Any, **named: Any) -> Any:
        if arguments or named:
            return self.made_real("contiguous").contiguous(*arguments, **named)
        return self.moved("contiguous", moves.contiguous)

    def as_subclass(self, cls: Any) -> Any:
        return self.made_real("as_subclass").as_subclass(cls)

    def __setitem__(self, key: Any, value: Any) -> None:
        if (filled := masks.filled(self.deferred, key, value)) is not None:
            self.deferred = filled
        else:
            self.made_real("__setitem__")[made_real(key, "index")] = made_real(value, "__setitem__")

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        record = _RECORDED.get(function)
        if record is not None and (image := record(*args, **(kwargs or {}))) is not None:
            return cls.of(image)
        return cls.__torch_dispatch__(function, _, args, kwargs)

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, function: Callable[..., Any], _: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        is_attribute = getattr(function, "__name__", "") == "__get__"
        name = getattr(
            getattr(function, "__self__", None) if is_attribute else function, "__name__", ""
        )
        return function(*made_real(args, name), **made_real(kwargs or {}, name))


def _joining(move: Callable[..., Deferred | None], run: Any) -> Callable[..., Deferred | None]:
    def record(tensors: Sequence[Any], dim: int = 0, **others: Any) -> Deferred | None:
        are_ours = all(type(item) is TensorHandle for item in tensors)
        return (
            move([*map(deferred_of, tensors)], run)
            if are_ours and dim == 0 and not others
            else None
        )

    return record


def _pad(input: Any, pad: Sequence[int], mode: str = "constant", value: Any = None) -> Any:
    image = input.deferred
    run = partial(torch.nn.functional.pad, pad=tuple(pad), mode=mode, value=value)
    return moves.pad(image, pad, value, mode, run=run) if image.value is None else None


_RECORDED: dict[Callable[..., Any], Callable[..., Deferred | None]] = {
    torch.stack: _joining(moves.stack, torch.stack),
    torch.cat: _joining(moves.concatenate, torch.cat),
    pad: _pad,
}
