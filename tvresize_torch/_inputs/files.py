"""Image files, in the forms in which users hold them."""

import contextlib
import io
import mmap
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import torch
from torch import Tensor

from .. import _C

FileLike: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Tensor

FORMS = "a path, bytes, a binary file or a 1-D uint8 tensor"
_READ_AHEAD_BYTES = 128 << 20
_BUFFERS = bytes, bytearray, memoryview, mmap.mmap


@dataclass(eq=False, slots=True)
class File:
    data: Any  # contiguous bytes; None for a path that has not been read
    path: str | bytes | None = None
    place: str = "the file"  # in the caller's arguments

    def read(self) -> Any:
        """Its bytes. None if that is better left to Pillow, which says what is wrong with a path,
        and reads no more of a huge file than it needs."""
        if self.data is None and self.path is not None:
            with contextlib.suppress(OSError, ValueError), open(self.path, "rb", 0) as opened:
                if os.fstat(opened.fileno()).st_size <= _C.JPEG_MOST_BYTES:
                    self.data = opened.read()
        return self.data

    def for_pillow(self) -> Any:
        return self.path if self.data is None else _Named(self.data, self)

    def __str__(self) -> str:
        return self.place if self.path is None else f"{self.place}, {self.path!r}"


def read_ahead(files: Sequence[File]) -> Iterator[slice]:
    """Runs of them that have been read. The bytes of one are dropped before the next is read."""
    read, size, first = [], 0, 0
    for end, file in enumerate(files, 1):
        if file.data is None and (data := file.read()) is not None:
            read.append(file)
            size += len(data)
        if size >= _READ_AHEAD_BYTES or end == len(files):
            yield slice(first, end)
            for done in read:
                done.data = None
            read, size, first = [], 0, end


class _Named(io.BytesIO):
    """Pillow's messages quote a path, or else the `repr` of a file object."""

    def __init__(self, data: Any, file: File) -> None:
        super().__init__(data)
        self.text = f"<{len(data)} bytes>" if file.path is None else repr(file.path)

    def __repr__(self) -> str:
        return self.text


def is_file(item: Any) -> bool:
    if isinstance(item, (str, os.PathLike, File, *_BUFFERS)):
        return True
    if isinstance(item, Tensor):
        return item.ndim == 1 and item.dtype == torch.uint8
    if isinstance(item, np.ndarray):
        return item.ndim == 1 and item.dtype == np.uint8
    return hasattr(item, "read") or _is_flat_buffer(item)


def _is_flat_buffer(item: Any) -> bool:
    try:
        return memoryview(item).ndim == 1
    except (TypeError, ValueError):
        return False


def file_of(item: Any, place: str, copy: bool = False) -> File:
    """A file object is read now. With `copy`, so is all else, and later changes are not seen."""
    if type(item) is bytes:
        return File(item, None, place)
    if isinstance(item, File):
        return item
    if isinstance(item, (str, os.PathLike)):
        file = File(None, os.fspath(item), place)
        if copy:
            file.read()
        return file
    if not is_file(item):
        raise TypeError(f"{place}: must be {FORMS}, got {described(item)}")
    if hasattr(item, "read") and not isinstance(item, _BUFFERS):
        name = getattr(item, "name", None)
        return File(_contents(item, place), name if isinstance(name, str) else None, place)
    if isinstance(item, Tensor):
        if not item.is_cpu:
            raise ValueError(f"{place}: a file's bytes must be on the CPU, not on {item.device}")
        item = item.numpy()
    view = memoryview(item)
    is_plain = view.c_contiguous and view.nbytes > 0
    return File(view.cast("B") if is_plain and not copy else view.tobytes(), None, place)


def described(item: Any) -> str:
    if isinstance(item, (Tensor, np.ndarray)):
        return f"{item.dtype} values of shape {list(item.shape)}"
    return type(item).__name__


def _contents(opened: Any, place: str) -> bytes:
    """From its start, as `Image.open` reads it."""
    if isinstance(opened, io.TextIOBase):
        raise TypeError(f"{place}: is open as text; open it with mode 'rb'")
    try:
        with contextlib.suppress(AttributeError, io.UnsupportedOperation):
            opened.seek(0)
        return opened.read()
    except Exception as error:
        add_note(error, f"while reading {place}")
        raise


def add_note(error: BaseException, note: str) -> None:
    """As `error.add_note`, which Python 3.10 lacks."""
    vars(error).setdefault("__notes__", []).append(note)
