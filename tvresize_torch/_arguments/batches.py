"""Arguments with one entry per image.

A call on hundreds of images takes a few hundred microseconds, so work per image is left to the ops
wherever they can do it.
"""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._internals import surely
from .numbers import check_magnitude, check_not_traced, integers, is_sequence, rank
from .sizes import fit_size, size_rule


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
        return len(size) == 0 or is_sequence(size[0]) or is_sequence(size[-1])
    return rank(size) == 2


def sizes_or_rule(size: Any, max_size: int | None, count: int) -> tuple[list[int], int]:
    """As `size_rule`; or each image's height and width, end to end."""
    if not is_size_list(size):
        return size_rule(size, max_size)
    if max_size is not None:
        raise ValueError("max_size does not apply when size has one (height, width) per image")
    return flatten(size, count, "size", "(height, width)"), 0


def size_of(i: int, image: Tensor, sizes: list[int] | None, max_size: int) -> list[int]:
    """What those make of image `i`, which is [..., H, W]."""
    if sizes and len(sizes) > 2:
        return sizes[2 * i : 2 * i + 2]
    try:
        return fit_size(image.shape[-2], image.shape[-1], sizes or [], max_size)
    except ValueError as error:
        raise ValueError(f"image {i}: {error}") from None
