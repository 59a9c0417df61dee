"""torchvision's transform classes, with our functions inside."""

from collections.abc import Callable
from typing import Any

from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from .. import _originals
from .._arguments.numbers import is_jit_tracing, plain
from .._functions.resize import is_image, resize, resized_crop
from .._internals import kernel_of

_IMAGES = (Tensor, Image.Image)


def _hand_on(functional: Callable[..., Any], inpt: Any, *arguments: Any, **named: Any) -> Any:
    """What torchvision's transform does with an input that is not ours to resize."""
    kernel = kernel_of(functional, type(inpt))
    if kernel is None:
        return inpt
    return kernel(inpt, *plain(arguments), **{name: plain(v) for name, v in named.items()})


def _qualified(transform: v2.Transform, text: str) -> str:
    """Tells our class from torchvision's of the same name. A subclass has a name of its own."""
    return f"tvresize_torch.{text}" if type(transform) in (Resize, RandomResizedCrop) else text


class Resize(v2.Resize):
    """`torchvision.transforms.v2.Resize`, faster. It takes the same arguments and samples."""

    def forward(self, *inputs: Any) -> Any:
        # Walking a sample costs more than resizing a small image. A subclass may rely on the walk.
        if len(inputs) == 1 and type(self) is Resize and isinstance(inputs[0], _IMAGES):
            return self.transform(inputs[0], {})
        return super().forward(*inputs)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if is_image(inpt, _originals.resize):
            return resize(inpt, self.size, self.interpolation, self.max_size, self.antialias)
        options = {"interpolation": self.interpolation, "antialias": self.antialias}
        return _hand_on(_originals.resize, inpt, self.size, max_size=self.max_size, **options)

    def __repr__(self) -> str:
        return _qualified(self, super().__repr__())


class RandomResizedCrop(v2.RandomResizedCrop):
    """`torchvision.transforms.v2.RandomResizedCrop`, faster. The same seed gives the same crops."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if is_jit_tracing():
            raise RuntimeError("torch.jit.trace would record one random crop as a constant")
        options = {
            "size": self.size,
            "interpolation": self.interpolation,
            "antialias": self.antialias,
        }
        if is_image(inpt, _originals.resized_crop):
            return resized_crop(inpt, **params, **options)
        return _hand_on(_originals.resized_crop, inpt, **params, **options)

    def __repr__(self) -> str:
        return _qualified(self, super().__repr__())
