"""Fused torchvision pipelines against the originals."""

import io
import random

import pytest
import torch
from fusing import (
    MEAN,
    STD,
    compare,
    compare_all,
    counts,
    damaged_png,
    floats,
    libraries,
    photo,
    photos,
    random_step,
    reasons,
    tensors,
    tiny_images_too,  # noqa: F401
    training,
)
from PIL import Image
from support.tensors import noise
from torchvision import models, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import v2
from torchvision.transforms.functional import pil_to_tensor

import tvresize_torch as tvr
from tools.fused_calls import our_results
from tvresize_torch._fuse import render

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToT")


def distinct_presets():
    weights = (w for name in models.list_models() for w in models.get_model_weights(name))
    return {repr(preset): preset for preset in (w.transforms() for w in weights)}.values()


def presets(*names):
    chosen = [preset for preset in distinct_presets() if type(preset).__name__ in names]
    return pytest.mark.parametrize("preset", chosen, ids=lambda preset: type(preset).__name__)


@counts(2)
@presets("ImageClassification", "SemanticSegmentation", "ObjectDetection")
def test_presets(preset, count, device):
    fused = tvr.fuse(preset, device)
    for image in photos(count, least=100):
        assert compare(fused, preset, image, on=device)
    assert compare(fused, preset, pil_to_tensor(photo(300, 400)), on=device)


@counts(0)
@pytest.mark.parametrize("name", ["resnet50", "efficientnet_b0", "fcn_resnet50", "ssd300_vgg16"])
def test_presets_on_odd_images(name, count, device):
    preset = models.get_model_weights(name).DEFAULT.transforms()
    compare_all(tvr.fuse(preset, device), preset, count, on=device)


@counts(2)
@presets("VideoClassification")
def test_video_presets_fuse_the_steps_after_the_resize(preset, count, device):
    fused, sides = tvr.fuse(preset, device), random.Random(0)
    for i in range(count):
        shape = (2, 2, 3, sides.randint(90, 300), sides.randint(90, 300))[i % 2 :]
        assert compare(fused, preset, noise(shape, torch.uint8), on=device)
    assert not compare(fused, preset, noise(shape), on=device)


@presets("OpticalFlow")
def test_a_preset_with_two_inputs_runs_as_before(preset, device):
    assert not compare(tvr.fuse(preset, device), preset, photo(9, 9), photo(9, 9, 1), on=device)


@counts(20)
@libraries
def test_the_imagenet_training_recipe(library, count, device):
    recipe = training(library)
    compare_all(tvr.fuse(recipe, device), recipe, count, on=device)


@counts(10)
def test_v2_on_tensors(count, device):
    for recipe in [training(v2), v2.Compose([v2.Resize(256), v2.CenterCrop(224), *floats(v2)])]:
        fused = tvr.fuse(recipe, device)
        for seed, image in enumerate(tensors(count, least=60)):
            with our_results() as results:
                assert compare(fused, recipe, image, on=device, seed=seed)
            assert len(results) == 1
        assert compare(fused, recipe, tv_tensors.Image(image), on=device)
        assert compare(fused, recipe, torch.stack([image, image.flip(0)]), on=device)


@pytest.mark.gpu
def test_bytes_on_a_gpu_get_the_originals_result_unless_device_asks_for_the_cpus():
    recipe, image = training(v2, lambda x: x + x.is_cuda), next(tensors(1))
    fused = tvr.fuse(recipe)
    assert not compare(lambda x: fused(x).cpu(), lambda x: recipe(x).cpu(), image.cuda())
    assert "on the cuda device" in reasons(fused)["RandomResizedCrop"]
    fused, on_the_cpu = tvr.fuse(recipe, "cuda"), training(v2, lambda x: x + 1)
    assert compare(lambda x: fused(x.cuda()), on_the_cpu, image, on="cuda")


def random_pipeline(library, draw, takes_pil):
    dtype = draw.choice([torch.float32, torch.float16, torch.float64])
    stages = [[library.ConvertImageDtype(dtype)], [library.Normalize(MEAN, STD, inplace=True)]]
    if takes_pil:
        to_tensor = [library.PILToTensor, library.ToTensor, *[v2.ToImage] * (library is v2)]
        stages.insert(0, [draw.choice(to_tensor)()])
    steps = [random_step(library, draw, False) for _ in range(draw.randint(1, 4))]
    for stage in stages[: draw.randint(0, 3)]:
        steps += stage + [
            random_step(library, draw, False) for _ in range(draw.choice([0, 0, 1, 2]))
        ]
    return library.Compose(steps)


