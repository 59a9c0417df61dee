"""Undamaged files give the installed Pillow's bytes, and the counts say who decoded them."""

import random

import pytest
import torch
from PIL import Image
from support import jpeg_writer, jpegs
from support.jpegs import assert_pillows, counting, has_kernels, photo, picture, saved

import tvresize_torch as tvr
from tvresize_torch._inputs.decoding import by_kernels, packets


def assert_ours(files, device, share=1.0, turn=False):
    with counting() as calls:
        images = tvr.decode(files, device=device, apply_exif_orientation=turn)
    assert_pillows(images, files, turn)
    assert {image.device.type for image in images} == {device}
    assert all(image.permute(1, 2, 0).is_contiguous() for image in images)
    if has_kernels(device):
        assert calls.taken >= share * len(files), calls.passed
    else:
        assert calls.passed == {("JPEG", by_kernels.ON_THE_CPU): len(files)}


@pytest.mark.parametrize("seed", range(3))
def test_files_from_pillow_and_opencv(seed, device):
    assert_ours(jpegs.variety(2000 if device == "cuda" else 200, seed), device, share=0.99)


@pytest.mark.parametrize("subsampling", range(3))
def test_every_small_size(subsampling, device):
    sides = [(height, width) for height in (1, 2, 3, 9, 17) for width in range(1, 20)]
    pictures = [picture(*each, kind="noise") for each in sides]
    assert_ours([saved(pixels, subsampling=subsampling) for pixels in pictures], device)


@pytest.mark.parametrize(
    "samplings",
    [
        [(1, 1)],
        [(3, 2)],
        *([luma, (1, 1), (1, 1)] for luma in [(1, 1), (2, 1), (1, 2), (2, 2)]),
        *([(2, 2), chroma, chroma] for chroma in [(1, 2), (2, 1)]),
        [(1, 2)] * 3,  # as FFmpeg writes 4:4:4
        [(2, 1)] * 3,
    ],
    ids=str,
)
def test_any_tables(samplings, device):
    rng = random.Random(str(samplings))
    sides = [(rng.randint(1, 70), rng.randint(1, 70)) for _ in range(12)]
    assert_ours([jpeg_writer.write(*each, samplings, rng) for each in sides], device)


@pytest.mark.parametrize("names", [b"\1\2\3", b"RGB", b"\0\1\2", b"YCc"])
def test_what_three_channels_mean(names, device):
    jfif = jpegs.segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\0\0")
    adobe = [jpegs.segment(0xEE, b"Adobe\0\x64\0\0\0\0" + bytes([t])) for t in range(3)]
    extras = [b"", jfif, *adobe, jfif + adobe[0], adobe[0] + adobe[1]]
    rng, samplings = random.Random(0), [(2, 2), (1, 1), (1, 1)]
    assert_ours([jpeg_writer.write(20, 20, samplings, rng, names, x) for x in extras], device)


@pytest.mark.parametrize("kind", ["photo", "page", "noise"])
@pytest.mark.parametrize("restarts", [0, 100])
def test_files_that_take_many_thread_blocks(kind, restarts, device):
    side = 2400 if device == "cuda" else 320 if kind == "noise" else 900
    pixels = picture(side, side + 3, kind=kind)
    options = {"quality": 100 if kind == "noise" else 90, "restart_marker_blocks": restarts}
    optimised = [False] if kind == "noise" else [False, True]
    files = [saved(pixels, subsampling=s, optimize=o, **options) for s in (0, 2) for o in optimised]
    assert_ours(files, device)
    assert_ours(files[:1], device)


def test_the_longest_sides(device):
    assert_ours([photo(1, 65500), photo(65500, 1)], device)


def test_threads_share_the_parts_of_a_large_file(device, eight_threads):
    pixels = picture(500, 500, kind="noise")
    for restarts in (0, 1):
        file = saved(pixels, quality=100, subsampling=0, restart_marker_blocks=restarts)
        assert_ours([file, file + file], device)


@pytest.mark.parametrize("turn", [False, True])
def test_exif_turns_and_thumbnails(turn, device):
    thumbnail = photo(8, 8, seed=1)
    files = [jpegs.with_segment(photo(20, 33), 0xE1, jpegs.exif(i, thumbnail)) for i in range(10)]
    xmp = b'http://ns.adobe.com/xap/1.0/\0<x tiff:Orientation="6"/>'
    assert_ours([*files, jpegs.with_segment(photo(), 0xE1, xmp)], device, turn=turn)


def test_the_first_of_several_pictures(device):
    second = Image.fromarray(picture(9, 9))
    file = saved(picture(30, 40), "MPO", save_all=True, append_images=[second])
    with counting() as calls:
        assert_pillows([tvr.decode(file, device=device)], [file])
    assert calls.taken == has_kernels(device)


OTHERS = {
    ("PNG", "not a JPEG file"): lambda: photo(format="PNG", mode="RGBA"),
    ("GIF", "not a JPEG file"): lambda: photo(format="GIF"),
    ("JPEG", "progressive"): lambda: photo(progressive=True),
    ("JPEG", "not grey, YCbCr or RGB"): lambda: photo(mode="CMYK"),
    ("JPEG", "a rare sampling"): lambda: jpeg_writer.write(
        20, 40, [(4, 1), (1, 1), (1, 1)], random.Random(0)
    ),
}


def test_pillow_decodes_the_rest(device, eight_threads):
    files = [file for make in OTHERS.values() for file in (make(), photo())]
    with counting() as calls:
        images = tvr.decode(files, device=device)
    assert_pillows(images, files)
    assert all(image.permute(1, 2, 0).is_contiguous() for image in images)
    assert all(image.untyped_storage().nbytes() == image.numel() for image in images)
    if has_kernels(device):
        assert (calls.taken, calls.passed) == (len(OTHERS), dict.fromkeys(OTHERS, 1))


def test_a_long_list_goes_in_chunks(device, monkeypatch):
    monkeypatch.setattr(packets, "MOST_SCRATCH", 200_000)
    files = [*(photo(seed=i) for i in range(9)), photo(300, 300), photo(progressive=True), photo()]
    with counting() as calls:
        assert_pillows(tvr.decode(files, device=device), files)
    if has_kernels(device):
        assert calls.reasons == {"too large": 1, "progressive": 1}


@pytest.mark.gpu
@pytest.mark.parametrize("options", [{}, {"progressive": True}], ids=["ours", "Pillow's"])
def test_scratch_memory_does_not_grow_with_the_list(options):
    files = [photo(375, 500, quality=96, subsampling=0, **options)] * 2560
    torch.cuda.reset_peak_memory_stats()
    images = tvr.decode(files, device="cuda")
    assert torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated() <= 256e6
    assert_pillows(images[::255], files[::255])


def test_a_pillow_with_other_pixels_decodes_everything(device, monkeypatch):
    if not has_kernels(device):
        pytest.skip("needs the kernels")
    frombytes = Image.frombytes
    monkeypatch.setattr(by_kernels, "_obstacles", {})
    monkeypatch.setattr(Image, "frombytes", lambda *given: frombytes(*given).point(range(1, 769)))
    with counting() as calls:
        assert_pillows([tvr.decode(photo(), device=device)], [photo()])
    assert calls.passed == {("JPEG", by_kernels.DIFFERS): 1}
