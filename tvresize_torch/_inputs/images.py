"""What `preprocess` and its relatives take for `images`, as tensors."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import PIL.Image
import torch
from torch import Tensor

from .._arguments.images import channels_are_last
from .._arguments.modes import Interpolation, mode_name
from .._internals import surely
from . import arrays, lists, pillow

Images: TypeAlias = (
    Tensor | np.ndarray | Iterable[Tensor] | Iterable[np.ndarray] | Iterable[PIL.Image.Image]
)


class Inputs(NamedTuple):
    tensors: list[Tensor]  # one for each still or clip, or one that stacks them
    hwc: bool
    clips: bool
    pil: bool = False
    backwards: bool = False  # the tensors have the caller's channels in reverse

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

    def table(self, rows: list[list[int]]) -> Tensor:
        """An int64 CPU tensor with a row for each image, from that many or from one for all."""
        values = torch.tensor(rows, dtype=torch.int64, device="cpu")
        return values.repeat(self.length, 1) if len(rows) == 1 else values


def read(images: Images, layout: str | None, interpolation: Interpolation) -> Inputs:
    if isinstance(images, (Tensor, np.ndarray)):
        return _stack(images, layout, interpolation)
    if not isinstance(images, Iterable):
        raise TypeError(
            f"images must be a list of tensors, arrays or PIL images, got {type(images).__name__}"
        )
    items = lists.listed(images)
    _check_not_empty(len(items))
    if not isinstance(items[0], (Tensor, np.ndarray, PIL.Image.Image)):
        raise TypeError(
            "image 0: must be a tensor, a NumPy array or a PIL image, "
            f"got {type(items[0]).__name__}; a clip is one tensor or array of 4 dimensions"
        )
    if isinstance(items[0], np.ndarray):
        lists.check_kind(items, np.ndarray)
        tensors, hwc, backwards = _from_arrays(items, layout, interpolation)
        return _listed(tensors, hwc)._replace(backwards=backwards)
    hwc = layout is not None and channels_are_last(layout)
    if isinstance(items[0], PIL.Image.Image):
        lists.check_kind(items, PIL.Image.Image)
        if hwc:
            raise ValueError(f"layout {layout!r} is for tensors and arrays, not PIL images")
        return Inputs(_each_once(items, _from_pil), hwc=True, clips=False, pil=True)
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


def _each_once(items: Sequence[Any], convert: Callable[[Any, str], Tensor]) -> list[Tensor]:
    """Converting may take a copy, and tiles list one image many times."""
    converted: dict[int, Tensor] = {}
    for i, item in enumerate(items):
        if id(item) not in converted:
            converted[id(item)] = convert(item, f"image {i}")
    return [converted[id(item)] for item in items]


def _from_pil(image: PIL.Image.Image, name: str) -> Tensor:
    pillow.load(image, name)
    pillow.check_colours(image, f"{name}: this function")
    return torch.from_numpy(pillow.as_array(image))


def _from_arrays(
    items: Sequence[np.ndarray], layout: str | None, interpolation: Interpolation
) -> tuple[list[Tensor], bool, bool]:
    """The tensors, `hwc` and `backwards`."""
    arrays.check_interpolation(interpolation)
    axis = arrays.channel_axis(layout)
    backwards = all(arrays.is_backwards(item, axis) for item in items)

    def convert(array: np.ndarray, name: str) -> Tensor:
        return arrays.as_tensor(np.flip(array, axis) if backwards else array, name)

    return _each_once(items, convert), axis == -1, backwards
