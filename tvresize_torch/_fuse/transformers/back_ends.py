"""transformers' two back ends, for stand-ins.

Each class here goes between a processor's class and its back end, so that `super().resize(...)`
reaches it too. They override only what a stand-in could not get through by itself.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers.image_processing_backends import PilBackend, TorchvisionBackend
from transformers.image_utils import (
    ChannelDimension,
    get_image_size,
    infer_channel_dimension_format,
)

from .. import methods
from ..plan import Plan
from ..samples import is_plain_pil, is_plain_tensor
from ..tables import frozen
from ..unfit import Unfit
from .arrays import ArrayStandIn
from .stand_ins import ONE, StandIn
from .tensors import TensorStandIn

CPU = torch.device("cpu")
# Some releases, such as 5.17, read a PIL image's `size` as its height and width.
_SWAPS_SIDES = get_image_size(Image.new("L", (2, 1))) == (2, 1)


def _plan_for(pixels: Any, channels_last: bool) -> Plan:
    if not (is_plain_tensor(pixels) or (type(pixels) is np.ndarray and pixels.dtype == np.uint8)):
        raise Unfit("the image is not of bytes")
    if isinstance(pixels, Tensor):
        return Plan.of((pixels.movedim(-1, -3) if channels_last else pixels).as_subclass(Tensor))
    return Plan.of(pixels if channels_last else np.moveaxis(pixels, -3, -1))


def _as_it_lies(image: Any, ndim: int, data_format: Any, channels: tuple[int, ...]) -> Plan | None:
    """For an RGB image, which needs no conversion and so no copy."""
    if isinstance(image, Image.Image):
        is_rgb = is_plain_pil(image) and image.mode == "RGB" and "transparency" not in image.info
        # Releases differ in what a `data_format` does to a PIL image.
        return Plan.of(image) if is_rgb and data_format is None else None
    if image.ndim != ndim:
        return None
    data_format = data_format or infer_channel_dimension_format(image, num_channels=channels)
    plan = _plan_for(image, data_format == ChannelDimension.LAST)
    return plan if plan.channels == 3 else None


def _on_table(
    method: Callable[..., Any], image: StandIn, arguments: Any, options: Any, ramp: Tensor
) -> Tensor:
    values = ramp if isinstance(image, Tensor) else ramp.numpy()
    return torch.as_tensor(method(values, *arguments, **options), device=CPU)


class _Tracing:
    """`destination` is the device for the result, if one was asked for."""

    destination: torch.device | None
    stand_in: type[StandIn]

    def begin(self, plan: Plan) -> Any:
        place = self.destination or (plan.source.device if plan.kind is Tensor else CPU)
        return self.stand_in.of([plan], ONE, place)

    def process_image(
        self, image: Any, do_convert_rgb: Any = None, input_data_format: Any = None, **options: Any
    ) -> Any:
        plan = _as_it_lies(image, 3, input_data_format, (1, 3, 4))
        if plan is None:
            convert = super().process_image  # type: ignore[misc]
            plan = _plan_for(convert(image, do_convert_rgb, input_data_format, **options), False)
        return self.begin(plan)

    def pointwise(self, name: str, image: Any, arguments: Any, options: dict[str, Any]) -> Any:
        """Runs the back end's method of this `name` on the table, instead of the image."""
        method = getattr(super(), name)
        if not isinstance(image, StandIn):
            return method(image, *arguments, **options)
        key = type(self), name, *map(frozen, arguments)
        if options:
            if options.get("inplace"):
                raise Unfit("it changes the pixels in place")
            key += *options, *map(frozen, options.values())
        on_table = partial(_on_table, method, image, arguments, options)
        return image.each(Plan.convert, key, on_table)

    def rescale(self, image: Any, *arguments: Any, **options: Any) -> Any:
        return self.pointwise("rescale", image, arguments, options)

    def normalize(self, image: Any, *arguments: Any, **options: Any) -> Any:
        return self.pointwise("normalize", image, arguments, options)


class TracingTorchvision(_Tracing, TorchvisionBackend):
    stand_in = TensorStandIn

    def resize(self, image: Any, *arguments: Any, **options: Any) -> Any:
        """The back end would choose another filter than Lanczos for an image on a GPU."""
        if not isinstance(image, StandIn):
            return super().resize(image, *arguments, **options)
        place, image.place = image.place, CPU
        try:
            result = super().resize(image, *arguments, **options)
        finally:
            image.place = place
        result.place = place
        return result

    def rescale_and_normalize(self, images: Any, *arguments: Any, **options: Any) -> Any:
        kind = type(self)
        if (kind.rescale, kind.normalize) != (_Tracing.rescale, _Tracing.normalize):
            raise Unfit("it rescales or normalises in its own way")
        return self.pointwise("rescale_and_normalize", images, arguments, options)


def prepare_videos(
    self: TracingTorchvision, videos: Any, input_data_format: Any = None, **_: Any
) -> list[Any]:
    """As in transformers, the first clip decides where all have their channels."""
    data_format = input_data_format or infer_channel_dimension_format(videos[0])
    plans = [_as_it_lies(video, 4, data_format, (1, 3)) for video in videos]
    if None in plans:
        raise Unfit("a clip is not RGB")
    return [self.begin(plan) for plan in plans if plan]


class _Listener(Image.Image):
    """A PIL image with no pixels, that notes how it is asked to resize."""

    record: Callable[[Plan], Plan]

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape

    @property
    def size(self) -> tuple[int, int]:
        """Such that transformers finds the sides of the array that this replaces."""
        height, width = self.shape[-2:]
        return (height, width) if _SWAPS_SIDES else (width, height)

    def resize(self, size: Any, resample: Any, reducing_gap: Any) -> Any:  # type: ignore[override]
        if reducing_gap is not None:
            raise Unfit("it resizes with a reducing_gap")
        self.record = lambda plan: plan.resize(size[::-1], partial(methods.pillows, resample))
        return np.zeros((1, 1, 3), np.uint8)


class TracingPil(_Tracing, PilBackend):
    stand_in = ArrayStandIn

    def resize(self, image: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(image, StandIn):
            return super().resize(image, *arguments, **options)
        if not image.plans[0].table.is_identity or image.ndim != 3:  # it would go back to bytes
            raise Unfit("it resizes converted values")
        listener = _Listener(image.extent())
        super().resize(listener, *arguments, **options)
        return image.each(listener.record)
