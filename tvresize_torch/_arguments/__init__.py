"""torchvision's rules for sizes, interpolation and antialias, and ours for `layout`.

Everything here traces under `torch.compile` with symbolic sides.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

Interpolation: TypeAlias = InterpolationMode | str | int
Size = int | Sequence[int] | None

_BIG = 1 << 31
_PIL_CODES = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}
# With the C API's number for each.
TENSOR_MODES = {"bilinear": 2, "bicubic": 3, "nearest": 1, "nearest-exact": 0, "lanczos": 4}
_MODES = (*TENSOR_MODES, "box", "hamming")


def mode_name(interpolation: Interpolation) -> str:
    """torchvision's name for an enum member, a string or one of Pillow's integers."""
    if isinstance(interpolation, InterpolationMode):
        return interpolation._value_
    if isinstance(interpolation, str) and interpolation in _MODES:
        return interpolation
    if isinstance(interpolation, int) and interpolation in _PIL_CODES:
        return _PIL_CODES[interpolation]
    error = KeyError if isinstance(interpolation, int) else ValueError  # as in torchvision
    raise error(
        f"interpolation must be an InterpolationMode, a Pillow integer or one of {_MODES}, "
        f"got {interpolation!r}"
    )


def tensor_mode(interpolation: Interpolation, antialias: bool | None) -> tuple[str, bool]:
    """The ops' `interpolation` and `antialias`."""
    mode = mode_name(interpolation)
    if mode not in TENSOR_MODES:
        raise NotImplementedError(
            f"interpolation {mode!r} is for PIL images only; tensors take {tuple(TENSOR_MODES)}"
        )
    if mode == "lanczos" and not antialias:
        raise ValueError("interpolation 'lanczos' requires antialias=True")
    return mode, bool(antialias)


def integer(value: Any, name: str) -> int:
    """`value` as an int, for anything that is one: NumPy's, a one-element tensor, a symbol."""
    if isinstance(value, (int, torch.SymInt)):
        return value  # type: ignore[return-value]
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} takes integers, got {value!r}") from None


def is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0


def integers(values: Any, name: str) -> list[int]:
    """One integer, or a sequence or array of them, as a list."""
    return [integer(v, name) for v in values] if is_sequence(values) else [integer(values, name)]


def check_magnitude(values: list[int], name: str, per_image: int = 0) -> None:
    """Refuses integers that torch might fail to convert. The ops check the exact ranges."""
    if torch.compiler.is_compiling():
        return
    for i, value in enumerate(values):
        if type(value) is int and not -_BIG <= value < _BIG:
            image = f"image {i // per_image}: " if per_image else ""
            raise ValueError(f"{image}{name} must be below 2^31 in magnitude, got {value}")


def size_values(size: Size, max_size: int | None) -> list[int]:
    """`size` as [] (the long side is `max_size`), [short side] or [height, width], all positive."""
    if size is None:
        if not isinstance(max_size, int) or max_size < 1:
            raise ValueError(f"max_size must be a positive integer when size is None: {max_size!r}")
        check_magnitude([max_size], "max_size")
        return []
    values = integers(size, "size")
    if len(values) not in (1, 2):
        raise ValueError(f"size must be one integer or (height, width), got {size!r}")
    if values[0] < 1 or values[-1] < 1:
        raise ValueError(f"size must be positive, got {size!r}")
    if not torch.compiler.is_compiling() and any(type(v) is int and v >= _BIG for v in values):
        raise ValueError(f"size must have a height and width in [1, 2^31), got {size!r}")
    if max_size is not None:
        if len(values) == 2:
            raise ValueError("max_size applies only when size is None or the short side's length")
        if integer(max_size, "max_size") <= values[0]:
            raise ValueError(f"max_size = {max_size} must be strictly greater than size = {size}")
    return values


def fit_size(height: int, width: int, values: list[int], max_size: int | None) -> list[int]:
    """[height, width] after a resize to `values`, which come from `size_values`."""
    if len(values) == 2:
        return values
    if height < 1 or width < 1:
        raise ValueError(f"input must have a positive height and width, got {height}x{width}")
    # Nothing branches on the sides, so that one graph serves landscape and portrait.
    rows, columns = height, width
    if values:
        short = min(height, width)
        rows, columns = values[0] * height // short, values[0] * width // short
    if max_size is not None:
        long = max(rows, columns)
        capped = min(long, max_size) if values else max_size
        rows, columns = capped * rows // long, capped * columns // long
        if rows < 1 or columns < 1:
            raise ValueError(
                f"with max_size = {max_size}, the short side of a {height}x{width} image would be 0"
            )
    return [rows, columns]


def output_size(height: int, width: int, size: Size, max_size: int | None) -> list[int]:
    if isinstance(size, (tuple, list)) and len(size) == 2 and max_size is None:
        rows, columns = size
        if type(rows) is int and type(columns) is int and 0 < rows < _BIG and 0 < columns < _BIG:
            return [rows, columns]  # the usual call, a microsecond sooner
    return fit_size(height, width, size_values(size, max_size), max_size)


def channels_are_last(layout: str, image: Tensor | None = None) -> bool:
    """Whether `layout` means [..., H, W, C]. A channel-blocked `image` is such a tensor too."""
    if layout in ("NCHW", "CHW"):
        return False
    if layout in ("NHWC", "HWC"):
        return True
    blocked = isinstance(layout, str) and layout[:4] == "NCHW" and layout[-1] == "c"
    if image is None or not (blocked and layout[4:-1].isdecimal()):
        also = "" if image is None else ", or channel-blocked such as 'NCHW8c'"
        raise ValueError(f"layout must be 'NCHW', 'CHW', 'NHWC' or 'HWC'{also}; got {layout!r}")
    block = int(layout[4:-1])
    if image.ndim < 4 or image.shape[-1] != block:
        raise ValueError(
            f"layout {layout!r} needs shape [N, C/{block}, H, W, {block}], got {list(image.shape)}"
        )
    return True


def check_image(image: Any, name: str) -> None:
    if not isinstance(image, Tensor):
        raise TypeError(f"{name} must be a tensor, got {type(image).__name__}")
    if image.ndim < 3:
        raise ValueError(
            f"{name} needs channel, height and width dimensions, but has shape {list(image.shape)}"
        )


def check_limits(shape: list[int], itemsize: int, name: str) -> None:
    """The ops' limits, for a tensor of shape [..., C, H, W] that is yet to be made."""
    if math.prod(shape) * itemsize > 1 << 60:
        raise ValueError(f"{name} is too large: it has more than 2^60 bytes")
    if all(shape) and max(math.prod(shape[:-3]), *shape[-3:]) >= _BIG:
        raise ValueError(
            f"{name} must have sides, a channel count and an image count below 2^31, got {shape}"
        )


def check_alike(images: Sequence[Tensor], channel_dim: int) -> None:
    """What the images of a batch must share."""
    first = images[0]
    for i, image in enumerate(images):
        for name, own, common in [
            ("dtype", image.dtype, first.dtype),
            ("device", image.device, first.device),
            ("channel count", image.shape[channel_dim], first.shape[channel_dim]),
        ]:
            if own != common:
                raise ValueError(f"image {i}: has {name} {own} but image 0 has {common}")
