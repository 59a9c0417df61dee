"""How a batch's tensors and files get from a worker to the main process.

torch gives each tensor new shared memory, and sends it over a socket. For a batch of files that
takes longer than decoding them. So a worker has a few blocks that it uses again and again. Each is
sent once, and its first byte says whether the main process still reads it.
"""

import itertools
import os
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ... import _internals

_ALIGNMENT = 64
_FREE, _BUSY = 0, 1


class Cargo:
    """What a batch needs beside its plans. The files are any buffers."""

    def __init__(self, tensors: Sequence[Tensor], files: Sequence[Any]) -> None:
        self.tensors, self.files = tensors, files


class _Place(NamedTuple):
    start: int
    dtype: torch.dtype
    shape: torch.Size
    strides: tuple[int, ...]

    def within(self, memory: memoryview) -> Tensor:
        count = self.shape.numel()
        if count == 0:
            return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device="cpu")
        flat = torch.frombuffer(memory, dtype=self.dtype, count=count, offset=self.start)
        return flat if self.strides == (1,) else flat.as_strided(self.shape, self.strides)


class _Notice(NamedTuple):
    """It turns into a `Cargo` when it is unpickled."""

    office: int
    key: tuple[int, int]
    block: Tensor | None  # the first time
    places: list[_Place]
    edges: list[int]  # between the files

    def __reduce__(self) -> tuple[Any, ...]:
        return _collect, tuple(self)


class Office:
    """The main process makes it, and each worker gets a copy to send through."""

    numbers = itertools.count()

    def __init__(self) -> None:
        self.number = next(self.numbers)
        self.blocks: dict[tuple[int, int], Tensor] = {}  # by their worker's process and an index
        _offices[self.number] = self

    def send(self, cargo: Cargo) -> _Notice:
        places, end = [], _ALIGNMENT
        for tensor in cargo.tensors:
            dense = tensor if tensor.is_contiguous() else torch.empty_like(tensor, device="meta")
            places.append(_Place(end, tensor.dtype, tensor.shape, dense.stride()))
            end += tensor.nbytes + -tensor.nbytes % _ALIGNMENT
        edges = [*itertools.accumulate(map(len, cargo.files), initial=end)]

        key, is_new = self.free_block(edges[-1])
        block = self.blocks[key]
        memory = block.numpy().data
        for place, tensor in zip(places, cargo.tensors, strict=True):
            place.within(memory).copy_(tensor)
        for (start, end), file in zip(itertools.pairwise(edges), cargo.files, strict=True):
            memory[start:end] = file
        memory[0] = _BUSY
        return _Notice(self.number, key, block if is_new else None, places, edges)

    def free_block(self, size: int) -> tuple[tuple[int, int], bool]:
        """The key of one that is large enough, and whether it is new."""
        keys = ((os.getpid(), index) for index in itertools.count())
        key = next(k for k in keys if k not in self.blocks or self.blocks[k][0] == _FREE)
        is_new = key not in self.blocks or len(self.blocks[key]) < size
        if not self.blocks:  # a worker exits without freeing anything, which can leave files behind
            _internals.at_workers_exit(self.blocks.clear)
        if is_new:  # with room for batches that are a little larger
            block = torch.empty(size + size // 4, dtype=torch.uint8, device="cpu")
            self.blocks[key] = block.share_memory_()
        return key, is_new


_offices: weakref.WeakValueDictionary[int, Office] = weakref.WeakValueDictionary()


def _collect(*fields: Any) -> Cargo:
    number, key, block, places, edges = _Notice(*fields)
    if (office := _offices.get(number)) is None:  # its loader is shutting down
        return Cargo([], [])
    block = office.blocks[key] = office.blocks[key] if block is None else block
    memory = block.numpy().data
    files = [memory[start:end] for start, end in itertools.pairwise(edges)]
    cargo = Cargo([place.within(memory) for place in places], files)
    weakref.finalize(cargo, memory.__setitem__, 0, _FREE)
    return cargo
