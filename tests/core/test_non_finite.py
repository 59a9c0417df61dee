"""NaN and infinity never reach another image or channel."""

import pytest
import torch
from support.reference import bits
from support.tensors import FILTERS, FLOATING, MODES, interleave, noise

import tvresize_torch as tvr

pytestmark = pytest.mark.every_plan

# From a slight change of size to windows of hundreds of pixels, each way.
SIDES = [
    ((17, 29), (30, 50)),
    ((40, 96), (20, 48)),
    ((45, 130), (31, 130)),
    ((70, 203), (13, 37)),
    ((150, 330), (3, 5)),
    ((3, 4), (40, 61)),
    ((5, 2), (1, 1)),
]
arrangements = pytest.mark.parametrize("arrange", [torch.clone, interleave])


def poison(like):
    """NaN and both infinities, at random."""
    values = torch.tensor([torch.nan, torch.inf, -torch.inf], dtype=like.dtype, device=like.device)
    return values[noise(like.shape, torch.uint8, like.device).long() % 3]


def assert_planes_are_apart(function, shape, dtype, device, arrange):
    """Each plane of [N, C, H, W] keeps its bits while its neighbours in N and C are poisoned."""
    clean = noise(shape, dtype, device)
    expected, bad = function(arrange(clean)), poison(clean)
    assert expected.isfinite().all()
    board = (torch.arange(shape[0])[:, None] + torch.arange(shape[1])) % 2 == 0
    for kept in (board, ~board):
        result = function(arrange(torch.where(kept.to(device)[..., None, None], clean, bad)))
        assert torch.equal(bits(result)[kept], bits(expected)[kept])
        assert not result.isfinite().flatten(2).all(2).cpu()[~kept].any()


@arrangements
@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 16, 21, 72])
def test_resize(device, arrange, mode, antialias, channels):
    for turn, (source, size) in enumerate(SIDES[: 4 if channels > 16 else None]):
        for dtype in (torch.float32, (torch.float16, torch.bfloat16, torch.float64)[turn % 3]):

            def resize(image, size=size):
                return tvr.resize(image, size, mode, antialias=antialias)

            assert_planes_are_apart(resize, (3, channels, *source), dtype, device, arrange)


@arrangements
@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("channels", [1, 3, 16])
def test_gradients(device, arrange, mode, antialias, channels):
    for source, size in SIDES:
        image = arrange(noise((3, channels, *source), device=device)).requires_grad_()
        result = tvr.resize(image, size, mode, antialias=antialias)

        def gradient(upstream, image=image, result=result):
            return torch.autograd.grad(result, image, upstream, retain_graph=True)[0]

        assert_planes_are_apart(gradient, result.shape, torch.float32, device, arrange)


@arrangements
@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
def test_images_of_different_sizes(device, arrange, mode, antialias, dtype):
    sampling = {"interpolation": mode, "antialias": antialias}

    def pieces(images):
        return [images[0], images[1, :, :9, :14], images[2, :, 30:], images[3, :, :, 61:]]

    def batch(images):
        return torch.stack(tvr.resize_batch(pieces(images), (21, 33), **sampling))

    def preprocess(images):
        steps = {"center_crop": (25, 30), "flip": [0, 1, 1, 0], "mean": 0.5, "std": 0.25}
        return tvr.preprocess(pieces(images), (21, 33), **steps, **sampling)

    for function in (batch, preprocess):
        assert_planes_are_apart(function, (4, 3, 60, 170), dtype, device, arrange)


@arrangements
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@pytest.mark.parametrize("margins", [(1, 1), (8, 8), (0, 3)], ids=str)
def test_what_lies_around_a_view_has_no_effect(device, arrange, mode, antialias, dtype, margins):
    for (height, width), size in SIDES:
        clean = arrange(noise((2, 4, height + 2, width + sum(margins)), dtype, device))
        window = (slice(None), slice(3), slice(1, -1), slice(margins[0], -margins[1]))
        for planes in (window, (window[0], slice(None), *window[2:])):
            spoiled = arrange(poison(clean))
            spoiled[planes] = clean[planes]
            results = [tvr.resize(x[planes], size, mode, None, antialias) for x in (clean, spoiled)]
            assert torch.equal(*map(bits, results))


@arrangements
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize("size", [(30, 30), (20, 33), (13, 15), (3, 40), (4, 3)])
def test_what_lies_around_a_box_has_no_effect(device, arrange, mode, antialias, size):
    boxes = [(10, 10, 20, 20), (-5, 41, 22, 19), (20, 20, 5, 2), (5, 70, 20, 20), (-30, 5, 20, 20)]
    clean = noise((len(boxes), 3, 50, 50), device=device)
    spoiled = poison(clean)
    for i, (top, left, height, width) in enumerate(boxes):
        box = (i, slice(None), slice(max(top, 0), max(top + height, 0)), slice(left, left + width))
        spoiled[box] = clean[box]
    steps = {"boxes": boxes, "interpolation": mode, "antialias": antialias}
    results = [tvr.preprocess(arrange(x), size, **steps) for x in (clean, spoiled)]
    assert torch.equal(*results)


def test_normalising_overflows_to_infinity(device):
    black = torch.zeros(2, 3, 9, 9, dtype=torch.uint8, device=device)
    assert (tvr.preprocess(black, (5, 5), mean=10.0, std=2e-38) == -torch.inf).all()


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int64], ids=str)
def test_converting_them_to_integers_is_harmless(device, dtype):
    clean = noise((2, 3, 20, 30), device=device).sigmoid()
    spoiled = torch.stack([clean[0], poison(clean[1])])
    first, second = (tvr.preprocess(x, (9, 11), dtype=dtype)[0] for x in (clean, spoiled))
    assert torch.equal(first, second)
