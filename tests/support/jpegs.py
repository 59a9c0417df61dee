"""Seeded JPEG files of many kinds, and what Pillow makes of them."""

import contextlib
import functools
import io
import random
from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps

import tvresize_torch as tvr
from examples import PHOTO

from .kernels import EMULATED

END, SCAN = b"\xff\xd9", b"\xff\xda"


def has_kernels(device):
    return EMULATED or device == "cuda"


@contextlib.contextmanager
def counting():
    """Yields what ends up as the block's share of `decode.calls`."""
    calls, own = tvr.decode.calls, SimpleNamespace()
    taken, passed = calls.taken.copy(), calls.passed.copy()
    yield own
    own.taken, own.passed = (calls.taken - taken).total(), calls.passed - passed
    own.reasons = Counter(reason for _, reason in own.passed.elements())


def opened(file, turn=False):
    image = Image.open(io.BytesIO(file))
    return (ImageOps.exif_transpose(image) if turn else image).convert("RGB")


def pillows(file, turn=False):
    return torch.from_numpy(np.array(opened(file, turn))).permute(2, 0, 1)


def assert_pillows(images, files, turn=False):
    pairs = enumerate(zip(images, files, strict=True))
    assert [i for i, (x, file) in pairs if not torch.equal(x.cpu(), pillows(file, turn))] == []


@functools.cache
def _photo():
    with Image.open(PHOTO) as photo:
        return np.array(photo)


def picture(height, width, rng=None, kind="photo"):
    """`[H, W, 3]` bytes."""
    rng = rng or random.Random(0)
    noise = np.random.default_rng(rng.getrandbits(32))
    if kind == "noise":
        return noise.integers(0, 256, (height, width, 3), np.uint8)
    if kind == "harsh":
        return noise.integers(0, 2, (height, width, 3), np.uint8) * 255
    if kind == "stripes":
        tile = noise.integers(0, 256, (rng.choice([1, 2, 8]), rng.choice([1, 2, 8]), 3), np.uint8)
        return np.tile(tile, (height, width, 1))[:height, :width].copy()
    top, left = rng.randrange(400), rng.randrange(600)
    mirrored = np.pad(_photo(), ((0, height), (0, width), (0, 0)), "symmetric")
    pixels = mirrored[top : top + height, left : left + width].copy()
    if kind == "page":
        pixels[height // 8 : -height // 8] = 255
    return pixels


def saved(pixels, format="JPEG", mode=None, **options):
    image = Image.fromarray(pixels)
    image.convert(mode or image.mode).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def photo(height=48, width=64, seed=0, **options):
    return saved(picture(height, width, random.Random(seed)), **options)


def _by_pillow(pixels, rng):
    options = {"quality": rng.randint(1, 100), "subsampling": rng.randrange(3)}
    # Pillow's buffer is too small to optimise a noisy image of any size.
    options["optimize"] = rng.random() < 0.5 and pixels.size < 30_000
    options[rng.choice(["restart_marker_blocks", "restart_marker_rows"])] = rng.choice([0, 0, 1, 7])
    if rng.random() < 0.1:
        options |= {"keep_rgb": True, "subsampling": 0}
    return saved(pixels, **options)


def _by_opencv(pixels, rng):
    sampling = rng.choice(["444", "422", "420", "440"])
    options = {
        cv2.IMWRITE_JPEG_QUALITY: rng.randint(1, 100),
        cv2.IMWRITE_JPEG_OPTIMIZE: rng.randrange(2),
        cv2.IMWRITE_JPEG_RST_INTERVAL: rng.choice([0, 0, 1, 2, 40]),
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}"),
    }
    return cv2.imencode(".jpg", pixels, [x for pair in options.items() for x in pair])[1].tobytes()


def variety(count, seed=0, most_side=200):
    """Undamaged baseline files, from Pillow's and OpenCV's encoders."""
    rng, files = random.Random(seed), []
    for _ in range(count):
        sides = [rng.randint(1, rng.choice([6, 40, most_side])) for _ in "hw"]
        pixels = picture(*sides, rng, rng.choice(["photo", "noise", "harsh", "stripes", "page"]))
        pixels = pixels[..., 0].copy() if rng.random() < 0.15 else pixels
        file = rng.choice([_by_pillow, _by_opencv])(pixels, rng)
        files.append(file + rng.randbytes(rng.choice([0, 0, 0, 900])))
    return files


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2, "big") + body


def with_segment(file, marker, body):
    return file[:2] + segment(marker, body) + file[2:]


def exif(orientation, thumbnail=b""):
    """An APP1 body. A thumbnail is a whole JPEG file, markers and all."""
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes() + thumbnail


def metadata():
    """A marker and a sound body for each kind that Pillow interprets."""
    tags = Image.Exif()
    tags.update({0x0112: 6, 0x011A: 72.0, 0x0128: 2, 0x010F: "a maker"})
    pictures = photo(8, 8, format="MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    return [
        (0xE0, b"JFIF\0\1\1\1\0\x48\0\x48\0\0"),
        (0xE1, tags.tobytes()),
        (0xE2, b"ICC_PROFILE\0\1\1profile"),
        (0xE2, dict(Image.open(io.BytesIO(pictures)).applist)["APP2"]),
        (0xED, b"Photoshop 3.0\x008BIM\x03\xed\0\0\0\0\0\x10" + bytes(16) + b"8BIM\4\4\1a\0\0\0\0"),
        (0xEE, b"Adobe\0\x64\0\0\0\0\1"),
    ]


def damaged(file, rng):
    """With one fault of a random kind, in its header or its scan."""
    data = bytearray(file)
    scan = file.index(SCAN)
    at = rng.randrange(2 if rng.random() < 0.4 else scan, file.index(END, scan) + 2)
    match rng.randrange(7):
        case 0:
            data[at] ^= 1 << rng.randrange(8)
        case 1:
            data[at] = rng.choice([0, 0xFF, rng.randrange(256)])
        case 2:
            del data[at:]
        case 3:
            data[at:] = END
        case 4:
            del data[at : at + rng.randint(1, 20)]
        case 5:
            data[at:at] = rng.choice([b"\xff", b"\xff\x00" * 9, b"\xff\xd3", rng.randbytes(5)])
        case 6:
            start = file.index(b"\xff\xdb") + 5
            data[start : start + 64] = rng.randbytes(64)
    return bytes(data)
