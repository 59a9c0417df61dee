"""The stand-in for a tensor, which torchvision's functions and a few of torch's accept."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as F

from ... import _internals
from .. import methods
from ..plan import Plan
from ..torchvision import center_crop, resized
from ..unfit import Unfit
from .stand_ins import StandIn, concatenate, stack


class TensorStandIn(StandIn, tv_tensors.TVTensor):
    """Any method or attribute that is not defined here ends in `__torch_function__`."""

    @property
    def shape(self) -> torch.Size:
        return torch.Size(self.extent())

    @property
    def dtype(self) -> torch.dtype:
        return self.plans[0].table.values.dtype

    @property
    def device(self) -> torch.device:
        return self.place

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def contiguous(self) -> "TensorStandIn":
        return self

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if function not in _FUNCTIONS:
            name = getattr(function, "__name__", "")
            raise Unfit(f"it calls {'an attribute' if name == '__get__' else name} on the pixels")
        return _FUNCTIONS[function](*args, **(kwargs or {}))


def _torchs_pad(image: StandIn, pad: Sequence[int], mode: str = "constant", value: Any = 0) -> Any:
    if any(pad[4:]):
        raise Unfit("it pads the channels")
    return image.padded([*pad, 0, 0][:4], value, mode)


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    torch.stack: stack,
    torch.cat: concatenate,
    torch.nn.functional.pad: _torchs_pad,
}


def _resize(
    image: StandIn, size: Any, interpolation: Any, max_size: int | None, antialias: bool | None
) -> Any:
    choose = partial(methods.torchvisions, interpolation, antialias)
    return image.each(resized, size, choose, max_size)


def _crop(image: StandIn, top: int, left: int, height: int, width: int) -> Any:
    return image.each(Plan.crop, top, left, height, width)


def _center_crop(image: StandIn, output_size: Any) -> Any:
    return image.each(center_crop, output_size)


def _pad(image: StandIn, padding: Any, fill: Any, padding_mode: str) -> Any:
    return image.padded(_internals.margins_of(padding), fill, padding_mode)


def _grayscale_to_rgb(image: StandIn) -> Any:
    if image.plans[0].channels != 3:
        raise Unfit("it changes the number of channels")
    return image


_KERNELS = {
    F.resize: _resize,
    F.crop: _crop,
    F.center_crop: _center_crop,
    F.pad: _pad,
    F.grayscale_to_rgb: _grayscale_to_rgb,
}
for _functional, _kernel in _KERNELS.items():
    F.register_kernel(_functional, TensorStandIn)(_kernel)
