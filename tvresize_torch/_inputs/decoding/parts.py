"""Decodes as much of each file as the boxes on it need."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..files import File
from . import tensors
from .packets import Box


class Wanted(NamedTuple):
    file: File
    channels: int  # 1 for a grey file that is to stay so


def decode(
    wanted: Sequence[Wanted], boxes: Sequence[Box] | None, device: torch.device
) -> tuple[list[Tensor], list[tuple[int, int]]]:
    """`[C, h, w]` tensors, and the top and left in its image at which each begins. A file that is
    listed many times is decoded once."""
    files = [each.file for each in wanted]
    covers = covering(files, boxes) if boxes else dict.fromkeys(files, (0, 0, 0, 0))
    images = tensors.decode([*covers], device, boxes and [*covers.values()])
    of_file = dict(zip(covers, images, strict=True))
    parts = [of_file[file] if channels == 3 else of_file[file][:1] for file, channels in wanted]
    return parts, [covers[file][:2] for file in files]


def covering(files: Sequence[File], boxes: Sequence[Box]) -> dict[File, Box]:
    """For each file, the smallest box that holds all of its own, from row and column 0 on."""
    edges: dict[File, Box] = {}
    for file, (top, left, height, width) in zip(files, boxes, strict=True):
        own = max(top, 0), max(left, 0), top + height, left + width
        old = edges.get(file, own)
        edges[file] = *map(min, own[:2], old[:2]), *map(max, own[2:], old[2:])  # type: ignore[assignment]
    return {
        file: (top, left, max(bottom - top, 0), max(right - left, 0))
        for file, (top, left, bottom, right) in edges.items()
    }
