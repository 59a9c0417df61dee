"""Our functions and transforms beside torchvision's, on everything that those take."""

import functools
import gc
import inspect
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from support import DATA
from support.graphs import needs_torchscript
from support.kernels import probe
from support.tensors import interleave, noise
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils._pytree import tree_flatten
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr

CANVAS = (37, 53)
BICUBIC = InterpolationMode.BICUBIC


class Photo(tv_tensors.Image):
    """Inherits its kernels."""


class Depth(tv_tensors.Image):
    """Has a kernel of its own for `resize` only."""


class Ruler(tv_tensors.TVTensor):
    """Has kernels of its own for both functions."""


class Label(tv_tensors.TVTensor):
    """Has no kernels."""


@F.register_kernel(F.resize, Depth)
@F.register_kernel(F.resize, Ruler)
def resize_custom(inpt, size, **_):
    return tv_tensors.wrap(inpt + 1, like=inpt)


@F.register_kernel(F.resized_crop, Ruler)
def crop_custom(inpt, *, top, width, **_):
    return tv_tensors.wrap(inpt * width - top, like=inpt)


def pixels(*leading):
    """In float64, where torchvision's filters are exact."""
    return noise((*leading, *CANVAS), torch.float64)


def pil_image():
    return F.to_pil_image(noise((3, *CANVAS), torch.uint8))


def boxes(values, format):
    return tv_tensors.BoundingBoxes([values], format=format, canvas_size=CANVAS)


RASTERS = {
    "tensor": lambda: pixels(3),
    "parameter": lambda: torch.nn.Parameter(pixels(2, 3)),
    "image": lambda: tv_tensors.Image(pixels(3)),
    "image subclass": lambda: Photo(pixels(3)),
    "video": lambda: tv_tensors.Video(pixels(2, 4, 3)),
    "mask": lambda: tv_tensors.Mask(noise((2, *CANVAS), torch.bool)),
    "2-D mask": lambda: tv_tensors.Mask(noise(CANVAS, torch.uint8).long()),
    "no masks": lambda: tv_tensors.Mask(torch.zeros(0, *CANVAS, dtype=torch.uint8)),
    "PIL": pil_image,
}
INPUTS = {
    **RASTERS,
    "boxes": lambda: boxes([3, 4, 30, 20], "XYXY"),
    "rotated boxes": lambda: boxes([20.0, 15.0, 12.0, 6.0, 30.0], "CXCYWHR"),
    "keypoints": lambda: tv_tensors.KeyPoints([[3.0, 4.0], [40.0, 30.0]], canvas_size=CANVAS),
    "registered": lambda: torch.arange(4.0).as_subclass(Ruler),
    "registered image": lambda: Depth(pixels(1)),
}


def nested_sample():
    return {
        "inputs": [make() for make in INPUTS.values()],
        "rest": ("name", 3, None, {"label": torch.tensor(5).as_subclass(Label)}),
    }


def assert_same(ours, theirs):
    (ours, our_tree), (theirs, their_tree) = tree_flatten(ours), tree_flatten(theirs)
    assert our_tree == their_tree
    for a, b in zip(ours, theirs, strict=True):
        assert type(a) is type(b)
        if isinstance(a, torch.Tensor):
            torch.testing.assert_close(a, b, rtol=0, atol=1e-12)
            assert vars(a) == vars(b)
        else:
            assert a == b


def seeded(transform, *sample, seed=0):
    """The result, and the state that the random generator is left in."""
    torch.manual_seed(seed)
    return transform(*sample), torch.get_rng_state()


@pytest.mark.parametrize("name", ["resize", "resized_crop", "Resize", "RandomResizedCrop"])
def test_signatures(name):
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    assert positional(getattr(tvr, name)) == positional(getattr(v2 if name[0] == "R" else F, name))


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize(
    "arguments",
    [
        {"size": 20},
        {"size": [20], "max_size": 25, "interpolation": BICUBIC},
        {"size": None, "max_size": 70, "interpolation": Image.BICUBIC, "antialias": None},
        {"size": (16, 64), "interpolation": InterpolationMode.NEAREST},
        {"size": (16, 64), "interpolation": InterpolationMode.NEAREST_EXACT},
    ],
)
def test_resize(kind, arguments):
    inpt = INPUTS[kind]()
    assert_same(tvr.resize(inpt, **arguments), F.resize(inpt, **arguments))
    assert_same(tvr.Resize(**arguments)(inpt), v2.Resize(**arguments)(inpt))


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize(
    "crop", [(3, 5, 21, 31), (-4, -2, 21, 31), (30, 40, 21, 31), (50, 0, 9, 9)]
)
@pytest.mark.parametrize("interpolation", [BICUBIC, InterpolationMode.NEAREST_EXACT])
@pytest.mark.parametrize("size", [(16, 64), [21]])
def test_resized_crop(kind, crop, interpolation, size):
    arguments = (INPUTS[kind](), *crop, size, interpolation)
    assert_same(tvr.resized_crop(*arguments), F.resized_crop(*arguments))


