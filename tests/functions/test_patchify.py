"""`patchify`, against its steps and against transformers' processors."""

import pytest
import torch
import transformers
from support.steps import Case, assert_same, assert_writes, in_patches
from support.tensors import noise

import tvresize_torch as tvr

PHOTOS = [noise((3, *sides), torch.uint8) for sides in [(130, 211), (300, 77), (64, 64)]]
RAW = {"do_rescale": False, "do_normalize": False, "return_tensors": "pt"}


@pytest.mark.every_plan
@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_cases_equal_their_steps(device, first):
    for seed in range(first, first + 50):
        case = Case(seed, device, same_length=False)
        patch, merge = case.choice([1, 2, 3, 7, 14, 16]), case.randint(1, 3)
        most = min(max(case.longest // (patch * merge), 1), 5)
        sizes = [[patch * merge * case.randint(1, most) for _ in "hw"] for _ in case.images]
        keywords = {"merge": merge, "frames": case.randint(1, 3), **case.keywords}
        keywords["order"] = case.choice(["CHW", "HWC"])
        expected, grids = in_patches(case.images, sizes, patch, **keywords)
        if case.often(0.4):
            keywords["pad_to"] = int(grids.prod(1).max()) + case.randint(0, 2)
            expected, _ = in_patches(case.images, sizes, patch, **keywords)

        def ours(out, arguments=(case.images, sizes, patch), keywords=keywords, grids=grids):
            patches, own = tvr.patchify(*arguments, **keywords, out=out)
            assert own.is_cpu
            assert_same(own, grids)
            return patches

        assert_writes(ours, case, expected, device)


@pytest.mark.parametrize("match", [None, "pillow-13"])
@pytest.mark.parametrize(
    ("source", "size"),
    [((3, 9000), (1000, 10)), ((3, 3), (10, 70_000)), ((3, 3), (70_000, 10)), ((9, 9), (700, 900))],
    ids=["rows first", "wide", "tall", "many bands"],
)
def test_extreme_shapes(device, match, source, size):
    image = noise((3, *source), torch.uint8, device)
    patches, _ = tvr.patchify([image], size, 10, match=match, scale=False)
    whole = tvr.resize(image, size, match=match).float()
    assert_same(patches, torch.nn.functional.unfold(whole, 10, stride=10).T)


def test_one_size_serves_a_whole_stack():
    clips = noise((3, 5, 3, 9, 9), torch.uint8)
    assert_same(*(tvr.patchify(clips, size, 2, frames=2)[1] for size in [(4, 6), [(4, 6)] * 3]))
    assert_same(tvr.patchify(clips, (4, 6), 2)[0], in_patches(clips, [(4, 6)] * 3, 2)[0])


def as_qwen(images, grids, device):
    sizes = grids[:, 1:] * 14
    keywords = {"interpolation": "bicubic", "match": "torchvision", "scale": False}
    return tvr.patchify(images, sizes, 14, merge=2, frames=2, **keywords, device=device)


def test_stills_have_the_layout_of_qwen2_vl(device):
    theirs = transformers.Qwen2VLImageProcessor()(PHOTOS, **RAW)
    patches, grids = as_qwen(PHOTOS, theirs["image_grid_thw"], device)
    assert_same(patches, theirs["pixel_values"].float())
    assert_same(grids, theirs["image_grid_thw"])


def test_clips_have_the_layout_of_qwen2_vl(device):
    clips = [noise((length, 3, 60, 90 + length), torch.uint8) for length in (4, 5, 1)]
    theirs = transformers.Qwen2VLVideoProcessor()(clips, do_sample_frames=False, **RAW)
    patches, grids = as_qwen(clips, theirs["video_grid_thw"], device)
    assert_same(patches, theirs["pixel_values_videos"].float())
    assert_same(grids, theirs["video_grid_thw"])


def test_it_has_the_layout_of_siglip_2(device):
    theirs = transformers.Siglip2ImageProcessor()(PHOTOS, **RAW)
    keywords = {"order": "HWC", "pad_to": 256, "match": "torchvision", "scale": False}
    patches, grids = tvr.patchify(
        PHOTOS, theirs["spatial_shapes"] * 16, 16, **keywords, device=device
    )
    assert_same(patches, theirs["pixel_values"].float())
    assert_same(grids.prod(1), theirs["pixel_attention_mask"].sum(1))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"size": 8}, ValueError, r"size must be \(height, width\)"),
        ({"size": [(8, 8), (8, 8), (8, 4)], "merge": 2}, ValueError, "image 2: size .* 8, got 8x4"),
        ({"size": [(8, 8), (8, 12), (8, 8)], "pad_to": 5}, ValueError, "image 1: has 6 patches"),
        ({"size": [(8, 8)]}, ValueError, "size has 1 entries for 3"),
        ({"size": (2**30, 2**30), "patch": 1}, ValueError, "the result"),
        ({"size": (2**30, 2**30), "patch": 2**30}, ValueError, "a row is too large"),
        ({"patch": 0}, ValueError, "patch must be"),
        ({"patch": (4, 4)}, TypeError, "patch takes integers"),
        ({"merge": -1}, ValueError, "merge must be"),
        ({"frames": 0}, ValueError, "frames must be"),
        ({"pad_to": 0}, ValueError, "pad_to must be"),
        ({"order": "NCHW"}, ValueError, "order must be"),
        ({"patch": 2}, ValueError, r"out must have shape \[48, 12\]"),
    ],
)
def test_a_bad_call_is_refused_and_writes_nothing(keywords, error, message):
    out = torch.full((12, 48), 77.0)
    with pytest.raises(error, match=message):
        tvr.patchify(**{"images": PHOTOS, "size": (8, 8), "patch": 4, "out": out, **keywords})
    assert (out == 77).all()
