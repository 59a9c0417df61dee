"""torchvision's transform classes, with our functions inside."""

from typing import Any

from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from .._functions import resize as _resize

_IMAGES = (Tensor, Image.Image)


class Resize(v2.Resize):
    """`torchvision.transforms.v2.Resize`, faster. It takes the same arguments and samples."""

    def forward(self, *inputs: Any) -> Any:
        # Walking a sample costs more than resizing a small image. A subclass may rely on the walk.
        if len(inputs) == 1 and type(self) is Resize and isinstance(inputs[0], _IMAGES):
            return self.transform(inputs[0], {})
        return super().forward(*inputs)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if _resize.is_image(inpt, v2.functional.resize):
            return _resize.resize(
                inpt, self.size, self.interpolation, self.max_size, self.antialias
            )
        return super().transform(inpt, params)


class RandomResizedCrop(v2.RandomResizedCrop):
    """`torchvision.transforms.v2.RandomResizedCrop`, faster. The same seed gives the same crops."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if _resize.is_image(inpt, v2.functional.resized_crop):
            return _resize.resized_crop(
                inpt,
                **params,
                size=self.size,
                interpolation=self.interpolation,
                antialias=self.antialias,
            )
        return super().transform(inpt, params)
