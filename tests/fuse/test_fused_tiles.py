"""Processors that cut tiles, and the moves by which they do it."""

import io
import random
from types import SimpleNamespace

import pytest
import torch
from fusing import assert_same, compare, photo, photos, reasons, seeded, tensors
from hostile import seen
from PIL import Image

import tvresize_torch as tvr
from tools.fused_calls import our_results
from tvresize_torch._calls import Calls
from tvresize_torch._fuse import render
from tvresize_torch._fuse.calls import FLOATS
from tvresize_torch._fuse.deferred import Deferred, Step
from tvresize_torch._fuse.handles import TensorHandle, handle_of
from tvresize_torch._fuse.plan import Plan
from tvresize_torch._fuse.transformers.features import Torch

transformers = pytest.importorskip("transformers")

TILE = {"height": 32, "width": 32}
PAN = {"min_crop_size": 20, "max_num_crops": 4, "min_ratio_to_activate": 1.2}
SPLIT = {"size": {"longest_edge": 100}, "max_image_size": {"longest_edge": 32}}
# For each, small settings, and whether its torchvision back end leaves no step to the library.
PROCESSORS = {
    "GotOcr2": ({"size": TILE, "crop_to_patches": True, "max_patches": 6}, True),
    "Gemma3": (
        {"size": TILE, "do_pan_and_scan": True} | {f"pan_and_scan_{k}": v for k, v in PAN.items()},
        True,
    ),
    "Idefics3": (SPLIT, True),
    "SmolVLM": (SPLIT, True),
    "Mllama": ({"size": TILE}, True),
    "Llama4": ({"size": TILE, "max_patches": 6}, True),
    "Phi4Multimodal": ({"size": {"height": 28, "width": 28}, "dynamic_hd": 6}, False),
    "LlavaOnevision": (
        {"size": TILE, "image_grid_pinpoints": [[32, 64], [64, 32], [96, 96]]},
        True,
    ),
}


@pytest.mark.parametrize("back_end", ["", "Pil"])
@pytest.mark.parametrize("name", PROCESSORS)
def test_batches_of_mixed_sizes(name, back_end, device):
    settings, is_whole = PROCESSORS[name]
    kind = getattr(transformers, f"{name}ImageProcessor{back_end}", None)
    if kind is None:
        pytest.skip("this transformers has no such class")
    original = kind(**settings)
    fused = tvr.fuse(original, device)
    for seed in range(6):
        a, b, c = photos(3, seed, least=55, most=150)
        batch = [[a], [b], [c], [a.rotate(90)]] if seed % 2 else [[a, b], [c]]
        options = {"return_tensors": "pt", "disable_grouping": seed < 3}
        assert compare(fused, original, batch, on=device, **options)
    assert not (fused.calls.passed and is_whole and not back_end), fused.calls


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """The CPU shares and saves calls in the same way."""
    monkeypatch.setattr(render, "_has_dear_calls", lambda device: True)


@pytest.mark.parametrize("name", PROCESSORS)
def test_batches_in_as_few_calls_as_on_a_gpu(name, as_on_a_gpu):
    test_batches_of_mixed_sizes(name, "", "cpu")


@pytest.mark.parametrize(("sides", "calls"), [([(60, 90), (90, 70)], 1), ([(9, 200), (200, 9)], 2)])
def test_earlier_passes_share_a_call_unless_it_wastes_memory(sides, calls, as_on_a_gpu):
    original = transformers.Idefics3ImageProcessor(**SPLIT, do_image_splitting=False, do_pad=False)
    fused, batch = tvr.fuse(original), [[photo(*each)] for each in sides]
    assert compare(fused, original, batch, return_tensors="pt")
    with our_results() as results:
        fused(batch, return_tensors="pt")
    assert [result.dtype for result in results] == [torch.uint8] * calls + [torch.float32]


def test_a_pass_that_two_others_read_is_made_once(as_on_a_gpu):
    """The tiles read the first resize. So does the second, from which the thumbnail is made."""
    original = transformers.Idefics3ImageProcessor(**SPLIT, do_pad=False)
    fused, batch = tvr.fuse(original), [[photo(60, 90)], [photo(62, 91)]]
    assert compare(fused, original, batch, return_tensors="pt")
    with our_results() as results:
        fused(batch, return_tensors="pt")
    assert [len(result) for result in results if result.dtype == torch.uint8] == [2, 2]


def test_only_the_thumbnail_of_phi_4_is_left_to_torch(device):
    original = transformers.Phi4MultimodalImageProcessor(**PROCESSORS["Phi4Multimodal"][0])
    fused, batch = tvr.fuse(original, device), [photo(50, 80), photo(22, 50), photo(20, 24)]
    assert compare(fused, original, batch, on=device, return_tensors="pt")
    assert fused.calls.passed == {("resize", FLOATS): 2}