@pytest.mark.parametrize("kind", RASTERS)
def test_pixels_never_go_to_torchvision(monkeypatch, kind):
    monkeypatch.delattr(F._geometry, "_compute_resized_output_size")
    inpt = RASTERS[kind]()
    for transform in [tvr.Resize((9, 9)), tvr.RandomResizedCrop(9)]:
        assert F.get_size(transform({"sample": inpt})["sample"]) == [9, 9]
    with pytest.raises(NameError):
        F.resize(inpt, [9, 9])


@pytest.mark.parametrize("kind", RASTERS)
def test_same_size_returns_the_input(kind):
    inpt = RASTERS[kind]()
    assert tvr.resize(inpt, CANVAS) is inpt
    assert tvr.Resize(CANVAS[0])(inpt) is inpt


def test_a_crop_is_a_view(device):
    image = interleave(noise((3, *CANVAS), torch.uint8, device))
    assert tvr.resized_crop(image, 3, 5, 9, 9, 9).data_ptr() == image[:, 3:, 5:].data_ptr()
    result = tvr.resized_crop(image, 3, 5, 20, 30, (8, 9))
    assert torch.equal(result, tvr.resize(image[:, 3:23, 5:35], (8, 9)))
    assert result.stride(0) == 1


@pytest.mark.parametrize("kind", ["image", "video", "2-D mask"])
def test_tv_tensors_take_out(device, kind):
    inpt = RASTERS[kind]().to(device)
    expected = tvr.resize(inpt, 20)
    assert (type(expected), expected.device) == (type(inpt), inpt.device)
    for out in [torch.zeros_like(expected), tv_tensors.wrap(expected * 0, like=inpt)]:
        assert tvr.resize(inpt, 20, out=out) is out
        assert torch.equal(out, expected)


@pytest.mark.parametrize(
    ("kind", "extra"),
    [
        ("image", {"layout": "HWC"}),
        ("PIL", {"layout": "HWC"}),
        ("PIL", {"out": torch.empty(3, 9, 9)}),
        ("boxes", {"stream": 0}),
    ],
)
def test_extras_are_refused_where_they_mean_nothing(kind, extra):
    with pytest.raises(ValueError, match=next(iter(extra))):
        tvr.resize(INPUTS[kind](), (9, 9), **extra)


@pytest.mark.parametrize("name", ["Resize", "RandomResizedCrop"])
@pytest.mark.parametrize("return_type", ["Tensor", "TVTensor"])
@pytest.mark.parametrize("seed", range(5))
def test_nested_samples_with_the_same_seed(name, return_type, seed):
    def run(library):
        steps = [v2.RandomHorizontalFlip(), getattr(library, name)((16, 64))]
        sample = nested_sample()
        with tv_tensors.set_return_type(return_type):
            return seeded(v2.Compose(steps), sample, seed=seed)

    assert_same(run(tvr), run(v2))


@pytest.mark.parametrize("name", ["Resize", "RandomResizedCrop"])
def test_only_the_first_plain_tensor_is_an_image(name):
    sample = (pixels(3), torch.arange(5))
    assert_same(seeded(getattr(tvr, name)(16), *sample), seeded(getattr(v2, name)(16), *sample))


def test_what_is_not_an_image_passes_through():
    for inpt in [7, "name", torch.tensor(5).as_subclass(Label)]:
        assert tvr.Resize(4)(inpt) is inpt


def test_subclasses_keep_torchvisions_hooks():
    class Jitter(tvr.Resize):
        def make_params(self, flat_inputs):
            return {"offset": len(flat_inputs)}

        def transform(self, inpt, params):
            return super().transform(inpt, params) + params["offset"]

    assert_same(Jitter(9)(pixels(3)), F.resize(pixels(3), [9]) + 1)


@pytest.mark.parametrize("name", ["Resize", "RandomResizedCrop"])
def test_v1_compose(name):
    def run(library):
        return seeded(v1.Compose([getattr(library, name)(20), v1.ToTensor()]), pil_image())

    assert_same(run(tvr), run(v2))
    assert repr(getattr(tvr, name)(20)) == f"tvresize_torch.{getattr(v2, name)(20)!r}"


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@needs_torchscript
def test_torchscript_gets_torchvisions_code():
    assert_same(torch.jit.script(tvr.Resize(20))(pixels(3)), F.resize(pixels(3), [20]))


