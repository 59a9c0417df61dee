"""NumPy arrays as tensors that share their memory."""

from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from .._arguments.images import channels_are_last


def channel_axis(layout: str | None) -> int:
    return -1 if layout is None or channels_are_last(layout) else -3


def is_backwards(array: np.ndarray, axis: int) -> bool:
    """Whether the channels run down through memory, as after `frame[..., ::-1]`."""
    return array.ndim >= 3 and array.shape[axis] > 1 and array.strides[axis] < 0


def is_shareable(array: np.ndarray) -> bool:
    return (
        array.dtype.isnative
        and array.flags.aligned
        and not any(stride < 0 or stride % array.itemsize for stride in array.strides)
    )


def as_tensor(array: np.ndarray, name: str) -> Tensor:
    """For reading only. It copies an array that no tensor can describe."""
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise ValueError(f"{name} has dtype {array.dtype}, which is not supported")
    if not is_shareable(array):
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    if not array.flags.writeable:  # torch would warn that it cannot protect the array
        interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
        array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    return torch.from_numpy(array)


class Image:
    """An array on its way through a function that treats all channels alike."""

    def __init__(self, array: np.ndarray, axis: int, name: str) -> None:
        if array.ndim < 2:
            raise ValueError(
                f"{name} needs a height and a width, but has shape {list(array.shape)}"
            )
        self.axis, self.is_flat = axis, array.ndim == 2
        self.is_backwards = is_backwards(array, axis)
        tensor = as_tensor(np.flip(array, axis) if self.is_backwards else array, name)
        self.tensor = tensor.unsqueeze(axis) if self.is_flat else tensor

    def array_of(self, result: Tensor) -> np.ndarray:
        result = result.flip(self.axis) if self.is_backwards else result
        return (result.squeeze(self.axis) if self.is_flat else result).numpy()
