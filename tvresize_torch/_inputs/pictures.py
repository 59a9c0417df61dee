"""A list of PIL images and files, as tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .._arguments import steps
from .._arguments.devices import Device, resolve
from . import files, lists, pillow, postponed, upload
from .decoding import by_kernels, parts
from .decoding.parts import Wanted

_CPU = torch.device("cpu")


def is_picture(item: Any) -> bool:
    return isinstance(item, Image.Image) or files.is_file(item)


def decodes_on(device: Device | None) -> bool:
    """Whether our kernels do."""
    return device is not None and by_kernels.obstacle(resolve(device)) is None


def read(
    items: Sequence[Any], device: Device | None, boxes: steps.Rows | None
) -> tuple[list[Tensor], bool, list[int] | None]:
    """The tensors, whether their channels come last, and their origins as in `parts.decode`. With
    a file among them, they are all on `device`."""

    def read_one(item: Any, name: str) -> Tensor | Wanted:
        if not is_picture(item):
            raise TypeError(
                f"{name}: must be a PIL image or a file, as image 0 is, got {files.described(item)}"
            )
        if not isinstance(item, Image.Image):
            return Wanted(files.file_of(item, name), 3)
        if postponed.postpone(item, lambda: decodes_on(device)) and decodes_on(device):
            return Wanted(postponed.file_behind(item), Image.getmodebands(item.mode))  # type: ignore[arg-type]
        pillow.load(item, name)
        pillow.check_colours(item, f"{name}: this function")
        return torch.from_numpy(pillow.as_array(item))

    found: list[Any] = lists.each_once(items, read_one)
    unread = [i for i, each in enumerate(found) if type(each) is Wanted]
    if not unread:
        return found, True, None

    target = resolve(_CPU if device is None else device)
    target = target if target.type == "cuda" else _CPU
    if loaded := [i for i, each in enumerate(found) if type(each) is not Wanted]:
        images = [found[i].permute(2, 0, 1) for i in loaded]
        images = upload.to_gpu(images, target)[0] if target.type == "cuda" else images
        for i, image in zip(loaded, images, strict=True):
            found[i] = image
    wanted = None
    if boxes is not None:
        flat = steps.box_list(boxes, len(items))
        wanted = [(flat[4 * i], flat[4 * i + 1], flat[4 * i + 2], flat[4 * i + 3]) for i in unread]
    images, corners = parts.decode([found[i] for i in unread], wanted, target)
    origins = [0] * (4 * len(items))
    for i, image, corner in zip(unread, images, corners, strict=True):
        found[i], origins[4 * i : 4 * i + 2] = image, corner
    return found, False, origins
