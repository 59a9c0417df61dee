"""Fused timm transforms against the originals."""

import pytest
import torch
from fusing import compare, compare_all, counts, photos

import tvresize_torch as tvr
from tools.fused_calls import our_results

timm = pytest.importorskip("timm")


def default_configurations(*fields):
    """One for each combination of these fields that a pretrained model has."""
    found = {}
    for name in timm.list_pretrained():
        config = timm.data.resolve_data_config(timm.get_pretrained_cfg(name).to_dict())
        found.setdefault(repr([config[field] for field in fields]), config)
    return list(found.values())


def compare_photos(config, count, device):
    transform = timm.data.create_transform(**config)
    fused, mode = tvr.fuse(transform, device), "RGB" if config["input_size"][0] == 3 else "L"
    for image in photos(count, seed=str(config), least=100):
        assert compare(fused, transform, image.convert(mode), on=device), (config, image.size)
    assert not fused.calls.passed


def test_each_kind_of_default_configuration(device):
    for config in default_configurations("interpolation", "crop_mode", "mean"):
        compare_photos(config, 2, device)


@pytest.mark.soak
def test_every_default_configuration(device):
    fields = ["input_size", "interpolation", "crop_pct", "crop_mode", "mean", "std"]
    for config in default_configurations(*fields):
        compare_photos(config, 200, device)


@counts(6)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop_mode": "squash", "interpolation": "bicubic"},
        {"crop_mode": "border", "interpolation": "lanczos"},
        {"input_size": (3, 96, 160), "crop_border_pixels": 2},
        {"use_prefetcher": True, "interpolation": "nearest"},
        {"is_training": True, "no_aug": True},
        {"is_training": True, "color_jitter": None, "interpolation": "random"},
        {"is_training": True, "auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.5},
        {"is_training": True, "train_crop_mode": "rkrc", "vflip": 0.5},
    ],
    ids=str,
)
def test_evaluation_and_training(options, count, device):
    transform = timm.data.create_transform(**{"input_size": 128} | options)
    fused = tvr.fuse(transform, device)
    if "train_crop_mode" not in options:
        return compare_all(fused, transform, count, on=device)
    for seed, image in enumerate(photos(count, least=200)):  # it cannot reflect thin ones
        assert compare(fused, transform, image, on=device, seed=seed)


@pytest.mark.parametrize(("interpolation", "calls"), [("bicubic", 1), ("random", 2)])
def test_batch_takes_one_call_for_each_filter(interpolation, calls, device):
    transform = timm.data.create_transform(64, True, color_jitter=None, interpolation=interpolation)
    fused, images = tvr.fuse(transform, device), list(photos(12))
    with our_results() as results:
        assert compare(fused.batch, lambda x: torch.stack([*map(transform, x)]), images, on=device)
    if device == "cuda" or calls == 1:
        assert len(results) == calls
    else:  # a call for each run of one filter, straight into the batch
        assert len({result.untyped_storage().data_ptr() for result in results}) == 1
        assert sum(map(len, results)) == 12 > len(results)
