"""`resize` and `resized_crop`, for every type that torchvision's take."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import PIL.Image
import torch
from torch import Tensor
from torch.compiler import is_compiling
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F
from torchvision.tv_tensors import TVTensor

from .. import _originals
from .._arguments.images import channels_are_last, check_image, check_limits
from .._arguments.modes import Interpolation, mode_name, refuse_bare_number, tensor_mode
from .._arguments.numbers import integer, plain
from .._arguments.sizes import Size, output_size, size_rule
from .._arguments.streams import Stream
from .._inputs.pillow import check_colours
from .._internals import kernel_of, surely
from . import arrays, crop, matches, pillow, tensors

Input = TypeVar("Input", Tensor, PIL.Image.Image)
Resizable = TypeVar("Resizable", Tensor, PIL.Image.Image, np.ndarray)

_RASTERS = (tv_tensors.Image, tv_tensors.Video, tv_tensors.Mask)

# Whether the installed torchvision lets masks use nearest-exact. Otherwise they get nearest.
_EXACT_MASKS = "interpolation" in inspect.signature(F.resize_mask).parameters
_EXACT_MASK_CROPS = "interpolation" in inspect.signature(F.resized_crop_mask).parameters


def resize(
    inpt: Resizable,
    size: Size,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    *,
    match: str | None = None,
    layout: str | None = None,
    out: Tensor | np.ndarray | None = None,
    stream: Stream | None = None,
) -> Resizable:
    """Resizes an image or a batch of them, with the arguments of torchvision's `resize`.

    Args:
        inpt: A tensor or a NumPy array with any leading dimensions and any strides, a tv_tensor or
            a PIL image.
        size: `(height, width)`; or the length of the short side; or None to make the long side
            `max_size`.
        interpolation: An `InterpolationMode`, its name, or Pillow's integer for it.
        max_size: A cap on the long side.
        antialias: Whether a filter widens to cover every source pixel when shrinking.
        match: Whose bytes to give, on any device: "pillow" for the installed Pillow's, a release's
            such as "pillow-11.3", "torchvision" for those of its v2 on a CPU, or "opencv" for those
            of `cv2.resize`. The filters then need uint8. With None, a tensor is rounded only once,
            and a PIL image gets Pillow's.
        layout: What the dimensions mean: "NCHW" or "CHW" for `[..., C, H, W]`, "NHWC" or "HWC" for
            `[..., H, W, C]`, or channel-blocked such as "NCHW8c". By default a tensor has its
            channels first, and an array has them last or is `[H, W]`.
        out: Where to write the result. It must not overlap `inpt`.
        stream: The CUDA stream to run on, or its raw handle. The caller orders the work around it.

    Example:
        >>> frames = torch.randint(256, (8, 3, 480, 640), dtype=torch.uint8)
        >>> tvr.resize(frames, 224).shape
        torch.Size([8, 3, 224, 298])
    """
    if isinstance(inpt, np.ndarray):
        refuse_bare_number(interpolation)
        steps = (size, interpolation, max_size, antialias, match)
        return arrays.resize(inpt, steps, layout, out, stream)
    if isinstance(out, np.ndarray):
        raise TypeError(f"out is a NumPy array, but inpt is a {type(inpt).__name__}")
    layout = "NCHW" if layout is None else layout
    options = (max_size, antialias, match)
    if type(inpt) is Tensor or (isinstance(inpt, Tensor) and not isinstance(inpt, TVTensor)):
        return tensors.resize(
            inpt, size, interpolation, max_size, antialias, match, layout, out, stream
        )

    ours = is_image(inpt, _originals.resize)
    if channels_are_last(layout):
        raise ValueError(f"layout {layout!r} is for plain tensors, not {type(inpt).__name__}")
    if (out is not None or stream is not None) and not (ours and isinstance(inpt, Tensor)):
        raise ValueError(f"out and stream are for image tensors, not {type(inpt).__name__}")
    if not ours:
        matches.check_name(match)
        return _originals.resize(inpt, *plain((size, interpolation, max_size)), antialias)
    if isinstance(inpt, PIL.Image.Image):
        inpt.load()  # which settles its size
        return _resize_pil(inpt, (0, 0, inpt.width, inpt.height), size, interpolation, *options)

    if isinstance(inpt, tv_tensors.Mask):
        interpolation = _mask_mode(interpolation, _EXACT_MASKS)
    image = _unwrap(inpt, like=inpt)
    target = _unwrap(out, like=inpt) if isinstance(out, Tensor) else out
    result = tensors.resize(image, size, interpolation, *options, layout, target, stream)
    if out is None and result is not image:
        return _wrap(result, like=inpt)
    given: Any = inpt if out is None else out
    return given


def resized_crop(
    inpt: Input,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
    *,
    match: str | None = None,
) -> Input:
    """Resizes a part of an image, with the arguments of torchvision's `resized_crop`.

    The crop is read where it lies. One that reaches outside the image is first padded with zeros.
    Pixels beside the crop never count, unlike with Pillow's `box`.

    Args:
        inpt: A `[..., C, H, W]` tensor, a tv_tensor or a PIL image.
        top, left: The crop's first row and column, which may be negative.
        height, width: The crop's sides.
        size, interpolation, antialias, match: As in `resize`.

    Example:
        >>> image = torch.arange(16).reshape(1, 4, 4)
        >>> tvr.resized_crop(image, 2, 1, 1, 2, (1, 4), "nearest")
        tensor([[[ 9,  9, 10, 10]]])
    """
    pil = isinstance(inpt, PIL.Image.Image)
    if not (pil or is_image(inpt, _originals.resized_crop)):
        matches.check_name(match)
        arguments = plain((top, left, height, width, size, interpolation))
        return _originals.resized_crop(inpt, *arguments, antialias)
    if not type(top) is type(left) is type(height) is type(width) is int:
        given = {"top": top, "left": left, "height": height, "width": width}
        top, left, height, width = [plain(v) if pil else integer(v, k) for k, v in given.items()]
    if surely((height <= 0) | (width <= 0)):
        raise ValueError(f"the crop's height and width must be positive, got {height}x{width}")

    if isinstance(inpt, PIL.Image.Image):
        inpt.load()  # which settles its size
        box = (left, top, left + width, top + height)
        inside = min(left, top) >= 0 and box[2] <= inpt.width and box[3] <= inpt.height
        if not (inside and all(type(edge) is int for edge in box)):
            mode_name(interpolation)
            matches.check_name(match)
            size_rule(size, None)
            check_limits([1, height, width], 1, "the crop")
            inpt = inpt.crop(box)  # Pillow pads, and rounds fractions
            box = (0, 0, inpt.width, inpt.height)
        result = _resize_pil(inpt, box, size, interpolation, None, antialias, match)
        return result.copy() if result is inpt else result  # Pillow's crops never share pixels

    if isinstance(inpt, tv_tensors.Mask):
        interpolation = _mask_mode(interpolation, _EXACT_MASK_CROPS)
    wrapped = isinstance(inpt, TVTensor)
    image = _unwrap(inpt, like=inpt) if wrapped else inpt
    check_image(image, "inpt")
    if crop.is_inside(image, top, left, height, width):
        part = image[..., top : top + height, left : left + width]
    else:
        if not is_compiling():
            _check_before_padding(image, height, width, size, interpolation, antialias, match)
        part = crop.padded(image, top, left, height, width)
    resized = tensors.resize(part, size, interpolation, None, antialias, match, "NCHW", None, None)
    return _wrap(resized, like=inpt) if wrapped else resized


def is_image(inpt: Any, functional: Callable[..., Any]) -> bool:
    """Whether `inpt` is pixels, and its type has no kernel of a user's own for `functional`."""
    if not isinstance(inpt, TVTensor):
        return isinstance(inpt, (Tensor, PIL.Image.Image))
    return type(inpt) in _RASTERS or any(
        isinstance(inpt, kind) and kernel_of(functional, type(inpt)) is kernel_of(functional, kind)
        for kind in _RASTERS
    )