@pytest.mark.parametrize("count", [250, pytest.param(5000, marks=pytest.mark.soak)])
@libraries
def test_steps_in_any_order(library, count, device):
    draw, fused_calls = random.Random(count), 0
    for seed in range(count):
        image = photo(draw.randint(1, 60), draw.randint(1, 60), seed)
        image = image.convert("L") if seed % 7 == 0 else image
        pipeline = random_pipeline(library, draw, takes_pil=seed % 3 > 0)
        sample = image if seed % 3 else pil_to_tensor(image)
        options = {"on": device, "seed": seed, "may_raise": True}
        try:
            fused_calls += compare(tvr.fuse(pipeline, device), pipeline, sample, **options)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}, {image}: {pipeline}") from error
    assert fused_calls > count / 2


@pytest.mark.parametrize(
    "steps",
    [
        [v2.CenterCrop(50), v2.Resize(33), v2.RandomHorizontalFlip(1), *floats(v2)],
        [v2.Pad(4), v2.RandomCrop(64), v2.Resize(40), *floats(v2)],
        [v2.RandomHorizontalFlip(1), v2.CenterCrop(31), v2.Pad([1, 2, 3, 4], 9), *floats(v2)],
        [v2.Resize(40), v2.Pad(5, (9, 8, 7)), v2.RandomHorizontalFlip(1), *floats(v2)],
        [v2.ToImage(), v2.Resize(40), *floats(v2), v2.CenterCrop(99), v2.ToPureTensor()],
        [v1.RandomCrop(32, padding=4), v1.RandomHorizontalFlip(), *floats(v1)],
        [v1.Compose([v1.Resize(40), v1.PILToTensor()]), torch.nn.Sequential(v1.CenterCrop(9))],
    ],
)
def test_orders_that_take_one_pass(steps):
    pipeline = v2.Compose(steps)
    fused = tvr.fuse(pipeline)
    with our_results() as results:
        assert compare(fused, pipeline, photo(70, 90))
    assert len(results) == 1


@libraries
def test_other_steps_run_in_their_place_on_what_they_got_before(library, device):
    seen = []

    def look(image):
        seen.append((type(image), getattr(image, "info", None), getattr(image, "device", None)))
        return image

    steps = training(library, look, library.RandAugment()).transforms
    pipeline = library.Compose([*steps, look, library.RandomErasing(1)])
    fused = tvr.fuse(pipeline, device)
    assert seen == []
    for seed, image in enumerate(photos(6)):
        image.info["dpi"] = (72, 72)
        with our_results() as results:
            assert compare(fused, pipeline, image, on=device, seed=seed)
        assert len(results) == 1
        assert seen[-2:] == seen[-4:-2]


def test_a_sample_is_moved_and_the_callers_is_left_alone(device):
    image, pipeline = photo(60, 80), training(v2)
    boxes = tv_tensors.BoundingBoxes([[5, 5, 40, 40]], format="XYXY", canvas_size=(60, 80))
    target = {"boxes": boxes, "mask": tv_tensors.Mask(noise((60, 80), torch.uint8))}
    fused = tvr.fuse(pipeline, device)
    for sample in [(image, target), ({"image": image, **target},)]:
        assert compare(fused, pipeline, *sample, on=device)
    assert not compare(fused, pipeline, noise((3, 60, 80)), on=device)
    assert target["boxes"] is boxes and boxes.is_cpu


def test_v1_after_v2_gives_the_type_that_it_did():
    pipeline = v1.Compose([v2.Resize(20), *floats(v2)[:2], v1.Normalize(MEAN, STD)])
    assert compare(tvr.fuse(pipeline), pipeline, photo(30, 40))


