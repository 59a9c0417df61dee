"""PIL images that count as loaded, but whose pixels are still the bytes of a JPEG file.

Pillow decodes them when they are first touched. Until then, a GPU may decode the file instead.
"""

import weakref
from collections.abc import Callable
from typing import Any

from PIL import Image

from .. import _C, _internals
from .decoding import by_pillow, packets, tensors
from .files import File

TOUCHED = "its pixels were needed on the CPU"
_ALTERED = "a draft, a later frame or a subclass"


class _Pixels:
    """Stands where an image keeps its pixels, and puts the real ones there when it is asked
    anything. Pillow always asks before it reads them, because files load lazily too."""

    def __init__(self, file: File, image: Image.Image) -> None:
        self.file = file
        self.real: Any = None
        self.image, self.stored_as = weakref.ref(image), image.mode

    def __getattr__(self, name: str) -> Any:
        if self.real is None:
            self.real = by_pillow.image_of(self.file, mode=self.stored_as)[0].im
            tensors.calls.passed["JPEG", TOUCHED] += 1
        if (image := self.image()) is not None and _internals.pixels_if_any(image) is self:
            image.im = self.real
        return getattr(self.real, name)

    def __len__(self) -> int:
        return self.__getattr__("__len__")()

    def __getitem__(self, index: int) -> Any:
        return self.__getattr__("__getitem__")(index)


def file_behind(image: Any) -> File | None:
    """If it is a postponed image, and still untouched."""
    pixels = _internals.pixels_if_any(image)
    is_untouched = type(pixels) is _Pixels and not getattr(image, "tile", None)  # as after a seek
    return pixels.file if is_untouched else None  # type: ignore[union-attr]


def postpone(image: Any, is_wanted: Callable[[], bool] = lambda: True) -> bool:
    """In place of `image.load()`. It leaves alone all but sound JPEG files that are not loaded."""
    if _internals.pixels_if_any(image) is None and getattr(image, "tile", None) and is_wanted():
        data = _internals.unread_jpeg(image, _C.JPEG_MOST_BYTES)
        if data is not None:  # Pillow cannot fail on a file that passes, so no error is put off
            reason = packets.Header(*_C.jpeg_check(data)).objection()
        else:
            reason = _ALTERED if image.format in ("JPEG", "MPO") else "not a JPEG file"
        if reason is None:
            _internals.mark_loaded(image, _Pixels(File(data, image.filename or None), image))
        else:
            tensors.calls.passed[image.format, reason] += 1
    return file_behind(image) is not None


def opened(file: File, obstacle: str | None) -> Image.Image:
    """As `Image.open(file).convert("RGB")`, and postponed unless there is an `obstacle`."""
    with by_pillow.naming(file), Image.open(file.for_pillow()) as image:
        if obstacle:
            tensors.calls.passed[image.format or "", obstacle] += 1
        return copy_of(image, "RGB") if not obstacle and postpone(image) else image.convert("RGB")


def copy_of(image: Image.Image, mode: str | None = None) -> Image.Image:
    """As `image.copy()` or `image.convert("RGB")` of a postponed image, and postponed too."""
    file = file_behind(image)
    assert file is not None
    copy = _internals.image_without_pixels(mode or image.mode, image.size, image)
    copy.im = _Pixels(file, copy)  # type: ignore[assignment]
    return copy
