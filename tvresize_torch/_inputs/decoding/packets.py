"""Our own decoder. The host packs JPEG files, which needs no GPU, and the kernels read them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from ... import _C
from ..._ops import library, run

MOST_SCRATCH = 224 << 20  # bytes on the GPU. The op may round them up by 16 MB.
TOO_LARGE = "too large"

Box = tuple[int, int, int, int]  # top, left, height, width


class Header(NamedTuple):
    """From a `tvr_jpeg` of tvresize.h."""

    verdict: int
    flags: int
    height: int
    width: int
    packet_size: int
    scratch: int  # the packet and its workspace

    def objection(self) -> str | None:
        """Why its file is not for the kernels."""
        if self.verdict:
            return _C.jpeg_verdict_text(self.verdict)
        if Image.MAX_IMAGE_PIXELS is not None and self.height * self.width > Image.MAX_IMAGE_PIXELS:
            return "more pixels than MAX_IMAGE_PIXELS"  # Pillow warns, or refuses
        return TOO_LARGE if self.scratch > MOST_SCRATCH else None

    def clipped(self, box: Box) -> Box:
        """Without what lies below and to the right of the image."""
        top, left, height, width = box
        return top, left, min(height, self.height - top), min(width, self.width - left)


class Packed(NamedTuple):
    packets: Tensor  # in host memory
    verdicts: list[int]
    jpegs: bytearray  # the `tvr_jpeg` of each file that is still OK


def inspect(contents: list[Any]) -> list[Header]:
    return [Header(*fields) for fields in _C.jpeg_inspect(contents)]


def chunks(headers: Sequence[Header]) -> Iterator[slice]:
    """Runs of files that fit in the scratch memory together."""
    first = total = 0
    for i, header in enumerate(headers):
        if total + header.scratch > MOST_SCRATCH and i > first:
            yield slice(first, i)
            first, total = i, 0
        total += header.scratch
    if total:
        yield slice(first, len(headers))


def pack(contents: list[Any], size: int, pinned: bool) -> Packed:
    """`size` is the sum of their packets'."""
    memory = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=pinned)
    return Packed(memory, *_C.jpeg_pack(library.HANDLE, contents, memory.data_ptr(), size))


def enqueue(
    packed: Packed,
    boxes: list[int] | None,
    device: torch.device,
    out: Tensor | None = None,
    starts: list[int] | None = None,
) -> tuple[list[Tensor], Tensor]:
    """Of the files that are still OK, which must be some: the `[3, H, W]` images, and on the device
    their verdicts. It does not wait. `boxes` are end to end. The images may instead go to the bytes
    of `out`, from their `starts` on."""
    verdicts = torch.empty(packed.verdicts.count(0), dtype=torch.int32, device=device)
    jpegs = torch.frombuffer(packed.jpegs, dtype=torch.uint8)
    return run.decode_jpegs(packed.packets, jpegs, boxes, verdicts, out, starts), verdicts
