"""The handle that passes for a NumPy array."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..deferred import Deferred
from . import moves, patches
from .handles import Handle, deferred_of, made_real


class ArrayHandle(Handle):
    """It passes `isinstance(x, np.ndarray)`, but is no subclass: NumPy would read one's memory
    without asking. So other libraries' compiled code refuses it; see `code.needs_real_arrays`."""

    __hash__ = None  # type: ignore[assignment]

    @classmethod
    def of(cls, image: Deferred) -> "ArrayHandle":
        handle = cls()
        handle.__dict__["deferred"] = image
        return handle

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    @property
    def dtype(self) -> np.dtype[Any]:
        image = self.deferred
        return (image.plans[0].table.values.numpy() if image.value is None else image.value).dtype

    def transpose(self, *order: Any) -> Any:
        return self.moved("transpose", patches.permute, *order)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.made_real(name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.made_real(name), name, value)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        name = ufunc.__name__
        return getattr(ufunc, method)(*made_real(args, name), **made_real(kwargs, name))

    def __array_function__(
        self, function: Callable[..., Any], _: Any, args: Sequence[Any], kwargs: Any
    ) -> Any:
        record, name = _RECORDED.get(function), function.__name__
        if record is not None and (image := record(*args, **kwargs)) is not None:
            return self.of(image)
        return function(*made_real(args, name), **made_real(kwargs, name))


def _forwarded(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: getattr(np.ndarray, name)(*made_real(args, name), **kwargs)


# Python looks for operators in the class, and so never asks `__getattr__`.
_OWN = {*vars(ArrayHandle), *vars(Handle), "__class_getitem__", "__getattribute__", "__new__"}
for _name, _method in vars(np.ndarray).items():
    if _name.startswith("__") and callable(_method) and "array_" not in _name and _name not in _OWN:
        setattr(ArrayHandle, _name, _forwarded(_name))


def _joining(move: Callable[..., Deferred | None], run: Any) -> Callable[..., Deferred | None]:
    def record(arrays: Any, axis: int = 0, *more: Any, **named: Any) -> Deferred | None:
        are_ours = type(arrays) in (list, tuple) and all(type(x) is ArrayHandle for x in arrays)
        is_plain = axis == 0 and not more and not named
        return move([*map(deferred_of, arrays)], run) if are_ours and is_plain else None

    return record


def _pad(array: Any, pad_width: Any, mode: Any = "constant", **named: Any) -> Deferred | None:
    image = deferred_of(array)
    widths, values = np.asarray(pad_width), np.asarray(named.get("constant_values", 0))
    if type(image) is not Deferred or image.value is not None or named.keys() - {"constant_values"}:
        return None
    if widths.shape != (len(image.shape), 2) or widths.dtype.kind != "i" or np.ptp(values) != 0:
        return None
    if values.shape not in ((), widths.shape):
        return None
    run = partial(np.pad, pad_width=widths, mode=mode, **named)
    return moves.pad(image, widths[::-1].ravel().tolist(), values.flat[0].item(), mode, run=run)


_RECORDED: dict[Callable[..., Any], Callable[..., Deferred | None]] = {
    np.stack: _joining(moves.stack, np.stack),
    np.concatenate: _joining(moves.concatenate, np.concatenate),
    np.pad: _pad,
}
