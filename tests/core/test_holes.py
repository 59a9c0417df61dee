"""A NaN or an infinity reaches the outputs that give it a weight, and no others."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from routes import ROUTES, Route, each
from support import reference
from support.reference import bits
from support.tensors import FILTERS, FLOATING, interleave, noise

import tvresize_torch as tvr

# (interpolation, antialias, align_corners)
FORWARD = [
    *[(*kind, False) for kind in [*FILTERS, ("box", True), ("hamming", True), ("area", False)]],
    *[("bilinear", False, False), ("bilinear", False, True), ("bicubic", False, True)],
]
GRADIENTS = [(*kind, True) for kind in [*FORWARD, ("nearest", False, False)]]
KINDS = [(*kind, False) for kind in FORWARD] * 2 + GRADIENTS


def with_holes(clean, outputs):
    """Each plane gets holes of one kind, or of all three, which reach some of its `outputs`."""
    planes = clean.flatten(0, 1).flatten(1).clone()
    generator = torch.Generator().manual_seed(planes.numel())
    kinds = torch.tensor([torch.nan, torch.inf, -torch.inf], dtype=clean.dtype)
    for turn, plane in enumerate(planes, planes.numel()):
        count = 1 + min(outputs, len(plane)) // (4, 15, 60)[turn % 3]
        places = torch.randint(len(plane), [count], generator=generator)
        plane[places] = kinds[places % 3 if turn % 4 == 3 else turn % 4]
    return planes.view(clean.shape)


def assert_reach(result, expected, without_holes):
    """`expected` is from reference.non_finite. All else has the bits that it has without holes."""
    result, spared = result.cpu(), expected == 0
    got = torch.where(result.isfinite(), 0, result.float())
    torch.testing.assert_close(got, expected, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(bits(result)[spared], bits(without_holes)[spared])


def check_route(route, kinds):
    def check_case(case):
        clean = noise(case.shape, case.dtype)
        without_holes, ran = route.run(case, clean)
        if ran:
            values = with_holes(clean, without_holes[0, 0].numel())
            expected = reference.non_finite(values, case.size, *case.sampling)
            assert_reach(route.run(case, values)[0], expected, without_holes)
        return ran

    route.check(kinds, check_case)


@each(ROUTES)
def test_on_every_route(route):
    check_route(route, KINDS)


@each([Route("filter_sparse", isa, (2,)) for isa in ("portable", "avx2", "avx512_vnni")])
def test_gradients_that_are_mostly_zeros(route):
    check_route(route, GRADIENTS)


@pytest.mark.every_plan
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_a_weight_that_is_zero_but_for_rounding(device, mode):
    """Each of these has an output on a pixel's centre, which float64 puts just beside it."""
    for source, size in [(3, 47), (13, 45), (27, 23), (36, 28), (56, 24), (58, 14)]:
        centres = [(x + 0.5) * (source / size) % 1 for x in range(size)]
        assert any(0 < abs(centre - 0.5) < 1e-12 for centre in centres)
        for dtype, antialias in itertools.product([torch.float32, torch.float64], [False, True]):
            rows = torch.zeros(source, source, dtype=dtype).fill_diagonal_(torch.nan)[None]
            result = tvr.resize(rows.to(device), (source, size), mode, antialias=antialias)
            weights = reference.matrix(source, size, mode, antialias)
            assert torch.equal(result[0].isnan().cpu(), torch.from_numpy(weights.T != 0))


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@pytest.mark.parametrize(("mode", "antialias"), FILTERS[:3])
def test_batches_crops_and_conversions(device, dtype, mode, antialias):
    """The zeros that a centre crop adds stay zeros."""
    size, sampling = (21, 33), {"interpolation": mode, "antialias": antialias}
    sides = [(9, 14), (21, 33), (30, 61), (63, 33), (90, 170)]
    clean = [noise((3, *each), dtype) for each in sides]
    images = [with_holes(image[None], 21 * 33)[0] for image in clean]
    expected = torch.stack([reference.non_finite(x, size, mode, antialias) for x in images])

    def batch(images):
        return torch.stack(tvr.resize_batch([x.to(device) for x in images], size, **sampling))

    def preprocess(images):
        images = [interleave(image).to(device) for image in images]
        steps = {"center_crop": (25, 29), "flip": [True] * 5, "mean": 0.5, "std": 0.25}
        return tvr.preprocess(images, size, **steps, **sampling)

    assert_reach(batch(images), expected, batch(clean))
    assert_reach(preprocess(images), F.pad(expected, [-2, -2, 2, 2]).flip(-1), preprocess(clean))


@pytest.mark.every_plan
def test_a_hole_in_a_line_does_not_grow(device):
    line = torch.tensor([1, 1, torch.nan, 1, 1], device=device)
    expected = torch.tensor([1, torch.nan, 1], device=device)
    for shape, size in [((5,), (3,)), ((1, 5), (1, 3)), ((5, 1), (3, 1)), ((5, 1, 1), (3, 1, 1))]:
        result = tvr.interpolate(line.view(1, 1, *shape), size, mode="area")
        torch.testing.assert_close(result.flatten(), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.every_plan
@pytest.mark.parametrize(("mode", "antialias"), [("area", False), ("bilinear", True)])
def test_an_attention_mask_gets_no_nan(device, mode, antialias):
    mask = torch.zeros(1, 1, 100, 100)
    mask[..., 50:] = -torch.inf
    for values in (mask, mask.mT):
        result = tvr.interpolate(values.to(device), (37, 37), mode=mode, antialias=antialias)
        expected = F.interpolate(values.contiguous(), (37, 37), mode=mode, antialias=antialias)
        assert torch.equal(result.cpu(), expected)