def test_a_step_in_place_does_not_reach_the_input_through_a_copy():
    def blacken(image):
        image.zero_() if isinstance(image, torch.Tensor) else image.paste(0, (0, 0, 9, 9))
        return image

    image, tensor = photo(9, 9), pil_to_tensor(photo(9, 9))
    tvr.fuse(v2.Compose([v2.CenterCrop(9), blacken]))(image)
    tvr.fuse(v2.Compose([v2.Pad(1), v2.CenterCrop(9), blacken]))(tensor)
    tvr.fuse(v2.Compose([*[v2.RandomHorizontalFlip(1)] * 2, blacken]))(tensor)
    assert image == photo(9, 9) and torch.equal(tensor, pil_to_tensor(image))


def test_subclasses_and_hooks_are_respected():
    class Darker(v2.Resize):
        def forward(self, image):
            return super().forward(image).point(lambda value: value // 2)

    class Stubborn(Image.Image):
        def resize(self, size, *_, **__):
            return Image.new("RGB", size, "red")

    hooked, plain, stubborn = v2.Resize(9), v2.Resize(9), photo(30, 40)
    hooked.register_forward_hook(lambda _, __, image: image.rotate(180))
    stubborn.__class__ = Stubborn
    for pipeline, image in [(Darker(9), photo(30, 40)), (hooked, photo(30, 40)), (plain, stubborn)]:
        assert not compare(tvr.fuse(pipeline), pipeline, image)


@pytest.mark.parametrize("match", [None, "pillow-11.3", "torchvision"])
def test_our_own_transforms_keep_their_arithmetic(match, device):
    for resize in [tvr.Resize(50, match=match), tvr.RandomResizedCrop(50, match=match)]:
        pipeline = v2.Compose([resize, *floats(v2)])
        fused = tvr.fuse(pipeline, device)
        for image in [*photos(2), *tensors(2)]:
            with our_results() as results:
                compare(fused, pipeline, image, on=device)
            assert len(results) == 1


def test_our_resize_of_a_tensor_that_was_a_pil_image_keeps_its_arithmetic(device):
    pipeline = v2.Compose([v2.ToImage(), v2.RandomCrop(256), tvr.Resize(128)])
    compare(tvr.fuse(pipeline, device), pipeline, photo(300, 400), on=device)


@pytest.mark.parametrize("last", [v2.GaussianNoise(), lambda x: x.view(-1), lambda x: x.stride()])
@pytest.mark.parametrize("geometry", [v2.Pad(4), v2.RandomResizedCrop(100), v2.CenterCrop(100)])
def test_a_later_step_gets_the_strides_that_it_did(geometry, last):
    pipeline = v2.Compose([v2.ToImage(), geometry, v2.ToDtype(torch.float32, True), last])
    fused = tvr.fuse(pipeline)
    assert compare(fused, pipeline, photo(300, 400), may_raise=True)
    assert len(fused.calls.taken) == 3


@pytest.mark.parametrize(
    "first", [v1.RandomResizedCrop(9), v1.RandomCrop(9, 2), v2.RandomCrop(9, 2), v1.Resize(300)]
)
def test_a_damaged_file_raises_where_it_did(first):
    pipeline = v1.Compose([first, v1.RandomHorizontalFlip(0), *floats(v1)])
    fused = tvr.fuse(pipeline)
    with pytest.raises(OSError):
        fused(damaged_png())
    compare(lambda: fused(damaged_png()), lambda: pipeline(damaged_png()), may_raise=True)


@pytest.mark.parametrize(("form", "turn"), [("TIFF", 1), ("TIFF", 6), ("JPEG", 6), ("ICO", 1)])
def test_a_file_that_is_not_loaded_yet(form, turn):
    file, tags = io.BytesIO(), Image.Exif()
    tags[274] = turn
    photo(64, 48).save(file, form, exif=tags)
    pipeline = v1.Compose([v1.Resize(20), *floats(v1)])
    fused, opened = tvr.fuse(pipeline), lambda: Image.open(io.BytesIO(file.getvalue()))
    assert compare(lambda: fused(opened()), lambda: pipeline(opened()))


def test_pillow_still_refuses_a_huge_crop(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    pipeline = training(v1)
    with pytest.raises(Image.DecompressionBombError):
        tvr.fuse(pipeline)(photo(300, 400))


def test_a_pipeline_of_thousands_of_steps():
    pipeline = v1.Compose([v1.PILToTensor(), *[v1.CenterCrop(9)] * 3000, torch.clone])
    compare(tvr.fuse(pipeline), pipeline, photo(30, 40))


@pytest.mark.parametrize(
    "steps",
    [
        [v1.RandomCrop(64), v1.RandomHorizontalFlip(1)],
        [v1.RandomHorizontalFlip(1), v1.RandomCrop(64), v1.Pad(3, 9)],
        [v1.RandomResizedCrop(64), v1.RandomHorizontalFlip(1), v1.Pad(3, 9)],
        [v1.Resize(64, v1.InterpolationMode.NEAREST), v1.CenterCrop(50)],
    ],
)
def test_a_photo_that_pillow_splits_into_blocks_is_not_copied(steps, device, monkeypatch):
    pipeline, image, sizes = v1.Compose([*steps, *floats(v1)]), photo(1800, 2400), []
    fused, as_array = tvr.fuse(pipeline, device), render.as_array
    monkeypatch.setattr(render, "as_array", lambda x: sizes.append(x.size) or as_array(x))
    assert compare(fused, pipeline, image, on=device)
    assert max(map(max, sizes)) < 100


def test_the_default_dtype_may_change(default_dtype):
    pipeline = v1.Compose([v1.Resize(20), *floats(v1)])
    fused = tvr.fuse(pipeline)
    for dtype in (torch.float32, torch.bfloat16, torch.float64):
        torch.set_default_dtype(dtype)
        assert compare(fused, pipeline, photo(30, 40))


def test_attributes_changed_later_take_effect():
    pipeline = v1.Compose([v1.Resize(20), v1.ToTensor(), v1.Normalize(torch.tensor(MEAN), STD)])
    fused = tvr.fuse(pipeline)
    assert compare(fused, pipeline, photo(30, 40))
    pipeline.transforms[0].size = 25
    pipeline.transforms[2].mean.mul_(2)
    assert compare(fused, pipeline, photo(30, 40))


@libraries
def test_steps_and_hooks_added_later_take_effect(library):
    inner, image = library.Compose([library.Resize(20)]), photo(30, 40)
    pipeline = library.Compose([inner, *floats(library)])
    fused = tvr.fuse(pipeline)
    inner.transforms.insert(0, library.CenterCrop(25))
    assert compare(fused, pipeline, image) and fused.calls.taken["CenterCrop"] == 1
    inner.transforms[1] = library.Resize(12)
    assert compare(fused.batch, lambda x: pipeline(x[0])[None], [image])
    inner.transforms[1].register_forward_hook(lambda _, __, result: result.rotate(180))
    assert compare(fused, pipeline, image)


@libraries
def test_a_later_step_gets_a_pil_image_like_the_librarys(library):
    def draw(image):
        image.load()[0, 0] = 7
        return image, image.info

    image = photo(30, 40).convert("L")
    image.info["dpi"] = (72, 72)
    steps = [library.Resize(9), library.RandomCrop(9), library.Pad(2), library.Pad(0)]
    for step in [*steps, library.CenterCrop(50), library.RandomCrop(9, 2)]:
        pipeline = library.Compose([step, draw])
        compare(tvr.fuse(pipeline), pipeline, image)


@libraries
def test_padding_by_nothing_still_copies(library):
    tensor = pil_to_tensor(photo(9, 9))
    tvr.fuse(library.Compose([library.Pad(0), torch.Tensor.zero_]))(tensor)
    assert torch.equal(tensor, pil_to_tensor(photo(9, 9)))


@pytest.mark.parametrize("size", [None, 20, (20, 30), [20, 30]])
@pytest.mark.parametrize("name", ["resnet50", "fcn_resnet50"])
def test_a_presets_size_changed_later(name, size):
    preset = models.get_model_weights(name).DEFAULT.transforms()
    fused = tvr.fuse(preset)
    preset.resize_size = size
    compare(fused, preset, photo(30, 40), may_raise=True)


@libraries
def test_true_is_no_size_where_torch_refuses_it(library):
    for step in [library.Pad(True), library.RandomCrop(9, True), library.Resize([True, 5])]:
        pipeline = library.Compose([step, v2.ToImage(), v2.ToDtype(torch.float32)])
        for image in [photo(30, 40), pil_to_tensor(photo(30, 40))]:
            compare(tvr.fuse(pipeline), pipeline, image, may_raise=True)
    with pytest.raises(TypeError):
        tvr.fuse(library.Compose([library.Pad(True), *floats(v2)]))(image)
