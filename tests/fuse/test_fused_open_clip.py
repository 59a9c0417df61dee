"""open_clip's transforms."""

import pytest
from fusing import compare, compare_all, photo, tensors
from torchvision import transforms as T

import tvresize_torch as tvr

open_clip = pytest.importorskip("open_clip")

COLOURS = {"color_jitter": (0.3, 0.3, 0.3, 0.1), "color_jitter_prob": 0.8, "gray_scale_prob": 0.3}
OPTIONS = {
    "shortest": {"image_size": 64, "is_train": False},
    "not square": {"image_size": (64, 80), "is_train": False},
    "longest": {"image_size": 64, "is_train": False, "resize_mode": "longest", "fill_color": 99},
    "squash": {"image_size": 64, "is_train": False, "resize_mode": "squash"},
    "training": {"image_size": 64, "is_train": True},
    "with colours": {"image_size": 64, "is_train": True, "aug_cfg": COLOURS},
}


@pytest.mark.parametrize("name", OPTIONS)
def test_pipelines(name, device):
    original = open_clip.image_transform(**OPTIONS[name])
    fused = tvr.fuse(original, device)
    for seed, image in enumerate([photo(70, 90), photo(90, 70).convert("L")] * 5):
        assert compare(fused, original, image, on=device, seed=seed)
    assert not fused.calls.passed
    compare_all(fused, original, 12, on=device)
    for tensor in tensors(2, most=90):
        compare(fused, original, tensor, on=device)


def test_the_function_that_older_releases_use():
    original = T.Compose([T.Resize(64), open_clip.transform._convert_to_rgb, T.ToTensor()])
    fused = tvr.fuse(original)
    assert compare(fused, original, photo(70, 90).convert("L"))
    assert fused.calls.taken["_convert_to_rgb"] == 1 and not fused.calls.passed
