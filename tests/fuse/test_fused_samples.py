"""Samples with boxes, masks, keypoints and labels."""

import collections
import copy
import random

import pytest
import torch
from fusing import (
    MEAN,
    STD,
    assert_same,
    compare,
    floats,
    photo,
    random_step,
    reasons,
    seeded,
    tiny_images_too,  # noqa: F401
)
from hostile import seen
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.tv_tensors import BoundingBoxes, KeyPoints, Mask

import tvresize_torch as tvr
from tvresize_torch._fuse import deferred
from tvresize_torch._fuse.calls import DIFFERS, NO_FASTER, STRIDES, UNKNOWN
from tvresize_torch._fuse.transforms import lookup


@pytest.fixture(autouse=True)
def small_images_too(monkeypatch):
    monkeypatch.setattr(deferred, "LEAST_ALONE", 0)


def labels_of(shape, seed):
    return torch.randint(
        21, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(seed)
    )


def instances(seed):
    draw = random.Random(seed)
    height, width, count = draw.randint(40, 90), draw.randint(40, 90), draw.choice([1, 1, 2, 5, 9])
    corners = [[draw.uniform(0, 20) + offset for offset in (0, 0, 20, 20)] for _ in range(count)]
    boxes = BoundingBoxes(corners, format="XYXY", canvas_size=(height, width))
    target = {
        "boxes": boxes,
        "masks": Mask(labels_of((count, height, width), seed) % 2),
        "keypoints": KeyPoints(boxes.reshape(count, 2, 2), canvas_size=(height, width)),
        "labels": torch.arange(count),
        "image_id": seed,
    }
    return photo(height, width, seed), target


def semantic(seed):
    image, _ = instances(seed)
    return image, Mask(labels_of(image.size[::-1], seed))


def detection(name, back_end):
    """As torchvision's reference scripts build them, for smaller images."""
    fill = collections.defaultdict(lambda: (123.0, 117.0, 104.0), {Mask: 0})
    steps = {
        "hflip": [],
        "lsj": [v2.ScaleJitter((96, 96), antialias=True), v2.RandomCrop(96, None, True, 114)],
        "multiscale": [v2.RandomShortestSize((48, 64, 80), 133)],
        "ssd": [v2.RandomPhotometricDistort(), v2.RandomZoomOut(fill), v2.RandomIoUCrop()],
        "ssdlite": [v2.RandomIoUCrop()],
    }[name]
    first = {"pil": [], "tv_tensor": [v2.ToImage()], "tensor": [v2.PILToTensor()]}[back_end]
    last = [v2.ToImage()] * (back_end == "pil") + [v2.ToDtype(torch.float, scale=True)]
    last += [v2.ConvertBoundingBoxFormat("XYXY"), v2.SanitizeBoundingBoxes()]
    return v2.Compose([*first, *steps, v2.RandomHorizontalFlip(), *last, v2.ToPureTensor()])


def segmentation():
    geometry = [v2.RandomResize(26, 104), v2.RandomHorizontalFlip()]
    crop = v2.RandomCrop(48, pad_if_needed=True, fill={Mask: 255, "others": 0})
    dtypes = {tv_tensors.Image: torch.float32, Mask: torch.int64, "others": None}
    last = [v2.ToImage(), v2.ToDtype(dtypes, scale=True), v2.Normalize(MEAN, STD)]
    return v2.Compose([*geometry, crop, *last, v2.ToPureTensor()])


def unexpected(fused):
    return {key for key in fused.calls.passed if key[1] not in (NO_FASTER, STRIDES)}


@pytest.mark.parametrize("back_end", ["pil", "tv_tensor", "tensor"])
@pytest.mark.parametrize("name", ["hflip", "lsj", "multiscale", "ssd", "ssdlite"])
def test_detection(name, back_end, device):
    original = detection(name, back_end)
    fused = tvr.fuse(original, device)
    for seed in range(25):
        ran = compare(fused, original, *instances(seed), on=device, seed=seed)
        assert ran == (device == "cuda" or name not in ("hflip", "ssdlite"))
    assert {step for step, _ in unexpected(fused)} <= {"RandomPhotometricDistort"}


def test_segmentation(device):
    original = segmentation()
    fused = tvr.fuse(original, device)
    for seed in range(40):
        compare(fused, original, *semantic(seed), on=device, seed=seed)
    assert not unexpected(fused) and fused.calls.taken["RandomResize"] > 70


@pytest.mark.parametrize(
    "arranged",
    [
        lambda image, target: [{"image": image, **target}],
        lambda image, target: [(image, target)],
        lambda image, target: [[target["labels"], {"left": image, "right": image.rotate(9)}]],
        lambda image, target: [image, 7, "name"],
    ],
)
def test_any_arrangement(arranged):
    steps = [v2.RandomResizedCrop(30), v2.ColorJitter(0.4), *floats(v2), v2.RandomErasing()]
    original = v2.Compose([v2.RandomApply(steps[:1], p=1), v2.Compose(steps[1:])])
    fused = tvr.fuse(original)
    for seed in range(6):
        assert compare(fused, original, *arranged(*instances(seed)), seed=seed)
    assert fused.calls.taken["Normalize"] >= 6


