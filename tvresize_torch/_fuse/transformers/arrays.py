"""The stand-in for a NumPy array, which a few of NumPy's functions accept."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..unfit import Unfit
from .stand_ins import StandIn, concatenate, stack


class ArrayStandIn(StandIn):
    """It passes `isinstance(x, np.ndarray)`, but is no subclass: NumPy would read one's memory
    without asking."""

    __array_ufunc__ = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extent()

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.plans[0].table.values.numpy().dtype

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy tries other protocols before `__array__`
            raise AttributeError(name)
        raise Unfit(f"it calls {name} on the pixels")

    def __eq__(self, other: object) -> bool:
        raise Unfit("it compares the pixels")

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise Unfit("it reads the pixels")

    def __array_function__(
        self, function: Callable[..., Any], _: Any, args: Sequence[Any], kwargs: Any
    ) -> Any:
        if function not in _FUNCTIONS:
            raise Unfit(f"it calls {function.__name__} on the pixels")
        return _FUNCTIONS[function](*args, **kwargs)


def _pad(array: StandIn, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    widths, values = (np.broadcast_to(x, (array.ndim, 2)) for x in (pad_width, constant_values))
    fills = set(values[widths != 0].tolist()) or {0}
    if widths[:-2].any() or len(fills) > 1:
        raise Unfit("it pads the channels, or with several values")
    return array.padded([*widths[-1].tolist(), *widths[-2].tolist()], fills.pop(), mode)


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.stack: lambda arrays, axis=0: stack(arrays, axis),
    np.concatenate: lambda arrays, axis=0: concatenate(arrays, axis),
    np.pad: _pad,
}
