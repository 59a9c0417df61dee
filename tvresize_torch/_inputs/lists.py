"""The items of a batch: when they are read, and what they must be."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import PIL.Image
from torch import Tensor
from torchvision import tv_tensors

from .._arguments.modes import MODES
from . import files, postponed
from .pillow import load

Result = TypeVar("Result")

_KINDS = {Tensor: "a tensor", np.ndarray: "a NumPy array"}


def is_lazy(images: Iterable[Any]) -> bool:
    """Whether it may put its next item where the last one is, as a video reader does."""
    return type(images) not in (list, tuple) and not isinstance(images, (Tensor, np.ndarray))


def listed(images: Iterable[Any], postpones: Callable[[], bool] = lambda: False) -> list[Any]:
    """Each item as it was when it was yielded."""
    if not is_lazy(images):
        return list(images)
    return [copy_of(item, f"image {i}", postpones) for i, item in enumerate(images)]


def copy_of(item: Any, name: str, postpones: Callable[[], bool] = lambda: False) -> Any:
    """If it `postpones`, a JPEG file that Pillow has opened is read, but not decoded."""
    if isinstance(item, Tensor):
        return item.clone()
    if isinstance(item, np.ndarray):
        return item.copy("K")
    if not isinstance(item, PIL.Image.Image):
        return files.file_of(item, name, copy=True) if files.is_file(item) else item
    if postponed.postpone(item, postpones):
        return postponed.copy_of(item)
    load(item, name)
    return item.copy()


def each_once(items: Sequence[Any], convert: Callable[[Any, str], Result]) -> list[Result]:
    """Converting may take a copy, and tiles list one image many times."""
    converted: dict[int, Result] = {}
    for i, item in enumerate(items):
        if id(item) not in converted:
            converted[id(item)] = convert(item, f"image {i}")
    return [converted[id(item)] for item in items]


def check_not_labels(image: Tensor, mode: str, name: str) -> None:
    if isinstance(image, tv_tensors.Mask) and not MODES[mode].picks:
        raise ValueError(f"{name} is a Mask, whose labels {mode!r} would blend; use a nearest mode")


def check_kind(items: Sequence[Any], kind: type) -> None:
    for i, item in enumerate(items):
        if not isinstance(item, kind):
            like = ", as image 0 is" if i > 0 else ""
            raise TypeError(f"image {i}: must be {_KINDS[kind]}{like}, got {type(item).__name__}")


def check_tensors(items: Sequence[Any], mode: str) -> None:
    if [item for item in items if type(item) is not Tensor]:
        check_kind(items, Tensor)
        for i, item in enumerate(items):
            check_not_labels(item, mode, f"image {i}")


def other_ranks(tensors: Sequence[Tensor], ndim: int) -> list[int]:
    """The indices of those that do not have `ndim` dimensions."""
    return [i for i, tensor in enumerate(tensors) if tensor.ndim != ndim]
