"""Takes the tensors out of a batch, whatever it is made of, and puts others in their places.

`pickle` knows how to rebuild any object, and a worker's batch would go through it anyway. Here it
only sees what holds a tensor. All else is passed by reference, and so need not be picklable.
"""

import gc
import io
import pickle
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence
from torch.utils.data import Dataset

# What goes to the device as a whole. A packed sequence keeps one of its tensors on the CPU.
_MOVABLE = Tensor, PackedSequence
_OPAQUE = type, FunctionType, ModuleType, nn.Module, Dataset


class Frame(NamedTuple):
    """A batch without its tensors."""

    pickled: bytes
    others: list[Any]

    def filled_with(self, tensors: list[Any]) -> Any:
        return _Unpickler(self, tensors).load()


def taken_apart(batch: Any) -> tuple[Frame, list[Any]]:
    """The tensors are listed once each."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump(batch)
    others, tensors = pickler.parts
    return Frame(file.getvalue(), others), tensors


def mapped(batch: Any, change: Callable[[Any], Any]) -> Any:
    frame, tensors = taken_apart(batch)
    return frame.filled_with([*map(change, tensors)])


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.parts: tuple[list[Any], list[Any]] = [], []
        self.places: dict[int, int] = {}
        self.holders: dict[int, tuple[Any, bool]] = {}  # with each, so that its id stays its own

    def persistent_id(self, value: Any) -> int | None:
        """A place among the parts: odd for a tensor, and even for any other."""
        is_tensor = isinstance(value, _MOVABLE)
        if not is_tensor and self.holds(value):
            return None
        if id(value) not in self.places:
            self.places[id(value)] = 2 * len(self.parts[is_tensor]) + is_tensor
            self.parts[is_tensor].append(value)
        return self.places[id(value)]

    def holds(self, value: Any) -> bool:
        if isinstance(value, _MOVABLE):
            return True
        if id(value) not in self.holders:
            self.holders[id(value)] = value, False  # in case it holds itself
            inner = () if isinstance(value, _OPAQUE) else gc.get_referents(value)
            self.holders[id(value)] = value, any(map(self.holds, filter(gc.is_tracked, inner)))
        return self.holders[id(value)][1]


class _Unpickler(pickle.Unpickler):
    def __init__(self, frame: Frame, tensors: list[Any]) -> None:
        super().__init__(io.BytesIO(frame.pickled))
        self.parts = frame.others, tensors

    def persistent_load(self, place: int) -> Any:
        return self.parts[place % 2][place // 2]
