"""Decodes those files of a list that our kernels take, and says why not the others."""

import io
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ... import _C
from ..files import File
from . import by_pillow, packets
from .packets import Box, Header

ON_THE_CPU = "the device is the CPU"
DIFFERS = "this Pillow's libjpeg gives other pixels"

_obstacles: dict[torch.device, str | None] = {}


def obstacle(device: torch.device) -> str | None:
    """Why the kernels decode nothing there. The first call for a device finds out."""
    if device not in _obstacles:
        _obstacles[device] = missing_kernels(device) or (None if _agrees(device) else DIFFERS)
    return _obstacles[device]


def missing_kernels(device: torch.device) -> str | None:
    if device.type != "cuda":
        return ON_THE_CPU
    verdict = _C.judge_device(device.index) if torch.version.cuda else "not an NVIDIA GPU"
    return None if verdict == "taken" else verdict


def _agrees(device: torch.device) -> bool:
    """With the installed Pillow. Other libjpegs, such as version 9, enlarge chroma differently."""
    samples = _samples()
    images = _decode_chunk(samples, packets.inspect(samples), None, device)
    for sample, image in zip(samples, images, strict=True):
        expected = np.array(Image.frombytes("RGB", (_SIDE, _SIDE), sample, "jpeg", "RGB", ""))
        if isinstance(image, str) or not np.array_equal(image.permute(1, 2, 0).cpu(), expected):
            return False
    return True


_SIDE = 21


def _samples() -> list[bytes]:
    """Noise in 4:4:4, 4:2:2, 4:2:0 and 4:4:0."""
    noise = Image.frombytes("RGB", (_SIDE, _SIDE), random.Random(0).randbytes(3 * _SIDE**2))
    samples = []
    for subsampling in range(3):
        noise.save(file := io.BytesIO(), "JPEG", quality=90, subsampling=subsampling)
        samples.append(file.getvalue())
    # Pillow cannot write the last, but a square in 4:2:2 has the same blocks.
    return [*samples, samples[1].replace(b"\x03\x01\x21\x00", b"\x03\x01\x12\x00", 1)]


def decode(
    files: Sequence[File], device: torch.device, boxes: Sequence[Box] | None, turn: bool
) -> list[Tensor | str]:
    """For each file, which has been read, its pixels or the reason why Pillow must decode it."""
    if reason := obstacle(device):
        return [reason] * len(files)
    headers = packets.inspect([file.data or b"" for file in files])
    boxes = boxes and [*map(Header.clipped, headers, boxes)]
    telling = _C.JPEG_ODD_METADATA | _C.JPEG_MAY_BE_TURNED * turn
    results: list[Any] = [header.objection() for header in headers]
    taken, turns = [], {}
    for i, file in enumerate(files):
        if results[i]:
            results[i] = packets.TOO_LARGE if file.data is None else results[i]
        elif boxes and min(boxes[i][2:]) < 1:
            results[i] = "its box is outside the image"
        else:
            try:
                if headers[i].flags & telling and (how := by_pillow.read_header(file, turn)):
                    turns[i] = how
                taken.append(i)
            except Exception:  # Pillow raises it again, in the list's order
                results[i] = "irregular metadata"

    headers = [headers[i] for i in taken]
    for chunk in packets.chunks(headers):
        some = taken[chunk]
        parts = boxes and [boxes[i] for i in some]
        images = _decode_chunk([files[i].data for i in some], headers[chunk], parts, device)
        for i, image in zip(some, images, strict=True):
            results[i] = (
                _turned(image, *turns[i]) if i in turns and type(image) is Tensor else image
            )
    return results


def _decode_chunk(
    contents: list[Any], headers: list[Header], boxes: Sequence[Box] | None, device: torch.device
) -> list[Tensor | str]:
    size = sum([header.packet_size for header in headers])
    packed = packets.pack(contents, size, pinned=device.type == "cuda")
    results: list[Any] = [*packed.verdicts]
    if whole := [i for i, verdict in enumerate(results) if not verdict]:
        flat = [number for i in whole for number in boxes[i]] if boxes else None
        images, verdicts = packets.enqueue(packed, flat, device)
        for i, image, verdict in zip(whole, images, verdicts.tolist(), strict=True):
            results[i] = verdict or image
    return [_C.jpeg_verdict_text(each) if type(each) is int else each for each in results]


def _turned(image: Tensor, transposes: bool, reversed_sides: tuple[int, ...]) -> Tensor:
    turned = (image.mT if transposes else image).flip(reversed_sides)
    return turned.permute(1, 2, 0).contiguous().permute(2, 0, 1)
