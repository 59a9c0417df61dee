"""`decode`: from image files to Pillow's pixels, on any device."""

from collections.abc import Iterable
from typing import overload

import numpy as np
import torch
from torch import Tensor

from .._arguments.devices import Device, destination, resolve
from .._arguments.numbers import check_flag
from .._inputs.decoding import tensors
from .._inputs.files import FORMS, FileLike, described, file_of, is_file
from .._inputs.lists import is_lazy


@overload
def decode(  # type: ignore[overload-overlap]
    files: FileLike, *, device: Device | None = None, apply_exif_orientation: bool = False
) -> Tensor: ...
@overload
def decode(
    files: Iterable[FileLike], *, device: Device | None = None, apply_exif_orientation: bool = False
) -> list[Tensor]: ...
def decode(
    files: FileLike | Iterable[FileLike],
    *,
    device: Device | None = None,
    apply_exif_orientation: bool = False,
) -> Tensor | list[Tensor]:
    """The pixels of `Image.open(file).convert("RGB")`, and its errors.

    On a GPU our kernels decode baseline JPEG. Pillow decodes all else, on torch's number of
    threads. `decode.calls.taken` counts the first, and `decode.calls.passed` the rest by format and
    reason.

    Args:
        files: One file or a list of them. A file is a path, `bytes` or another buffer, a binary
            file object, or a 1-D uint8 CPU tensor.
        device: Where to decode and leave the result. By default the CPU.
        apply_exif_orientation: Whether to turn each image as `ImageOps.exif_transpose` does.

    Returns:
        For each file a `[3, H, W]` uint8 tensor, with the channels innermost in memory.

    Example:
        >>> import io
        >>> from PIL import Image
        >>> Image.new("RGB", (500, 375), "teal").save(file := io.BytesIO(), "JPEG")
        >>> tvr.decode(file.getvalue()).shape
        torch.Size([3, 375, 500])
    """
    if torch.compiler.is_compiling():
        return _between_graphs(files, device=device, apply_exif_orientation=apply_exif_orientation)
    check_flag(apply_exif_orientation, "apply_exif_orientation")
    target = resolve(destination(device) or torch.device("cpu"))
    if type(files) is not list and is_file(files):
        return tensors.decode([file_of(files, "the file")], target, turn=apply_exif_orientation)[0]
    is_pixels = isinstance(files, Tensor) or (isinstance(files, np.ndarray) and files.ndim != 1)
    if is_pixels or not isinstance(files, Iterable):
        raise TypeError(f"files must be {FORMS}, or a list of those; got {described(files)}")
    copy = is_lazy(files)
    listed = [file_of(item, f"file {i}", copy) for i, item in enumerate(files)]
    return tensors.decode(listed, target, turn=apply_exif_orientation)


_between_graphs = torch.compiler.disable(decode)
decode.calls = tensors.calls  # type: ignore[attr-defined]
