"""`batch` of a fused pipeline against a stack of the original's results."""

import pytest
import torch
from fusing import (
    compare,
    floats,
    libraries,
    odd_images,
    photo,
    photos,
    tensors,
    tiny_images_too,  # noqa: F401
    training,
)
from PIL import Image
from support.tensors import noise
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.functional import pil_to_tensor

import tvresize_torch as tvr
from tools.fused_calls import our_results

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToT")


def test_batch_reads_an_image_before_a_step_paints_it_again(device):
    frame = Image.new("L", (9, 9))

    def paint(number):
        frame.paste(number, (0, 0, 9, 9))
        return frame

    for geometry in [[], [v1.Resize(2)]]:
        fused = tvr.fuse(v1.Compose([paint, *geometry, v1.PILToTensor()]), device)
        assert fused.batch([1, 2]).amax((1, 2, 3)).tolist() == [1, 2]


def test_batch_copies_a_refilled_tensor_that_the_pipeline_only_crops(device):
    frame = torch.empty(3, 9, 9, dtype=torch.uint8)
    batch = tvr.fuse(v2.CenterCrop(4), device).batch(frame.fill_(number) for number in (1, 2))
    assert batch.amax((1, 2, 3)).tolist() == [1, 2]


def test_batch_uses_a_step_as_it_was_for_each_image():
    pad = v1.Pad(1)
    fused = tvr.fuse(v1.Compose([pad, v1.PILToTensor(), v1.CenterCrop(6)]))

    def images():
        for pad.fill, mode in [(10, "L"), (99, "P")]:
            yield Image.new(mode, (4, 4))

    assert fused.batch(images())[:, 0, 0, 0].tolist() == [10, 99]


@libraries
def test_batch_is_the_stack_in_one_call(library, device):
    recipe, images = training(library), list(photos(12))
    fused = tvr.fuse(recipe, device)
    with our_results() as results:
        assert compare(fused.batch, lambda x: torch.stack([*map(recipe, x)]), images, on=device)
    assert len(results) == 1


def test_batch_takes_an_iterator_that_reuses_its_frame(device):
    def frames():
        frame = photo(50, 60)
        for seed in range(3):
            frame.paste(photo(50, 60, seed))
            yield frame

    recipe = training(v2)
    fused = tvr.fuse(recipe, device)
    stacked = lambda: torch.stack([*map(recipe, frames())])  # noqa: E731
    assert compare(lambda: fused.batch(frames()), stacked, on=device)


@pytest.mark.parametrize("last", [[], [v2.RandomErasing(1)]], ids=["fused", "unfused"])
def test_batch_takes_images_of_every_kind(last, device):
    steps = [v2.RandomResizedCrop(32), v2.RGB(), v2.RandomCrop(40, 6, fill=5), *floats(v2), *last]
    for pipeline, images in [
        (v2.Compose(steps), [*photos(2), *tensors(2), *odd_images()]),
        (training(v2, *last), [*tensors(2), *photos(2), photo(224, 224), noise((3, 50, 50))]),
    ]:
        fused = tvr.fuse(pipeline, device)
        stacked = lambda x: torch.stack([*map(pipeline, x)])  # noqa: B023, E731
        assert compare(fused.batch, stacked, images, on=device)


@pytest.mark.parametrize("return_type", ["Tensor", "TVTensor"])
@pytest.mark.parametrize("last", [[], [v2.ToPureTensor()]])
def test_batch_has_the_type_that_a_stack_would(return_type, last):
    pipeline = v2.Compose([v2.Resize((9, 9)), *floats(v2), *last])
    stacked = lambda x: torch.stack([*map(pipeline, x)])  # noqa: E731
    with tv_tensors.set_return_type(return_type):
        assert compare(tvr.fuse(pipeline).batch, stacked, list(photos(2)))


def test_batch_notices_a_hook_that_a_step_adds_between_images():
    def add_hook(image):
        if image.width == 9:
            resize.register_forward_hook(lambda _, __, result: result.rotate(180))
        return image

    resize, images = v2.Resize((5, 5)), [photo(20, 20), photo(9, 9)]
    batch = tvr.fuse(v2.Compose([add_hook, resize, v2.PILToTensor()])).batch(images)
    plain = [pil_to_tensor(v2.Resize((5, 5))(image)) for image in images]
    assert torch.equal(batch, torch.stack([plain[0], plain[1].flip(1, 2)]))
