"""JPEG files of several kinds, made from the sample photo. They are the same in every run."""

import functools
import io
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from examples import PHOTO

Maker = Callable[[random.Random], bytes]


def _saved(image: Image.Image, **options: Any) -> bytes:
    image.save(file := io.BytesIO(), **{"format": "JPEG", **options})
    return file.getvalue()


@functools.cache
def _sample(zoom: float) -> np.ndarray:
    with Image.open(PHOTO) as photo:
        return np.array(ImageOps.scale(photo, zoom))


def _photo(rng: random.Random, height: int, width: int, zoom: float = 1) -> Image.Image:
    """A part of it, mirrored at its edges."""
    top, left = rng.randrange(400), rng.randrange(600)
    mirrored = np.pad(_sample(zoom), ((0, height), (0, width), (0, 0)), "symmetric")
    return Image.fromarray(mirrored[top : top + height, left : left + width])


def like_imagenet(rng: random.Random, **options: Any) -> bytes:
    """The zoom brings the average to 88 KB."""
    sides = rng.choice([(375, 500)] * 4 + [(500, 375), (333, 500), (rng.randint(330, 500), 500)])
    usual = {"subsampling": 2 * (rng.random() < 0.15), "optimize": rng.random() < 0.5}
    return _saved(_photo(rng, *sides, zoom=1.17), quality=96, **usual, **options)


def for_the_web(rng: random.Random) -> bytes:
    return _saved(_photo(rng, 480, 640), quality=rng.randint(75, 85), subsampling=2)


def twelve_megapixels(rng: random.Random) -> bytes:
    return _saved(_photo(rng, 3000, 4000), quality=92, subsampling=2)


def scanned_page(rng: random.Random, optimize: bool = False) -> bytes:
    page = Image.new("RGB", (2480, 3508), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(40)
    for line in range(rng.randint(3, 30)):
        words = " ".join(str(rng.randrange(10 ** rng.randint(1, 8))) for _ in range(14))
        draw.text((250, 350 + 70 * line), words, "black", font)
    return _saved(page, quality=85, optimize=optimize)


def noise(rng: random.Random) -> bytes:
    image = Image.frombytes("RGB", (500, 375), rng.randbytes(500 * 375 * 3))
    return _saved(image, quality=100, subsampling=0)


def pattern(rng: random.Random) -> bytes:
    """Every block is the same, and none is flat."""
    tile = np.frombuffer(rng.randbytes(8 * 8 * 3), np.uint8).reshape(8, 8, 3)
    return _saved(Image.fromarray(np.tile(tile, (60, 80, 1))), quality=rng.randint(30, 95))


@functools.cache
def files(make: Maker, count: int) -> list[bytes]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda seed: make(random.Random(seed)), range(count)))