def test_torchvision_is_left_as_it_was():
    with probe() as ran:
        v2.Resize(20)([pixels(3), pil_image()])
    assert not ran


MISTAKES = [
    lambda lib, fn, x: fn.resize(x, None),
    lambda lib, fn, x: fn.resize(x, [20], max_size=20),
    lambda lib, fn, x: fn.resize(x, [20, 20], max_size=30),
    lambda lib, fn, x: fn.resize(x, 20.0),
    lambda lib, fn, x: fn.resize(x, [20.0, 20.0]),
    lambda lib, fn, x: fn.resize(x, [20], "cubic"),
    lambda lib, fn, x: fn.resize(x, [20], None),
    lambda lib, fn, x: fn.resize(x, [20], 9),
    lambda lib, fn, x: fn.resize(pixels(), [20]),
    lambda lib, fn, x: fn.resize(torch.ones(3).as_subclass(Label), [20]),
    lambda lib, fn, x: fn.resized_crop(np.asarray(x), 0, 0, 5, 5, [20]),
    lambda lib, fn, x: fn.resized_crop(x, 0, 0, 5, 5, None),
    lambda lib, fn, x: fn.resized_crop(x, 0, 0, None, 5, [20]),
    lambda lib, fn, x: fn.resized_crop(pixels(3), 0.5, 0, 5, 5, [20]),
    lambda lib, fn, x: lib.Resize((1, 2, 3)),
    lambda lib, fn, x: lib.Resize(None),
    lambda lib, fn, x: lib.Resize(20, max_size=10)(x),
    lambda lib, fn, x: lib.RandomResizedCrop((1, 2, 3)),
    lambda lib, fn, x: lib.RandomResizedCrop(20, scale=0.5),
    lambda lib, fn, x: lib.RandomResizedCrop(20)("name"),
    lambda lib, fn, x: lib.RandomResizedCrop(20)(x, tv_tensors.Mask(torch.ones(5, 5))),
]


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda f: f"line {f.__code__.co_firstlineno}")
@pytest.mark.parametrize("kind", ["tensor", "image", "PIL"])
def test_exception_types(mistake, kind):
    with pytest.raises((ValueError, TypeError, KeyError, NotImplementedError)) as theirs:
        mistake(v2, F, INPUTS[kind]())
    with pytest.raises(theirs.type):
        mistake(tvr, tvr, INPUTS[kind]())


@pytest.mark.parametrize("kind", ["tensor", "2-D mask", "PIL"])
@pytest.mark.parametrize("extent", [(0, 5), (5, -1)])
def test_an_empty_crop_is_refused(kind, extent):
    with pytest.raises(ValueError, match="crop's height and width must be positive"):
        tvr.resized_crop(INPUTS[kind](), 0, 0, *extent, (9, 9))


def picklable(library, functions):
    """What tests/data/transforms.pickle holds. Every later release must open that file."""
    return [
        library.Resize(20, BICUBIC, max_size=25, antialias=None),
        library.RandomResizedCrop((16, 24), (0.3, 0.9), (0.5, 2.0), BICUBIC),
        functools.partial(functions.resize, size=[11]),
        functools.partial(functions.resized_crop, top=1, left=2, height=9, width=8, size=[5]),
    ]


@pytest.mark.parametrize("stored", [False, True])
def test_pickles(stored):
    fresh = picklable(tvr, tvr)
    path = DATA / "transforms.pickle"
    data = path.read_bytes() if stored else pickle.dumps(fresh)
    assert b"tvresize_torch." not in data
    for loaded, ours, theirs in zip(pickle.loads(data), fresh, picklable(v2, F), strict=True):
        assert type(loaded) is type(ours)
        assert_same(seeded(loaded, pixels(3)), seeded(theirs, pixels(3)))


def matched():
    """What tests/data/transforms_with_match.pickle holds."""
    return [tvr.Resize(20, match="pillow"), tvr.RandomResizedCrop(16, match="pillow-11.3")]


@pytest.mark.parametrize("stored", [False, True])
def test_pickles_keep_their_match(stored):
    path = DATA / "transforms_with_match.pickle"
    data = path.read_bytes() if stored else pickle.dumps(matched())
    assert b"tvresize_torch." not in data
    for loaded, fresh in zip(pickle.loads(data), matched(), strict=True):
        assert loaded.match == fresh.match
        image = noise((3, *CANVAS), torch.uint8)
        assert_same(seeded(loaded, image), seeded(fresh, image))


