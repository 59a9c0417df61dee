"""torchvision's transform classes, with our functions inside."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from .. import _originals
from .._arguments.modes import Interpolation
from .._arguments.numbers import is_jit_tracing, plain
from .._arguments.sizes import Size
from .._functions.matches import check_name
from .._functions.resize import is_image, resize, resized_crop
from .._internals import kernel_of

_IMAGES = (Tensor, Image.Image)
_BILINEAR = inspect.signature(v2.Resize).parameters["interpolation"].default  # an enum or a string


def _hand_on(functional: Callable[..., Any], inpt: Any, *arguments: Any, **named: Any) -> Any:
    """What torchvision's transform does with an input that is not ours to resize."""
    kernel = kernel_of(functional, type(inpt))
    if kernel is None:
        return inpt
    return kernel(inpt, *plain(arguments), **{name: plain(v) for name, v in named.items()})


def _keep_match(transform: v2.Transform, match: str | None) -> None:
    check_name(match)
    if match is not None:  # torchvision scripts a transform by handing v1 all its attributes
        transform.match = match


class _Ours(v2.Transform):
    """What our transforms add to torchvision's."""

    match: str | None = None  # for old pickles too

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Beside an image, an array is a label, and torchvision passes it on."""
        has_array = any(isinstance(item, np.ndarray) and item.ndim > 1 for item in flat_inputs)
        if has_array and not any(isinstance(item, _IMAGES) for item in flat_inputs):
            raise TypeError(
                "the sample has a NumPy array and no image. An array is resized only if it comes "
                "alone; in a sample, convert it with v2.ToImage() first"
            )

    def __prepare_scriptable__(self) -> Any:
        if self.match is not None:
            raise RuntimeError(
                f"torch.jit.script would drop match={self.match!r}, because it runs torchvision's "
                "own transform; use torch.export"
            )
        return super().__prepare_scriptable__()

    def __repr__(self) -> str:
        """Tells our class from torchvision's of the same name. A subclass has its own name."""
        ours = type(self) in (Resize, RandomResizedCrop)
        return ("tvresize_torch." if ours else "") + super().__repr__()


class Resize(_Ours, v2.Resize):
    """`torchvision.transforms.v2.Resize`, faster. It takes the same samples.

    Args:
        size, interpolation, max_size, antialias, match: As in `resize`.

    Example:
        >>> sample = {"image": torch.rand(3, 480, 640), "label": 7}
        >>> tvr.Resize(240)(sample)["image"].shape
        torch.Size([3, 240, 320])
    """

    def __init__(
        self,
        size: Size,
        interpolation: Interpolation = _BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
        *,
        match: str | None = None,
    ) -> None:
        super().__init__(size, interpolation, max_size, antialias)
        _keep_match(self, match)

    def forward(self, *inputs: Any) -> Any:
        # Walking a sample costs more than resizing a small image. A subclass may rely on the walk.
        if len(inputs) == 1 and type(self) is Resize and isinstance(inputs[0], _IMAGES):
            return self.transform(inputs[0], {})
        if len(inputs) == 1 and isinstance(inputs[0], np.ndarray):
            return self.transform(inputs[0], {})
        return super().forward(*inputs)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if isinstance(inpt, np.ndarray) or is_image(inpt, _originals.resize):
            return resize(
                inpt, self.size, self.interpolation, self.max_size, self.antialias, match=self.match
            )
        options = {"interpolation": self.interpolation, "antialias": self.antialias}
        return _hand_on(_originals.resize, inpt, self.size, max_size=self.max_size, **options)


class RandomResizedCrop(_Ours, v2.RandomResizedCrop):
    """`torchvision.transforms.v2.RandomResizedCrop`, faster. The same seed gives the same crops.

    Args:
        size: The result's side, or its `(height, width)`.
        scale: The least and the greatest share of the image's area that a crop covers.
        ratio: The bounds of a crop's width over its height.
        interpolation, antialias, match: As in `resize`.

    Example:
        >>> tvr.RandomResizedCrop(224)(torch.rand(3, 480, 640)).shape
        torch.Size([3, 224, 224])
    """

    def __init__(
        self,
        size: int | Sequence[int],
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = _BILINEAR,
        antialias: bool | None = True,
        *,
        match: str | None = None,
    ) -> None:
        super().__init__(size, scale, ratio, interpolation, antialias)
        _keep_match(self, match)

    def forward(self, *inputs: Any) -> Any:
        if not (len(inputs) == 1 and isinstance(array := inputs[0], np.ndarray) and array.ndim > 1):
            return super().forward(*inputs)
        has_channels = array.ndim > 2
        sides = array.shape[-3:-1] if has_channels else array.shape
        box = self.make_params([torch.empty(1, *sides, device="meta")])
        rows = slice(box["top"], box["top"] + box["height"])
        columns = slice(box["left"], box["left"] + box["width"])
        part = array[..., rows, columns, :] if has_channels else array[rows, columns]
        return resize(part, self.size, self.interpolation, None, self.antialias, match=self.match)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if is_jit_tracing():
            raise RuntimeError("torch.jit.trace would record one random crop as a constant")
        options = {
            "size": self.size,
            "interpolation": self.interpolation,
            "antialias": self.antialias,
        }
        if is_image(inpt, _originals.resized_crop):
            return resized_crop(inpt, **params, **options, match=self.match)
        return _hand_on(_originals.resized_crop, inpt, **params, **options)
