"""Our own decoder. The host packs JPEG files, which needs no GPU, and the kernels read the packets.

What is known of the files is an array with a `tvr_jpeg` of tvresize.h for each.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ... import _C
from ..._ops import library, run

MOST_SCRATCH = 224 << 20  # bytes on the GPU, for packets and workspace
# A large workspace is rounded up to this, so that torch has one block for all chunks of a list.
_WORKSPACE_STEP = 16 << 20

TOO_LARGE = "too large"
OVER_LIMIT = "more pixels than MAX_IMAGE_PIXELS"

Box = tuple[int, int, int, int]  # top, left, height, width


class Packed(NamedTuple):
    packets: Tensor  # in host memory
    jpegs: np.ndarray


def objection(verdict: int, pixels: int, scratch: int) -> str | None:
    """Why a file is not for the kernels."""
    if verdict:
        return _C.jpeg_verdict_text(verdict)
    if Image.MAX_IMAGE_PIXELS is not None and pixels > Image.MAX_IMAGE_PIXELS:
        return OVER_LIMIT  # Pillow warns, or refuses
    return TOO_LARGE if scratch > MOST_SCRATCH else None


def objections(jpegs: np.ndarray) -> dict[int, str]:
    """By index."""
    pixels = jpegs["height"] * jpegs["width"]
    reasons = map(objection, jpegs["verdict"].tolist(), pixels.tolist(), _sizes(jpegs))
    return {i: reason for i, reason in enumerate(reasons) if reason}


def _sizes(jpegs: np.ndarray) -> list[int]:
    return (jpegs["packet_size"] + jpegs["workspace_size"]).tolist()


def clipped(boxes: Sequence[Box], jpegs: np.ndarray) -> list[Box]:
    """Without what lies below and to the right of each image."""
    sides = zip(boxes, jpegs["height"].tolist(), jpegs["width"].tolist(), strict=True)
    return [(y, x, min(h, rows - y), min(w, columns - x)) for (y, x, h, w), rows, columns in sides]


def chunks(jpegs: np.ndarray) -> Iterator[slice]:
    """Runs of files that fit in the scratch memory together."""
    first = total = 0
    for i, size in enumerate(_sizes(jpegs)):
        if total + size > MOST_SCRATCH:
            yield slice(first, i)
            first, total = i, 0
        total += size
    if total:
        yield slice(first, len(jpegs))


def pack(contents: list[Any], jpegs: np.ndarray, pinned: bool) -> Packed:
    """`jpegs` is what `_C.jpeg_inspect` says of these files."""
    size = sum(jpegs["packet_size"].tolist())
    memory = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=pinned)
    return Packed(memory, _C.jpeg_pack(library.HANDLE, contents, memory.data_ptr(), size))


def enqueue(
    packed: Packed,
    boxes: list[int] | None,
    device: torch.device,
    out: Tensor | None = None,
    starts: list[int] | None = None,
) -> tuple[list[Tensor], Tensor]:
    """The `[3, H, W]` images, and on the device a verdict for each. It does not wait. `boxes` are
    end to end. The images may instead go to the bytes of `out`, from their `starts` on."""
    packets, jpegs = packed
    uploaded = packets.to(device, non_blocking=True)
    size = sum(jpegs["workspace_size"].tolist())
    size += -size % _WORKSPACE_STEP if size > _WORKSPACE_STEP else 0
    workspace = torch.empty(size, dtype=torch.uint8, device=device)
    verdicts = torch.empty(len(jpegs), dtype=torch.int32, device=device)
    records = torch.from_numpy(jpegs.view(np.uint8))
    return run.decode_jpegs(uploaded, records, boxes, workspace, verdicts, out, starts), verdicts
