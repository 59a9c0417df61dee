"""A list of files as tensors on a device, whoever decodes each."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._calls import Calls
from .. import pillow, upload
from ..files import File, read_ahead
from . import by_kernels, by_pillow
from .packets import Box

_UPLOAD_BYTES = 32 << 20  # at a time, of what Pillow has decoded

# Files, by the name of their format.
calls = Calls()


def decode(
    files: Sequence[File],
    device: torch.device,
    boxes: Sequence[Box] | None = None,
    turn: bool = False,
) -> list[Tensor]:
    """`[3, H, W]` with channels innermost. `turn` applies the EXIF orientation.

    With `boxes`, which start at no negative place, each is the part of its image that lies in its
    box, or one black pixel if none does."""
    if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        raise ValueError("a CUDA graph cannot hold the decoding of files; decode them before it")
    if by_kernels.obstacle(device):
        return _decode(files, device, boxes, turn)
    images: list[Tensor] = []
    for some in read_ahead(files):
        images += _decode(files[some], device, boxes and boxes[some], turn)
    return images


def _decode(
    files: Sequence[File], device: torch.device, boxes: Sequence[Box] | None, turn: bool
) -> list[Tensor]:
    results: list[Any] = by_kernels.decode(files, device, boxes, turn)
    left = [i for i, result in enumerate(results) if type(result) is str]
    if len(left) < len(files):
        calls.taken["JPEG"] += len(files) - len(left)

    if not left:
        return results

    def work(i: int) -> tuple[np.ndarray, str]:
        image, kind = by_pillow.image_of(files[i], turn)
        pixels = np.array(image) if device.type == "cpu" else pillow.as_array(image)
        if boxes:
            y, x, height, width = boxes[i]
            pixels = pixels[y : y + height, x : x + width]
        return pixels if pixels.size else np.zeros((1, 1, 3), np.uint8), kind

    def counted() -> Iterator[Tensor]:
        for i, (pixels, kind) in zip(left, by_pillow.on_threads(work, left), strict=True):
            calls.passed[kind, results[i]] += 1
            yield torch.from_numpy(pixels)

    images = counted() if device.type == "cpu" else _uploaded(counted(), device)
    for i, image in zip(left, images, strict=True):
        results[i] = image.permute(2, 0, 1)
    return results


def _uploaded(images: Iterable[Tensor], device: torch.device) -> Iterator[Tensor]:
    for some in _in_batches(images):
        for image in upload.to_gpu(some, device)[0]:
            yield image.clone(memory_format=torch.contiguous_format)


def _in_batches(images: Iterable[Tensor]) -> Iterator[list[Tensor]]:
    batch, size = [], 0
    for image in images:
        batch.append(image)
        size += image.numel()
        if size >= _UPLOAD_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
