"""A handle is a deferred image as a processor or a dataset holds it: as a tensor or an array.

An operation that a handle cannot record makes it real, and is done to the real image. From then on
the handle is only another name for that image.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._internals import hollow_tensor
from .calls import UNKNOWN
from .deferred import Deferred
from .fetch import defers
from .moving import masks, mixing, moves, tiles
from .moving.mosaic import Mosaic
from .sources import CPU


def handle_of(image: Deferred, kind: type | None = None) -> Any:
    plan = image.plans[0]
    if plan.kind is np.ndarray:
        array = ArrayHandle()
        array.__dict__["deferred"] = image
        return array
    # By position, which is quicker. Between them are strides, an offset and a memory format.
    tensor = hollow_tensor(kind or TensorHandle, image.shape, None, None, None, plan.table.dtype)
    tensor.deferred = image
    return tensor


def _intercept(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """Gets each call of a function of torch's or NumPy's that is given a handle."""
    record, kwargs = _RECORDED.get(function), kwargs or {}
    if record is not None and args and (image := record(*args, **kwargs)) is not None:
        return handle_of(image)
    name = getattr(function, "__name__", "")
    name = function.__self__.__name__ if name == "__get__" else name  # an attribute's
    return call_on_real(name, function, *args, **kwargs)


class Handle:
    __slots__ = ()
    deferred: Deferred

    def made_real(self, operation: str) -> Any:
        image = self.deferred
        if image.value is None:
            image.calls.passed[operation, UNKNOWN] += 1
        return image.real()

    @property
    def shape(self) -> tuple[int, ...]:
        image = self.deferred
        return image.shape if image.value is None else image.value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        image = self.deferred
        if image.value is None and image.outer:
            return iter([handle_of(moves.select(image, i)) for i in range(image.outer[0])])
        return iter(self.made_real("__iter__"))

    def __getitem__(self, key: Any) -> Any:
        image = self.deferred
        if image.value is None:
            if type(key) is not int:
                if (moved := moves.index(image, key)) is not None:
                    return handle_of(moved)
            elif image.outer and -image.outer[0] <= key < image.outer[0]:
                return handle_of(moves.select(image, key))
        return call_on_real("__getitem__", operator.getitem, self, key)


class TensorHandle(Handle, Tensor):  # type: ignore[override]
    """Whatever is not defined here ends in `_intercept`."""

    __slots__ = ("deferred",)
    __torch_function__ = __torch_dispatch__ = classmethod(_intercept)  # type: ignore[assignment]
    device = CPU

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

    def unsqueeze(self, *dim: Any, **named: Any) -> Any:
        image, given = self.deferred, (*dim, *named.values()) if named else dim
        is_first = len(given) == 1 and type(given[0]) is int and given[0] == 0
        if is_first and image.value is None and (moved := moves.unsqueeze(image)):
            return handle_of(moved)
        if not named and (moved := tiles.moved(tiles.unsqueeze, Tensor.unsqueeze, image, *dim)):
            return handle_of(moved)
        return self.made_real("unsqueeze").unsqueeze(*dim, **named)

    def squeeze(self, *dim: Any, **named: Any) -> Any:
        image = self.deferred
        is_first = dim == (0,) or (not dim and 1 not in image.shape[1:])
        if image.value is None and image.outer and image.shape[0] == 1 and is_first and not named:
            return self[0]
        return self.made_real("squeeze").squeeze(*dim, **named)

    def as_subclass(self, cls: Any) -> Any:
        return self.made_real("as_subclass").as_subclass(cls)

    def __setitem__(self, key: Any, value: Any) -> None:
        image = self.deferred
        if (filled := masks.filled(image, key, value)) is not None:
            self.deferred = filled
        elif not (
            type(image) is Mosaic
            and type(value) is TensorHandle
            and image.assign(key, value.deferred)
        ):
            call_on_real("__setitem__", operator.setitem, self, key, value)


class ArrayHandle(Handle):
    """It passes `isinstance(x, np.ndarray)`, but is no subclass: NumPy would read one's memory
    without asking. So other libraries' compiled code refuses it; see `code.needs_real_arrays`."""

    __hash__ = None  # type: ignore[assignment]
    __array_function__ = _intercept

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    @property
    def dtype(self) -> np.dtype[Any]:
        image = self.deferred
        return (image.plans[0].table.values.numpy() if image.value is None else image.value).dtype

    def __getattr__(self, name: str) -> Any:
        return getattr(self.made_real(name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.made_real(name), name, value)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        return call_on_real(ufunc.__name__, getattr(ufunc, method), *args, **kwargs)


def _forwarded(name: str, method: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: call_on_real(name, method, *args, **kwargs)


# Python looks for operators in the class, and so never asks `__getattr__`.
_OWN = {*vars(ArrayHandle), *vars(Handle), "__class_getitem__", "__getattribute__", "__new__"}
for _name, _method in vars(np.ndarray).items():
    if _name.startswith("__") and callable(_method) and "array_" not in _name and _name not in _OWN:
        setattr(ArrayHandle, _name, _forwarded(_name, _method))

# ---- Functions that are recorded. Each gives None for a call that cannot be. ----


Join = Callable[[Sequence[Any]], Deferred | None]


def _joining(join: Join) -> Callable[..., Any]:
    """For a call that joins a plain list along the first dimension, and asks for nothing else."""

    def record(items: Any, dim: int = 0, *more: Any, axis: int = 0, **named: Any) -> Any:
        is_plain = type(items) in (list, tuple) and dim == axis == 0 and not more and not named
        return join(items) if is_plain else None

    return record


def _of_arrays(move: Callable[..., Deferred | None], run: Any) -> Join:
    def join(items: Sequence[Any]) -> Deferred | None:
        are_ours = set(map(type, items)) == {ArrayHandle}
        return move([item.deferred for item in items], run) if are_ours else None

    return join


def _stack(items: Sequence[Any]) -> Deferred | None:
    """Some of them may be real. A loader sends those as they are."""
    parts = [item.deferred if isinstance(item, TensorHandle) else item for item in items]
    if (stacked := moves.stack(parts, torch.stack)) is not None:
        return stacked
    if defers():
        return moves.stack_mixed(parts)
    stacks = mixing.as_stacks(parts)
    return None if stacks is None else moves.stack(stacks, torch.stack)


def _cat(items: Any, dim: Any = 0, **named: Any) -> Deferred | None:
    if named or type(items) not in (list, tuple) or type(dim) is not int or dim < 0:
        return None
    parts = [item.deferred if type(item) is TensorHandle else item for item in items]
    run = partial(torch.cat, dim=dim)
    if (joined := moves.concatenate(parts, run, dim)) is not None:
        return joined
    stacks = mixing.as_stacks(parts)
    return None if stacks is None else moves.concatenate(stacks, run, dim)


def _contiguous(tensor: TensorHandle, *given: Any, **named: Any) -> Deferred | None:
    image = tensor.deferred
    if given or named:
        return None
    return moves.contiguous(image) or tiles.moved(tiles.same, Tensor.contiguous, image)


def _moving(move: Callable[..., Deferred | None]) -> Callable[..., Deferred | None]:
    """For a method whose arguments come by position."""
    return lambda tensor, *arguments, **named: None if named else move(tensor.deferred, *arguments)


def _unfold(tensor: TensorHandle, *given: Any, **named: Any) -> Deferred | None:
    names = ("dimension", "size", "step")[len(given) :]
    if named.keys() != set(names):
        return None
    numbers = *given, *(named[name] for name in names)
    return tiles.moved(tiles.unfold, Tensor.unfold, tensor.deferred, *numbers)


def _zeros_like(tensor: TensorHandle, **named: Any) -> Deferred | None:
    """A mask. A layout or a resize says that its input's rows are rows in memory too."""
    image, plan = tensor.deferred, tensor.deferred.plans[0]
    if named != {"dtype": torch.int64} or image.value is not None or len(image.shape) != 2:
        return None
    make = partial(torch.zeros, image.shape, dtype=torch.int64, device=CPU)
    is_plane = image.outer is None and not isinstance(image, tiles.Rearranged)
    has_rows = plan.layout or (plan.method and 1 not in image.shape)
    return masks.flat(0, image.shape, make, image.calls) if is_plane and has_rows else None


def _pad_tensor(input: Any, pad: Sequence[int], mode: str = "constant", value: Any = None) -> Any:
    run = partial(torch.nn.functional.pad, pad=tuple(pad), mode=mode, value=value)
    return moves.pad(input.deferred, pad, value, mode, run)


def _pad_array(array: Any, pad_width: Any, mode: Any = "constant", **named: Any) -> Deferred | None:
    widths, values = np.asarray(pad_width), np.asarray(named.get("constant_values", 0))
    if named.keys() - {"constant_values"} or values.shape not in ((), widths.shape):
        return None
    if widths.shape != (array.ndim, 2) or widths.dtype.kind != "i" or len({*values.flat}) != 1:
        return None
    run = partial(np.pad, pad_width=widths, mode=mode, **named)
    return moves.pad(array.deferred, widths[::-1].ravel().tolist(), values.item(0), mode, run)


_RECORDED: dict[Callable[..., Any], Callable[..., Deferred | None]] = {
    torch.stack: _joining(_stack),
    torch.cat: _cat,
    torch.zeros_like: _zeros_like,
    torch.nn.functional.pad: _pad_tensor,
    Tensor.contiguous: _contiguous,
    Tensor.permute: _moving(partial(tiles.moved, tiles.permute, Tensor.permute)),
    Tensor.reshape: _moving(partial(tiles.moved, tiles.reshape, Tensor.reshape)),
    Tensor.transpose: _moving(partial(tiles.moved, tiles.transpose, Tensor.transpose)),
    Tensor.unfold: _unfold,
    Tensor.view: _moving(tiles.viewed),
    np.stack: _joining(_of_arrays(moves.stack, np.stack)),
    np.concatenate: _joining(_of_arrays(moves.concatenate, np.concatenate)),
    np.pad: _pad_array,
}


def _unparsed(method: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: _intercept(None, method, (), args, kwargs)


# torch would parse their arguments first, which takes about as long as recording them.
for _function in _RECORDED:
    if getattr(Tensor, _function.__name__, None) is _function:
        setattr(TensorHandle, _function.__name__, _unparsed(_function))

# ---- Handles in containers ----


def replaced(value: Any, replace: Callable[[Any], Any]) -> Any:
    """With each handle in it replaced. Lists and dictionaries that hold one are changed in place,
    because transformers may be holding them too."""
    if isinstance(value, Handle):
        return replace(value)
    kind: type = type(value)
    if not _may_hold_one(kind):
        return value
    items = list(value.values()) if isinstance(value, Mapping) else value
    if not any(map(_may_hold_one, set(map(type, items)))):  # annotations are long lists of numbers
        return value
    results = [replaced(item, replace) for item in items]
    if all(map(operator.is_, results, items)):
        return value
    if isinstance(value, tuple):
        return type(value)(*results) if hasattr(value, "_fields") else type(value)(results)
    keys = list(value) if isinstance(value, Mapping) else range(len(value))
    for key, result in zip(keys, results, strict=True):
        value[key] = result
    return value


@functools.lru_cache(maxsize=256)
def _may_hold_one(kind: type) -> bool:
    return issubclass(kind, (Handle, list, tuple, MutableMapping))


def real_of(handle: Handle) -> Any:
    return handle.deferred.real()


def call_on_real(operation: str, function: Any, /, *arguments: Any, **named: Any) -> Any:
    arguments, named = replaced((arguments, named), lambda handle: handle.made_real(operation))
    return function(*arguments, **named)
