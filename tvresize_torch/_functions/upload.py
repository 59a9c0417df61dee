"""Host images to a GPU, in a few large copies.

The images are laid end to end in one allocation, each with the strides that it has on the host.
Pageable ones get there a staging buffer at a time: torch's threads fill one while the GPU reads the
last.
"""

import bisect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._ops import library
from . import staging

_ALIGNMENT = 128  # in bytes: a line of the GPU's caches


def to_gpu(images: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """The images share a dtype. One that is listed twice is sent once."""
    keys = [(image.data_ptr(), image.shape, image.stride(), image.is_neg()) for image in images]
    pageable: dict[Any, Tensor] = {}
    pinned: dict[Any, Tensor] = {}
    with torch.cuda.device(device):
        capturing = torch.cuda.is_current_stream_capturing()
        for i, (key, image) in enumerate(zip(keys, images, strict=True)):
            if key in pageable or key in pinned:
                continue
            if image.is_pinned() and not image.is_neg() and (capturing or _is_compact(image)):
                pinned[key] = image
            elif capturing:
                raise ValueError(
                    f"image {i}: is in pageable memory, which a CUDA graph cannot read; pin it"
                )
            else:
                pageable[key] = image.resolve_neg() if _is_compact(image) else image.clone()
        sent = _send(list(pageable.values()), list(pinned.values()), device)
    by_key = dict(zip([*pageable, *pinned], sent, strict=True))
    return [by_key[key] for key in keys]


def _span(image: Tensor) -> int:
    """The elements from the first to the last."""
    if image.is_contiguous():
        return image.numel()
    return 1 + sum((n - 1) * stride for n, stride in zip(image.shape, image.stride(), strict=True))


def _is_compact(image: Tensor) -> bool:
    """Sending small gaps, such as the fourth byte of a PIL image's pixels, beats closing them."""
    return _span(image) <= 2 * image.numel()


def _send(pageable: list[Tensor], pinned: list[Tensor], device: torch.device) -> list[Tensor]:
    images = pageable + pinned
    dtype = images[0].dtype
    starts = [0]  # in bytes
    for image in images:
        starts.append(starts[-1] + -(-_span(image) * dtype.itemsize // _ALIGNMENT) * _ALIGNMENT)
    memory = torch.empty(starts[-1], dtype=torch.uint8, device=device)

    staged = starts[len(pageable)]
    for begin in range(0, staged, staging.BUFFER_BYTES):
        end = min(begin + staging.BUFFER_BYTES, staged)
        some = slice(bisect.bisect_right(starts, begin) - 1, bisect.bisect_left(starts, end))
        with staging.pool.lend() as buffer:
            part = buffer[: end - begin]
            library.pack(part, pageable[some], [start - begin for start in starts[some]])
            memory[begin:end].copy_(part, non_blocking=True)

    elements = memory.view(dtype)
    views = [
        elements.as_strided(image.shape, image.stride(), start // dtype.itemsize)
        for image, start in zip(images, starts, strict=False)
    ]
    for image, view in zip(pinned, views[len(pageable) :], strict=True):
        flat = [_span(image)], [1]
        view.as_strided(*flat).copy_(image.as_strided(*flat), non_blocking=True)
    return views
