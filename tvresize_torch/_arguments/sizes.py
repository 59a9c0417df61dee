"""torchvision's rules for `size` and `max_size`.

A check of a size that depends on data is left to the op, which makes it when the graph runs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.compiler import is_dynamo_compiling

from .._internals import surely
from .numbers import BIG, check_magnitude, check_not_traced, integer, integers

Size = int | Sequence[int] | None


def size_rule(size: Size, max_size: int | None) -> tuple[list[int], int]:
    """Both as the ops take them. `size` becomes [height, width], [short side], or [] where the
    long side is `max_size`; and `max_size` is 0 for none."""
    if max_size is None and not is_dynamo_compiling():  # the commonest cannot fail a check
        if type(size) is int and 0 < size < BIG:
            return [size], 0
        if isinstance(size, (tuple, list)) and len(size) == 2:
            rows, columns = size
            if type(rows) is int and type(columns) is int and 0 < rows < BIG and 0 < columns < BIG:
                return [rows, columns], 0
    if size is None:
        check_not_traced(max_size, "max_size")
        whole = isinstance(max_size, (int, torch.SymInt, np.integer))
        long = integer(max_size, "max_size") if whole else 0
        if surely(long < 1):
            raise ValueError(f"max_size must be a positive integer when size is None: {max_size!r}")
        check_magnitude([long], "max_size")
        return [], long
    values = integers(size, "size")
    if len(values) not in (1, 2):
        raise ValueError(f"size must be one integer or (height, width), got {size!r}")
    if surely(values[0] < 1) or surely(values[-1] < 1):
        raise ValueError(f"size must be positive, got {size!r}")
    if not torch.compiler.is_compiling() and any(type(v) is int and v >= BIG for v in values):
        raise ValueError(f"size must have a height and width in [1, 2^31), got {size!r}")
    if max_size is None:
        return values, 0
    if len(values) == 2:
        raise ValueError("max_size applies only when size is None or the short side's length")
    cap = integer(max_size, "max_size")
    if surely(cap <= values[0]):
        raise ValueError(f"max_size = {max_size} must be strictly greater than size = {size}")
    if not surely(
        cap > 0
    ):  # the data may make it 0, which the ops must refuse and not take for none
        return values, smaller(cap, 2 * cap - 1)
    return values, min(cap, BIG) if type(cap) is int else cap  # any larger one means the same


# The built-in `min` and `max` would tie a fake kernel's graph to its example's orientation.
def smaller(a: int, b: int) -> Any:
    return min(a, b) if type(a) is type(b) is int else torch.sym_min(a, b)


def larger(a: int, b: int) -> Any:
    return max(a, b) if type(a) is type(b) is int else torch.sym_max(a, b)


def fit_size(height: int, width: int, values: list[int], max_size: int) -> list[int]:
    """[height, width] after a resize by a rule from `size_rule`."""
    if len(values) == 2:
        return values
    if type(height) is not int:
        check_not_traced(height, "size")
    if surely(height < 1) or surely(width < 1):
        raise ValueError(f"input must have a positive height and width, got {height}x{width}")
    # Nothing branches on the sides, so that one graph serves landscape and portrait.
    rows, columns = height, width
    if values:
        short = smaller(height, width)
        rows, columns = values[0] * height // short, values[0] * width // short
    if type(max_size) is not int or max_size != 0:
        long = larger(rows, columns)
        capped = smaller(long, max_size) if values else max_size
        rows, columns = capped * rows // long, capped * columns // long
        if surely(rows < 1) or surely(columns < 1):
            raise ValueError(
                f"with max_size = {max_size}, the short side of a {height}x{width} image would be 0"
            )
    return [rows, columns]


def output_size(height: int, width: int, size: Size, max_size: int | None) -> list[int]:
    values, cap = size_rule(size, max_size)
    return fit_size(height, width, values, cap)