def test_a_label_goes_through_a_policy():
    original = v2.Compose([v2.RandomResizedCrop(30), v2.RandAugment(), *floats(v2)])
    fused = tvr.fuse(original)
    for seed in range(20):
        compare(fused, original, photo(50, 60), torch.tensor(3), seed=seed)
    assert fused.calls.taken["RandAugment"] == 20 and not fused.calls.passed


def test_the_programs_own_code_gets_real_samples():
    def labels_getter(sample):
        log.append(seen(sample))
        return sample[1]["labels"]

    def step(image, target):
        log.append(seen((image, target)))
        return image.rotate(180), target

    steps = [v2.Resize(30), step, v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes(1, 1, labels_getter)]
    original, logs = v2.Compose([*steps, *floats(v2)]), []
    for pipeline in (original, fused := tvr.fuse(original)):
        logs.append(log := [])
        log += [seen(seeded(pipeline, *instances(i), seed=i)[0], strides=False) for i in range(9)]
    assert logs[0] == logs[1] and reasons(fused)["step"] == UNKNOWN


def test_masks_that_we_do_not_take_are_counted():
    image, mask = semantic(0)
    fused = tvr.fuse(original := v2.Resize(20))
    compare(fused, original, image, Mask(mask.long()))
    assert fused.calls.passed == {("Resize", "its input is not bytes"): 1}
    assert fused.calls.taken == {"Resize": 1}


def test_steps_that_leave_masks_alone_count_only_for_the_image():
    image, mask = semantic(0)
    steps = [v2.Resize(20), v2.ColorJitter(0.3), v2.ToImage(), v2.ToDtype(torch.float32, True)]
    fused = tvr.fuse(original := v2.Compose(steps))
    compare(fused, original, image, mask)
    assert fused.calls.taken["ColorJitter"] == fused.calls.taken["ToDtype"] == 1
    assert not unexpected(fused)


def test_an_untouched_mask_is_the_same_object():
    image, mask = semantic(0)
    steps = [v2.ColorJitter(0.3), v2.ToImage(), lambda *sample: sample]
    assert tvr.fuse(v2.Compose(steps))(image, mask)[1] is mask


@pytest.mark.parametrize("return_type", ["Tensor", "TVTensor"])
@pytest.mark.parametrize("key", ["masks", "label_masks"])
@pytest.mark.parametrize("getter", ["default", None])
def test_sanitizing_masks(getter, key, return_type):
    """A mask may be taken for the labels, and none being found is an error."""
    image, target = instances(0)
    steps = [v2.Resize(30), v2.SanitizeBoundingBoxes(labels_getter=getter), v2.Resize(20)]
    original, sample = v2.Compose(steps), (image, {"boxes": target["boxes"], key: target["masks"]})
    with tv_tensors.set_return_type(return_type):
        compare(tvr.fuse(original), original, *sample, may_raise=True)


def random_sample_step(draw, log):
    def witness(*sample):
        log.append(seen(sample))
        return sample

    fill = draw.choice([0, 7, (1, 2, 3), {Mask: 255, "others": 3}, {Image.Image: 9, "others": 1}])
    dtypes = draw.choice([torch.float32, {Mask: torch.int64, "others": None}])
    steps = [
        *[lambda: random_step(v2, draw)] * 6,
        lambda: v2.ScaleJitter((40, 50), (0.5, 1.5)),
        lambda: v2.RandomZoomOut(fill, (1, 2)),
        lambda: v2.RandomIoUCrop(),
        lambda: v2.SanitizeBoundingBoxes(9, labels_getter=None),
        lambda: v2.ClampBoundingBoxes(),
        lambda: v2.ToDtype(dtypes, scale=draw.random() < 0.5),
        *[v2.ToImage, v2.PILToTensor, v2.ToPureTensor],
        *[lambda: witness] * 2,
    ]
    return draw.choice(steps)()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.soak)])
def test_random_pipelines(count, monkeypatch):
    """With the strides that a step of the program's gets."""
    monkeypatch.setattr(lookup, "effects", lambda *_, **__: ["several"])  # so that all are tried
    fused_steps = 0
    for seed in range(count):
        image, target = instances(seed)
        masks = target["masks"].as_subclass(torch.Tensor)
        forms = masks, masks[0], masks.permute(1, 2, 0).contiguous().permute(2, 0, 1), masks[:0]
        target["masks"] = Mask(forms[seed % 4])
        outcomes = []
        for fuses in (False, True):
            draw, log = random.Random(seed), []
            steps = v2.Compose([random_sample_step(draw, log) for _ in range(draw.randint(2, 7))])
            pipeline, sample = tvr.fuse(steps) if fuses else steps, copy.deepcopy((image, target))
            result, states = seeded(pipeline, *sample, seed=seed)
            outcomes.append((seen(result, strides=False), log, seen(sample), states[0].tolist()))
        assert outcomes[0] == outcomes[1], (seed, steps)
        assert DIFFERS not in reasons(pipeline).values()
        fused_steps += pipeline.calls.taken.total()
    assert fused_steps > count


def test_boxes_keep_their_canvas():
    original = v2.Compose([v2.RandomZoomOut(p=1), v2.RandomShortestSize(30), v2.ToImage()])
    ours, theirs = (seeded(each, *instances(0))[0] for each in (tvr.fuse(original), original))
    assert_same(ours, theirs)
    assert ours[1]["boxes"].canvas_size == theirs[1]["boxes"].canvas_size == ours[0].shape[1:]