class Samples(Dataset):
    def __init__(self, *transforms):
        self.transform = v2.Compose([*transforms, v2.PILToTensor(), v2.ToPureTensor()])

    def __len__(self):
        return 6

    def __getitem__(self, index):
        kinds = ["PIL", "image", "2-D mask", "boxes"]
        return self.transform({kind: INPUTS[kind]() for kind in kinds})


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_dataloader_workers(start_method):
    def epoch(library, context):
        samples = Samples(library.RandomResizedCrop((64, 128)), library.Resize(32))
        generator = torch.Generator().manual_seed(0)
        options = {"multiprocessing_context": context, "generator": generator, "timeout": 120}
        return list(DataLoader(samples, batch_size=2, num_workers=2, **options))

    tvr.resize(noise((8, 3, 256, 256)), 100)  # so that the parent's threads exist at the fork
    gc.collect()  # a forked worker must not be the one to free another test's CUDA tensors
    assert_same(epoch(tvr, start_method), epoch(v2, "fork"))


def calls(library, functions):
    return {
        "resize": lambda x: functions.resize(x, (8, 10), BICUBIC),
        "resized_crop": lambda x: functions.resized_crop(x, 1, 2, 6, 7, (8, 10)),
        "padded crop": lambda x: functions.resized_crop(x, -1, -2, 6, 7, (8, 10)),
        "Resize": library.Resize((8, 10)),
        "Compose": v2.Compose([library.Resize((12, 12)), library.Resize(6)]),
    }


@pytest.mark.parametrize("name", calls(tvr, tvr))
def test_gradients_are_torchvisions(name):
    def gradient(call):
        image = pixels(2, 3).requires_grad_()
        return torch.autograd.grad(call(image).square().sum(), image)

    assert_same(gradient(calls(tvr, tvr)[name]), gradient(calls(v2, F)[name]))


@pytest.mark.parametrize("name", calls(tvr, tvr))
@pytest.mark.slow
def test_one_graph_serves_landscape_and_portrait(name):
    torch.compiler.reset()
    call, counter = calls(tvr, tvr)[name], CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(call, backend=counter, fullgraph=True, dynamic=True)
    for sides in [(21, 34), (45, 19), (30, 30), (8, 10)]:
        image = noise((2, 3, *sides)).requires_grad_()
        results = [compiled(image), call(image)]
        assert torch.equal(*results)
        assert torch.equal(*(torch.autograd.grad(r.square().sum(), image)[0] for r in results))
    assert counter.frame_count == 1


@pytest.mark.slow
def test_a_short_side_compiles():
    torch.compiler.reset()
    resize = tvr.Resize(10, max_size=18)
    compiled = torch.compile(resize, backend="aot_eager", fullgraph=True, dynamic=True)
    for sides in [(21, 34), (45, 19)]:
        assert torch.equal(compiled(noise((3, *sides))), resize(noise((3, *sides))))


def test_a_subclass_prints_its_own_name():
    assert repr(type("Thumbnail", (tvr.Resize,), {})(20)).startswith("Thumbnail(size=[20]")


@pytest.mark.parametrize(
    "corner", [(0, -10), (-10, 0), (-6, -6), (-5, 3), (20, 0), (3, 25), (-2, 18)]
)
@pytest.mark.parametrize("wrap", [torch.clone, tv_tensors.Image, tv_tensors.Mask])
def test_outside_the_image_a_crop_is_zeros_as_in_pillow(device, corner, wrap):
    image, (top, left) = noise((1, 20, 20), torch.uint8), corner
    expected = F.pil_to_tensor(F.to_pil_image(image).crop((left, top, left + 5, top + 5)))
    assert torch.equal(
        tvr.resized_crop(wrap(image.to(device)), *corner, 5, 5, [5, 5]).cpu(), expected
    )


def test_our_functions_may_take_the_place_of_torchvisions(monkeypatch):
    class Photo(tv_tensors.Image):
        pass

    def run(library):
        sample = [INPUTS["boxes"](), Photo(INPUTS["image"]()), torch.ones(3).as_subclass(Label)]
        nearest = InterpolationMode.NEAREST
        return [
            F.resize(sample[0], [20]),
            F.resized_crop(sample[0], 1, 2, 9, 8, [5, 5]),
            library.Resize(20, nearest)(sample),
            seeded(library.RandomResizedCrop(20, interpolation=nearest), sample),
        ]

    expected = run(v2)
    monkeypatch.setattr(F, "resize", tvr.resize)
    monkeypatch.setattr(F, "resized_crop", tvr.resized_crop)
    torch.testing.assert_close(run(tvr), expected, rtol=0, atol=0)
