"""Lists of images, and arguments with one entry per image.

A call on hundreds of images takes a few hundred microseconds, so work per image is left to the ops
wherever they can do it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import PIL.Image
from torch import Tensor
from torchvision import tv_tensors

from .._internals import surely
from .modes import MODES
from .numbers import check_magnitude, check_not_traced, integers, is_sequence, rank

_KINDS = {Tensor: "a tensor", np.ndarray: "a NumPy array", PIL.Image.Image: "a PIL image"}


def is_lazy(images: Iterable[Any]) -> bool:
    """Whether it may put its next item where the last one is, as a video reader does."""
    return type(images) not in (list, tuple) and not isinstance(images, (Tensor, np.ndarray))


def listed(images: Iterable[Any]) -> list[Any]:
    """Each item as it was when it was yielded."""
    if not is_lazy(images):
        return list(images)
    return [_copy(item, f"image {i}") for i, item in enumerate(images)]


def _copy(item: Any, name: str) -> Any:
    if isinstance(item, Tensor):
        return item.clone()
    if isinstance(item, PIL.Image.Image):
        load(item, name)
        return item.copy()
    return item.copy("K") if isinstance(item, np.ndarray) else item


def load(image: PIL.Image.Image, name: str) -> None:
    """Decodes its file, if it has one, which settles its mode and size."""
    try:
        image.load()
    except (OSError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from error


def check_not_labels(image: Tensor, mode: str, name: str) -> None:
    if isinstance(image, tv_tensors.Mask) and not MODES[mode].picks:
        raise ValueError(f"{name} is a Mask, whose labels {mode!r} would blend; use a nearest mode")


def _check_one(item: Any, index: int, kind: type) -> None:
    if not isinstance(item, kind):
        like = ", as image 0 is" if index > 0 else ""
        raise TypeError(f"image {index}: must be {_KINDS[kind]}{like}, got {type(item).__name__}")


def check_kind(items: Sequence[Any], kind: type) -> None:
    for i, item in enumerate(items):
        _check_one(item, i, kind)


def check_tensors(items: Sequence[Any], mode: str) -> None:
    for i, item in enumerate(items):
        if type(item) is not Tensor:
            _check_one(item, i, Tensor)
            check_not_labels(item, mode, f"image {i}")


def check_alike(images: Sequence[Tensor], layout: str) -> None:
    """What the images of a batch must share, for the calls that never reach a batch's kernel."""
    first, channel_dim = images[0], layout.index("C") - 3
    for i, image in enumerate(images):
        for name, own, common in [
            ("dtype", image.dtype, first.dtype),
            ("device", image.device, first.device),
            ("channel count", image.shape[channel_dim], first.shape[channel_dim]),
        ]:
            if surely(own != common):
                raise ValueError(f"image {i}: has {name} {own} but image 0 has {common}")


def per_image(values: Any, count: int, name: str) -> Sequence[Any]:
    """A list, array or tensor with one entry per image, as Python values."""
    check_not_traced(values, name)
    values = values.tolist() if rank(values) else values
    if not isinstance(values, (list, tuple)):
        raise TypeError(f"{name} must be a list with one entry per image, got {values!r}")
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} entries for {count} images")
    return values


def flatten(rows: Any, count: int, name: str, fields: str) -> list[int]:
    """One tuple of integer `fields` per image, end to end."""
    width = fields.count(",") + 1
    flat: list[int] = []
    for i, row in enumerate(per_image(rows, count, name)):
        values = integers(row, f"image {i}: {name}")
        if len(values) != width:
            raise ValueError(f"image {i}: {name} needs {fields}, got {row!r}")
        flat += values
    check_magnitude(flat, name, per_image=width)
    return flat


def is_size_list(size: Any) -> bool:
    if isinstance(size, (list, tuple)):
        return len(size) == 0 or any(is_sequence(entry) for entry in size[:2])
    return rank(size) == 2


def size_list(size: Any, max_size: int | None, count: int) -> list[int]:
    if max_size is not None:
        raise ValueError("max_size does not apply when size has one (height, width) per image")
    return flatten(size, count, "size", "(height, width)")
