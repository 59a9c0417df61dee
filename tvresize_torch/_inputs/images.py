"""What `preprocess` and its relatives take for `images`, as tensors."""

import io
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import PIL.Image
import torch
from torch import Tensor

from .._arguments.devices import Device
from .._arguments.images import channels_are_last
from .._arguments.modes import Interpolation, mode_name, refuse_bare_number
from .._arguments.steps import Rows
from .._internals import surely
from . import arrays, files, lists, pictures

Images: TypeAlias = (
    Tensor
    | np.ndarray
    | Iterable[Tensor]
    | Iterable[np.ndarray]
    | Iterable[PIL.Image.Image | files.FileLike]
)


class Inputs(NamedTuple):
    tensors: list[Tensor]  # one for each still or clip, or one that stacks them
    hwc: bool
    clips: bool
    pil: bool = False
    backwards: bool = False  # the tensors have the caller's channels in reverse
    origins: list[int] | None = None  # flat boxes: where each tensor begins in its file's image

    @property
    def is_stack(self) -> bool:
        return self.tensors[0].ndim == 4 + self.clips

    @property
    def length(self) -> int:
        return self.tensors[0].shape[0] if self.is_stack else len(self.tensors)

    @property
    def channels(self) -> int:
        return self.tensors[0].shape[-1 if self.hwc else -3]

    def sides(self) -> list[tuple[int, int]]:
        """The height and width of each tensor."""
        y = -3 if self.hwc else -2
        return [(tensor.shape[y], tensor.shape[y + 1]) for tensor in self.tensors]

    def located(self, boxes: list[int]) -> list[int]:
        """Flat boxes on the images, as boxes on the tensors."""
        return boxes if self.origins is None else [*map(operator.sub, boxes, self.origins)]

    def table(self, rows: list[list[int]]) -> Tensor:
        """An int64 CPU tensor with a row for each image, from that many or from one for all."""
        values = torch.tensor(rows, dtype=torch.int64, device="cpu")
        return values.repeat(self.length, 1) if len(rows) == 1 else values


def read(
    images: Images,
    layout: str | None,
    interpolation: Interpolation,
    device: Device | None = None,
    boxes: Rows | None = None,
) -> Inputs:
    """Files are decoded on `device`, as far as `boxes` need them."""
    is_array = isinstance(images, np.ndarray) and images.dtype.kind not in "OU"  # or else paths
    if isinstance(images, Tensor) or is_array:
        return _stack(images, layout, interpolation)  # type: ignore[arg-type]
    if not isinstance(images, Iterable) or isinstance(images, (str, bytes, bytearray, io.IOBase)):
        raise TypeError(
            "images must be a list of tensors, arrays, PIL images or files, "
            f"got {type(images).__name__}; pass a single image as [image]"
        )
    items = lists.listed(images, lambda: pictures.decodes_on(device))
    _check_not_empty(len(items))
    if pictures.is_picture(items[0]):
        if layout is not None and channels_are_last(layout):
            raise ValueError(f"layout {layout!r} is for tensors and arrays, not PIL images")
        tensors, hwc, origins = pictures.read(items, device, boxes)
        return Inputs(tensors, hwc, clips=False, pil=True, origins=origins)
    if not isinstance(items[0], (Tensor, np.ndarray)):
        raise TypeError(
            "image 0: must be a tensor, a NumPy array, a PIL image or a file, "
            f"got {type(items[0]).__name__}; a clip is one tensor or array of 4 dimensions"
        )
    if isinstance(items[0], np.ndarray):
        lists.check_kind(items, np.ndarray)
        tensors, hwc, backwards = _from_arrays(items, layout, interpolation)
        return _listed(tensors, hwc)._replace(backwards=backwards)
    hwc = layout is not None and channels_are_last(layout)
    lists.check_tensors(items, mode_name(interpolation))
    return _listed(items, hwc)


def _check_not_empty(count: int) -> None:
    if surely(count == 0):
        raise ValueError("images is empty, so the result has no shape; pass at least one image")


def _stack(images: Tensor | np.ndarray, layout: str | None, interpolation: Interpolation) -> Inputs:
    if images.ndim not in (4, 5):
        raise ValueError(
            f"a batch must have 4 dimensions, or 5 for clips, got shape {list(images.shape)}; "
            "pass a single image as [image]"
        )
    _check_not_empty(images.shape[0])
    clips = images.ndim == 5
    if isinstance(images, Tensor):
        lists.check_not_labels(images, mode_name(interpolation), "images")
        return Inputs([images], layout is not None and channels_are_last(layout), clips)
    tensors, hwc, backwards = _from_arrays([images], layout, interpolation)
    return Inputs(tensors, hwc, clips, backwards=backwards)


def _listed(tensors: list[Tensor], hwc: bool) -> Inputs:
    clips = tensors[0].ndim == 4
    for i in lists.other_ranks(tensors, 3 + clips):
        tensor = tensors[i]
        if clips or tensor.ndim != 2:
            wanted = "4 dimensions" if clips else "2 or 3 dimensions"
            why = f"as image 0 is a {'clip' if clips else 'still'}" if i else "or 4 for a clip"
            raise ValueError(
                f"image {i}: must have {wanted}, {why}; got shape {list(tensor.shape)}"
            )
        tensors[i] = tensor.unsqueeze(-1 if hwc else 0)
    return Inputs(tensors, hwc, clips)


def _from_arrays(
    items: Sequence[np.ndarray], layout: str | None, interpolation: Interpolation
) -> tuple[list[Tensor], bool, bool]:
    """The tensors, `hwc` and `backwards`."""
    refuse_bare_number(interpolation)
    axis = arrays.channel_axis(layout)
    backwards = all(arrays.is_backwards(item, axis) for item in items)

    def convert(array: np.ndarray, name: str) -> Tensor:
        return arrays.as_tensor(np.flip(array, axis) if backwards else array, name)

    return lists.each_once(items, convert), axis == -1, backwards
