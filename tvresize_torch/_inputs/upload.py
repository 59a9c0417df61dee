"""Host images to a GPU, in a few large copies.

The images are laid end to end in one allocation, each with the strides that it has on the host.
Pageable ones get there a staging buffer at a time: torch's threads fill one while the GPU reads the
last.
"""

import bisect
import itertools
import operator
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from .._ops import library
from . import staging

_ALIGNMENT = 128  # in bytes: a line of the GPU's caches

# The images on the GPU, and an event after which it no longer reads any of those on the host.
Sent: TypeAlias = tuple[list[Tensor], "torch.cuda.Event | None"]


class _Image(NamedTuple):
    tensor: Tensor
    shape: torch.Size
    strides: tuple[int, ...]
    span: int  # the elements from the first to the last


def to_gpu(images: Sequence[Tensor], device: torch.device) -> Sent:
    """The images share a dtype. One that is listed twice is sent once."""
    distinct = {id(x): x for x in images}  # tiles list one tensor many times
    known = {i: (x.data_ptr(), x.shape, x.stride(), x.is_neg()) for i, x in distinct.items()}
    keys = [known[id(image)] for image in images]
    pageable: dict[object, _Image] = {}
    pinned: dict[object, _Image] = {}
    with torch.cuda.device(device):
        capturing = torch.cuda.is_current_stream_capturing()
        for i, (key, tensor) in enumerate(zip(keys, images, strict=True)):
            if key in pageable or key in pinned:
                continue
            _, shape, strides, negated = key
            image = _describe(tensor, shape, strides)
            # Sending small gaps, such as the fourth byte of a PIL image's pixels, beats closing
            # them.
            compact = image.span <= 2 * shape.numel()
            if not negated and (capturing or compact) and tensor.is_pinned():
                pinned[key] = image
            elif capturing:
                raise ValueError(
                    f"image {i}: is in pageable memory, which a CUDA graph cannot read; pin it"
                )
            elif compact and not negated:
                pageable[key] = image
            else:
                copy = tensor.clone()
                pageable[key] = _describe(copy, shape, copy.stride())
        sent = _send(list(pageable.values()), list(pinned.values()), device)
        read = torch.cuda.Event() if pinned and not capturing else None
        if read is not None:
            read.record()
    by_key = dict(zip([*pageable, *pinned], sent, strict=True))
    return [by_key[key] for key in keys], read


def _describe(tensor: Tensor, shape: torch.Size, strides: tuple[int, ...]) -> _Image:
    span = 1 + sum(map(operator.mul, shape, strides)) - sum(strides)
    return _Image(tensor, shape, strides, 0 if 0 in shape else span)


def _send(pageable: list[_Image], pinned: list[_Image], device: torch.device) -> list[Tensor]:
    images = pageable + pinned
    dtype = images[0].tensor.dtype
    size = dtype.itemsize
    lengths = [-(-image.span * size // _ALIGNMENT) * _ALIGNMENT for image in images]
    starts = [0, *itertools.accumulate(lengths)]  # in bytes
    memory = torch.empty(starts[-1], dtype=torch.uint8, device=device)

    staged, tensors = starts[len(pageable)], [image.tensor for image in pageable]
    for begin in range(0, staged, staging.BUFFER_BYTES):
        end = min(begin + staging.BUFFER_BYTES, staged)
        some = slice(bisect.bisect_right(starts, begin) - 1, bisect.bisect_left(starts, end))
        with staging.pool.lend() as buffer:
            part = buffer[: end - begin]
            library.pack(part, tensors[some], [start - begin for start in starts[some]])
            memory[begin:end].copy_(part, non_blocking=True)

    elements = memory.view(dtype)
    views = [
        elements.as_strided(image.shape, image.strides, start // size)
        for image, start in zip(images, starts, strict=False)
    ]
    for image, view in zip(pinned, views[len(pageable) :], strict=True):
        flat = [image.span], [1]
        view.as_strided(*flat).copy_(image.tensor.as_strided(*flat), non_blocking=True)
    return views