def test_an_image_that_is_not_fused_leaves_the_rest_of_its_batch_deferred(device):
    original = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, do_center_crop=False)
    batch = [photo(90, 90), torch.rand(3, 32, 32), photo(70, 70)]
    fused = tvr.fuse(original, device)
    assert compare(fused, original, batch, on=device, return_tensors="pt")
    assert fused.calls.taken["rescale_and_normalize"] == 2
    assert "stack" not in reasons(fused)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_real_images_among_deferred_ones_keep_the_bits_that_they_had(dtype, device):
    source = torch.randint(256, (2, 3, 8, 12), dtype=torch.uint8)
    cast = Step("", lambda plan: plan.convert(dtype, lambda x: x.to(dtype)), lambda x: x.to(dtype))
    handle = handle_of(Deferred.of(source, Calls()).unstack().then(cast))
    real = torch.randn(2, 3, 8, 12, dtype=dtype)
    tiny = torch.finfo(dtype).smallest_normal / 4
    real[0, 0, 0, :4] = torch.tensor([-0.0, torch.inf, torch.nan, tiny], dtype=dtype)
    ours, theirs = torch.cat([real, handle]), torch.cat([real, cast(source)])
    real.zero_()
    assert ours.deferred.value is None
    assert seen(ours.deferred.result(torch.device(device)).cpu()) == seen(theirs)
    assert type(ours.deferred.then(cast)) is str
    assert seen(ours.deferred.real()) == seen(theirs)


@pytest.mark.parametrize("splits", [True, False])
def test_several_resizes_of_files_and_tensors(splits, device):
    original = transformers.Idefics3ImageProcessor(**SPLIT, do_image_splitting=splits)
    fused = tvr.fuse(original, device)
    files = [io.BytesIO() for _ in range(3)]
    for file, image in zip(files, photos(3, least=55, most=150), strict=True):
        image.save(file, "JPEG")

    def opened():
        return [[Image.open(io.BytesIO(file.getvalue())) for file in files]]

    def run(processor, images):
        return processor(images, return_tensors="pt")

    assert_same(run(fused, opened()), run(original, opened()), device)
    images = [*tensors(3, least=55, most=150)]
    assert_same(run(fused, [[x.to(device) for x in images]]), run(original, [images]), device)
    assert not fused.calls.passed


@pytest.mark.parametrize("name", PROCESSORS)
def test_lists_as_results(name):
    original = getattr(transformers, f"{name}ImageProcessor")(**PROCESSORS[name][0])
    compare(tvr.fuse(original), original, [[photo(60, 140)], [photo(90, 80)]], may_raise=True)


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32], ids=str)
def test_a_batch_of_masks(dtype):
    def masks(module):
        batch = module.zeros(2, 3, 9, 7, dtype=dtype, device=torch.device("cpu"))
        mask = module.zeros((9, 7), dtype=torch.int64, device=torch.device("cpu"))
        mask[:4, :5] = 1
        batch[1, 2] = mask
        return batch

    calls = Calls()
    ours = masks(Torch(SimpleNamespace(calls=calls), torch))
    assert_same(ours.deferred.result(None), masks(torch))
    assert not calls.passed


def random_move(draw, shape):
    """Most are valid for this shape."""
    rank = len(shape)
    i, j = draw.randrange(-rank, rank), draw.randrange(-rank, rank)
    part = draw.choice([1, 2, 2, 3, 4])
    before, (size, *after) = shape[: i % rank], shape[i % rank :]
    splits = *before, draw.choice([size // part, -1]), part, *after
    merges = *before, -1, *after[1:]
    order = draw.sample(range(rank), rank)
    last = [k for k in order if k < rank - 3] + [*range(max(rank - 3, 0), rank)]
    moves = [
        *[lambda x, shape=shape: x.view(*shape) for shape in (splits, merges)],
        *[lambda x, shape=shape: x.reshape(shape) for shape in (splits, merges)],
        *[lambda x, order=order: x.permute(order) for order in (order, last, last)],
        lambda x: x.transpose(i, j),
        lambda x: x.unsqueeze(i),
        lambda x: x.contiguous(),
        lambda x: x.unfold(i, part, step=draw.choice([part, part, 1])),
        lambda x: x.unfold(-2, 4, 4).unfold(-2, 3, 3).movedim(-5, -3),
        lambda x: x.view(*shape[:-2], 2, shape[-2] // 2, 3, -1).transpose(-3, -2).transpose(-5, -3),
        lambda x: torch.cat([x, x], i % rank),
        lambda x: torch.nn.functional.pad(x, [0] * 7 + [2]),
        lambda x: x[0],
    ]
    return draw.choice(moves)


@pytest.mark.parametrize("takes", [Deferred.real, lambda image: image.result(None)])
def test_random_moves_give_torchs_values_strides_and_errors(takes):
    def moved(image, seed):
        draw = random.Random(seed)
        for _ in range(draw.randint(1, 4)):
            image = random_move(draw, tuple(image.shape))(image)
        if type(image) is not TensorHandle:
            return image
        stacks.append(image.deferred.outer is not None and image.deferred.value is None)
        return takes(image.deferred)

    stacks, source = [], torch.randint(256, (2, 3, 8, 12), dtype=torch.uint8)
    mirror = Step("", Plan.mirror, lambda image: image.flip(-1))
    for seed in range(1500):
        start = Deferred.of(source, Calls()).unstack().then(mirror)
        ours, theirs = (seeded(moved, x, seed)[0] for x in (handle_of(start), mirror(source)))
        assert_same(ours, theirs)
        assert takes is not Deferred.real or seen(ours) == seen(theirs), seed
    assert sum(stacks) > 200