def _check_before_padding(
    image: Tensor,
    height: int,
    width: int,
    size: Size,
    interpolation: Interpolation,
    antialias: bool | None,
    match: str | None,
) -> None:
    """Raises what the resize would, but before the padded copy is allocated."""
    matches.tensor_rule(match, *tensor_mode(interpolation, antialias, match), image.dtype)
    new_size = output_size(height, width, size, None)
    check_limits([*image.shape[:-2], height, width], image.itemsize, "the crop")
    check_limits([*image.shape[:-2], *new_size], image.itemsize, "the result")


def _is_flat_mask(inpt: Tensor) -> bool:
    return isinstance(inpt, tv_tensors.Mask) and inpt.ndim == 2


def _unwrap(tensor: Tensor, like: Tensor) -> Tensor:
    bare = tensor.as_subclass(Tensor)
    return bare.unsqueeze(0) if _is_flat_mask(like) else bare


def _wrap(bare: Tensor, like: Tensor) -> Any:
    return tv_tensors.wrap(bare.squeeze(0) if _is_flat_mask(like) else bare, like=like)


def _mask_mode(interpolation: Interpolation, allow_exact: bool) -> str:
    exact = mode_name(interpolation) == "nearest-exact"
    return "nearest-exact" if exact and allow_exact else "nearest"


def _resize_pil(
    image: PIL.Image.Image,
    box: pillow.Box,
    size: Size,
    interpolation: Interpolation,
    max_size: int | None,
    antialias: bool | None,
    match: str | None,
) -> Any:
    rule = None if match is None or match == "pillow" else matches.rule_for(match)
    if rule is not None:
        check_colours(image, f"match={match!r}")
    as_in_pillow = rule not in matches.OTHER_LIBRARIES
    if not as_in_pillow:
        matches.tensor_rule(match, *tensor_mode(interpolation, antialias, match), torch.uint8)
    elif antialias is False:
        pillow.warn_of_antialias()
    mode = mode_name(interpolation)
    old_size = (box[2] - box[0], box[3] - box[1])
    height, width = output_size(old_size[1], old_size[0], size, max_size)
    if (width, height) == old_size:
        return image if old_size == image.size else image.crop(box)
    return pillow.resize(image, box, (width, height), mode, rule, bool(antialias) or as_in_pillow)
