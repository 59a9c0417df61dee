"""In a fused loader, a pipeline's result stays deferred while the dataset and the collate function
hold it. They get a handle, which becomes real as soon as they look at its values."""

import copy
from functools import partial
from typing import Any

from torch import Tensor
from torchvision import tv_tensors

from .. import _internals
from . import layouts
from .deferred import Deferred
from .handles import TensorHandle, call_on_real, handle_of
from .moving.moves import is_stack
from .sources import CPU


class ImageHandle(TensorHandle):
    """It passes for a `tv_tensors.Image`. What is derived from one is a plain tensor."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return tv_tensors.Image

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return copy.deepcopy(self.made_real("__deepcopy__"), memo)


for _function in _internals.v2_functions():
    _run = partial(call_on_real, _function.__name__, _function)
    _internals.register_kernel(_function, ImageHandle)(_run)


def promise(image: Any, is_contiguous: bool) -> TensorHandle | None:
    """A handle for `image`, if a GPU can make it from files. Unless it `is_contiguous` or is
    grey, it will have the library's strides."""
    if not is_stack(image):
        return None
    first = image.plans[0]
    layout = "planar" if is_contiguous or first.shape[0] == 1 else first.layout
    if not (image.is_new and issubclass(first.kind, Tensor) and layout in layouts.DENSE):
        return None
    if first.kind is not Tensor and _internals.keeps_tv_tensors():
        return None
    for plan in image.plans:
        if not plan.source.file:
            return None

    # From here on, neither the caller's PIL images nor the pipeline's settings matter.
    for plan in image.plans:
        plan.source.keep()
    image.count()
    image.parents = ()  # it is never replayed, and a worker holds a whole batch of them
    plans = image.plans
    if first.kind is not Tensor or first.layout != layout or len(plans) > 1:
        plans = [plan.but(kind=Tensor, layout=layout) for plan in plans]
    sealed = Deferred(
        plans, image.outer, partial(image.render, CPU, layout == "interleaved"), image.calls
    )
    sealed.is_new = True
    handle = handle_of(sealed, TensorHandle if first.kind is Tensor else ImageHandle)
    _internals.refuse_address(handle)
    return handle
