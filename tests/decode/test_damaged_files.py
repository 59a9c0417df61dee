"""A damaged file gives Pillow's pixels or Pillow's error, and leaves its neighbours alone."""

import random
import re
import tracemalloc
import warnings

import pytest
import torch
from PIL import Image, ImageFile
from support import jpeg_writer, jpegs
from support.jpegs import END, SCAN, assert_pillows, counting, has_kernels, photo, pillows

import tvresize_torch as tvr


def outcome(call):
    """The pixels or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call().cpu()
            result = result.shape, result.numpy().tobytes()
        except Exception as error:
            result = type(error), re.sub("<.*>", "", str(error))
    return result, {str(warning.message) for warning in caught}


def assert_as_pillow(files, device, turn=False):
    def differs(file):
        ours = outcome(lambda: tvr.decode(file, device=device, apply_exif_orientation=turn))
        return ours != outcome(lambda: pillows(file, turn))

    assert [i for i, file in enumerate(files) if differs(file)] == []


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    """Damage to a file's size would otherwise have Pillow fill hundreds of megabytes."""
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1_000_000)


@pytest.mark.parametrize("load_truncated", [False, True])
def test_one_fault_each(load_truncated, device, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", load_truncated)
    rng = random.Random(load_truncated)
    sound = jpegs.variety(500, seed=rng.random(), most_side=80)
    sound += [jpeg_writer.write(30, 40, [(2, 2), (1, 2), (1, 2)], rng) for _ in range(100)]
    with counting() as calls:
        assert_as_pillow([jpegs.damaged(file, rng) for file in sound], device)
    if has_kernels(device):
        assert calls.taken > 50 and {"damaged", "values out of range"} <= set(calls.reasons)


def test_neighbours_are_unharmed(device):
    rng, files = random.Random(0), []
    for sound in jpegs.variety(200, seed=7, most_side=120):
        damaged = jpegs.damaged(sound, rng)
        (kind, _), warned = outcome(lambda file=damaged: pillows(file))
        files += [sound] if isinstance(kind, type) or warned else [damaged, sound]
    with counting() as calls:
        assert_pillows(tvr.decode(files, device=device), files)
    assert not has_kernels(device) or (calls.taken >= 200 and calls.reasons["damaged"] > 20)


def test_damage_before_a_box_is_found(device):
    file, boxes, rng = photo(96, 96), [(80, 80, 16, 16)], random.Random(0)
    for _ in range(60):
        data = bytearray(file)
        data[rng.randrange(file.index(SCAN) + 14, len(file) - 2)] = rng.randrange(255)
        ours = tvr.preprocess(
            [bytes(data)], (16, 16), boxes=boxes, dtype=torch.uint8, device=device
        )
        assert torch.equal(ours[0].cpu(), pillows(bytes(data))[:, 80:, 80:])


def test_a_cut_at_every_byte(device):
    file = photo(9, 20, restart_marker_blocks=1, optimize=True)
    cuts = [file[:size] for size in range(len(file))]
    assert_as_pillow([*cuts, *(cut + END for cut in cuts)], device)


@pytest.mark.parametrize("turn", [False, True])
def test_damaged_metadata(turn, device):
    rng, files = random.Random(0), []
    for marker, body in jpegs.metadata():
        bodies = [body[:size] for size in range(len(body) + 1)]
        for at in range(len(body)):
            bodies += [body[:at] + bytes([x]) + body[at + 1 :] for x in (1, 2, rng.randrange(256))]
        files += [jpegs.with_segment(photo(3, 5), marker, each) for each in bodies]
    assert_as_pillow(files, device, turn)


def claiming(file, height, width):
    at = file.index(b"\xff\xc0") + 5
    return file[:at] + height.to_bytes(2, "big") + width.to_bytes(2, "big") + file[at + 4 :]


@pytest.mark.parametrize("side", [65535, 65500, 16000])
def test_a_small_file_that_claims_a_huge_image_gets_no_memory(side, device):
    tvr.decode(photo(), device=device)
    file = claiming(photo(), side, side)
    with (
        torch.profiler.profile(profile_memory=True, acc_events=True) as profile,
        pytest.raises(Image.DecompressionBombError),
    ):
        tracemalloc.start()
        try:
            tvr.decode(file, device=device)
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    assert peak < 1 << 20
    assert all(max(e.cpu_memory_usage, e.device_memory_usage) < 1 << 20 for e in profile.events())


def test_a_header_cannot_claim_more_blocks_than_its_file_has_bits(device, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    with counting() as calls:
        assert_as_pillow([claiming(photo(), 2000, 2000)], device)
    assert not has_kernels(device) or calls.reasons == {"truncated": 1}


@pytest.mark.parametrize("limit", [None, 48 * 64, 48 * 64 - 1, 48 * 32 - 1])
def test_pillows_limit(limit, device, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    assert_as_pillow([photo(48, 64)], device)


def test_a_pattern_that_never_falls_into_step_goes_to_pillow(device):
    tiles = [jpegs.picture(8, 8, random.Random(seed), "noise") for seed in range(6)]
    patterns = [torch.from_numpy(tile).tile(50, 50, 1).numpy() for tile in tiles]
    files = [jpegs.saved(pixels, quality=90) for pixels in patterns]
    with counting() as calls:
        assert_pillows(tvr.decode(files, device=device), files)
    assert not has_kernels(device) or set(calls.reasons) == {"cannot be decoded in parallel"}
