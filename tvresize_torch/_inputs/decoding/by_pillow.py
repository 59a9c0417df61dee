"""Decoding by Pillow, which is also the definition of the right pixels and the right errors."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from PIL import Image, ImageOps

from ..files import File, add_note

Result = TypeVar("Result")


@contextlib.contextmanager
def naming(file: File) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        add_note(error, f"while decoding {file}")
        raise


def image_of(file: File, turn: bool = False, mode: str = "RGB") -> tuple[Image.Image, str]:
    """With the name of its format. `turn` applies the EXIF orientation."""
    with naming(file), Image.open(file.for_pillow()) as opened:
        opened.load()
        image = ImageOps.exif_transpose(opened) if turn else opened
        return image if image.mode == mode else image.convert(mode), opened.format or ""


def on_threads(work: Callable[[int], Result], indices: Sequence[int]) -> Iterator[Result]:
    """As `map`, on as many threads as torch may use."""
    threads = min(torch.get_num_threads(), len(indices))
    if threads <= 1:
        yield from map(work, indices)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(work, indices)


# For each EXIF orientation: whether rows and columns change places, and then which are reversed.
Turn = tuple[bool, tuple[int, ...]]
_TURNS: dict[object, Turn] = {
    2: (False, (-1,)),
    3: (False, (-2, -1)),
    4: (False, (-2,)),
    5: (True, ()),
    6: (True, (-1,)),
    7: (True, (-2, -1)),
    8: (True, (-2,)),
}


def read_header(file: File, turn: bool) -> Turn | None:
    """Warns and raises as `image_of` would of the file's metadata, and decodes nothing."""
    with Image.open(file.for_pillow()) as opened:
        if not turn or (found := _TURNS.get(opened.getexif().get(0x0112))) is None:
            return None
        pixel = Image.new("L", (1, 1))
        pixel.info = opened.info
        ImageOps.exif_transpose(pixel)  # it also rewrites the metadata, which can fail
        return found
