"""DETR's `pixel_mask`, written once for the batch.

Its `pad` makes zeros for each image and sets a corner to one, and the masks are then stacked. That
is two kernels for each image, and three passes over more bytes than the pixels have.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..plan import Sides
from ..unfit import Unfit

_MODELS = "ConditionalDetr DeformableDetr Detr GroundingDino RTDetr RfDetr Yolos"
_CLASSES = {f"{model}ImageProcessor" for model in _MODELS.split()}


class Mask:
    """Stands for int64 zeros, with ones in the top left `corner` of the last two dimensions."""

    def __init__(self, shape: Sequence[int], device: torch.device, corner: Sides | None) -> None:
        self.shape, self.device, self.corner = tuple(shape), device, corner

    def __setitem__(self, key: Any, value: Any) -> None:
        *leading, rows, columns = key
        is_everywhere = leading == [Ellipsis] or (not leading and len(self.shape) == 2)
        rows, columns = range(self.shape[-2])[rows], range(self.shape[-1])[columns]
        is_corner = rows == range(len(rows)) and columns == range(len(columns))
        if self.corner or not (is_everywhere and is_corner and type(value) is int and value == 1):
            raise Unfit("it fills its masks in another way")
        self.corner = len(rows), len(columns)

    def __getitem__(self, key: Any) -> "Mask":
        if not (self.corner and len(self.shape) > 2 and key in range(self.shape[0])):
            raise Unfit("it indexes its masks")
        return Mask(self.shape[1:], self.device, self.corner)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Tensor:
        if function is not torch.stack:
            raise Unfit("it computes with its masks")
        return _stack(*args, **(kwargs or {}))


def _stack(masks: Sequence[Any], dim: int = 0) -> Tensor:
    """Some may be tensors, for images that were not padded."""
    shape, device = masks[0].shape, masks[0].device
    if dim != 0 or len(shape) != 2 or any(mask.shape != shape for mask in masks):
        raise Unfit("it stacks masks that are not alike")
    corners = [getattr(mask, "corner", None) or (0, 0) for mask in masks]
    ends = torch.tensor(corners, device="cpu").to(device, non_blocking=True)
    inside = (torch.arange(max(shape), device=device) < ends[:, :, None]).long()
    stacked = inside[:, 0, : shape[0], None] & inside[:, 1, None, : shape[1]]
    for i, mask in enumerate(masks):
        if type(mask) is not Mask:
            stacked[i] = mask
    return stacked


class _Deferring(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        named = kwargs or {}
        is_mask = function is torch.zeros and len(args) == 1 and named.keys() == {"dtype", "device"}
        if is_mask and named["dtype"] is torch.int64:
            return Mask(args[0], named["device"], None)
        return function(*args, **named)


def overrides(kind: Any) -> dict[str, Callable[..., Any]]:
    """Not for a subclass, which may do more with the masks than stack them."""
    if not (kind.__name__ in _CLASSES and kind.__module__.startswith("transformers.models.")):
        return {}

    def pad(*arguments: Any, **options: Any) -> Any:
        with _Deferring():
            return kind.pad(*arguments, **options)

    return {"pad": pad}
