"""Steep reductions: windows that are summed in stretches, and gradients that are mostly zeros."""

import pytest
import torch
from support import reference
from support.kernels import CPU_SETS, probe
from support.reference import bits
from support.tensors import FLOATING, TUNED, fenced, interleave, noise

import tvresize_torch as tvr

pytestmark = pytest.mark.parametrize("isa", CPU_SETS)


@pytest.fixture(params=[1, 3], ids="{} threads".format)
def threads(request, restore_thread_count):
    torch.set_num_threads(request.param)


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@pytest.mark.parametrize(
    ("sides", "size"), [((5000, 70), (13, 50)), ((17, 5000), (15, 7)), ((1500, 1400), (3, 2))]
)
def test_wide_windows_keep_the_promise_in_float32(isa, dtype, sides, size):
    image = fenced(noise((1, 2, *sides), dtype), at_end=True)
    with probe(isa) as ran:
        planar, interleaved = (tvr.resize(x, size, "bicubic") for x in (image, interleave(image)))
    assert "filter_stretches" in ran
    assert not any("float64" in name for name in ran)
    reference.assert_resized(planar, image, "bicubic", True)
    assert torch.equal(bits(planar), bits(interleaved))


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize("length", [1281, 9_999, 32_000])
def test_rounding_errors_do_not_pile_up(isa, turn, length):
    """Equal terms round the same way, again and again."""
    image = torch.linspace(0.5, 1, 64).view(64, 1, 1, 1).expand(64, 1, 2, length)
    image = (image.mT if turn else image).contiguous()
    with probe(isa) as ran:
        result = tvr.resize(image, (1, 1), "box")
    assert "filter_stretches" in ran
    reference.assert_resized(result, image, "box", True)


@pytest.mark.parametrize("height", [900, 15_000])
def test_tall_windows_have_the_same_bits_in_any_band_or_box(isa, height):
    image, size = noise((1, 2, height + 17, 40)), (37, 33)
    options = {"interpolation": "bicubic"}
    with probe(isa):
        whole = tvr.resize(image[..., 17:, :].contiguous(), size, **options)
        options |= {"boxes": [(17, 0, height, 40)]}
        for rows in (37, 31, 1):
            result = tvr.preprocess(image, size, center_crop=(rows, 33), **options)
            assert torch.equal(bits(result), bits(whole.narrow(2, (37 - rows) // 2, rows)))


def test_an_infinity_in_a_tall_window_stays_one(isa):
    image = torch.ones(1, 1, 9000, 20)
    image[..., 2999, :] = torch.inf
    with probe(isa):
        result = tvr.resize(image, (3, 20), "box")
    assert result[0, 0, 0].isposinf().all()
    torch.testing.assert_close(result[0, 0, 1:], torch.ones(2, 20))


def gradient_of(upstream, sides, mode):
    """Into memory that is likely to have been used, so that a row left unwritten shows."""
    upstream.new_full((*upstream.shape[:2], *sides), torch.nan)
    return torch.ops.tvresize.resample(upstream, sides, mode, False, "default", "floor", [], True)


def assert_gradient(result, upstream, mode):
    sides = result.shape[2:]
    exact = reference.resize_axes(upstream, sides, mode, False, transpose=True)
    reference.assert_within_promise(result, exact, exact.abs().max().item())
    terms = reference.resize_axes(upstream, sides, mode, False, transpose=True, absolute=True)
    assert not result[terms == 0].any()


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize(
    ("shape", "sides"),
    [((2, 4, 21, 9), (203, 77)), ((1, 19, 37, 70), (450, 150)), ((3, 1, 1, 9), (90, 77))],
)
def test_empty_rows_of_a_gradient_are_only_cleared(isa, dtype, mode, shape, sides):
    upstream = noise(shape, dtype)
    with probe(isa) as ran:
        planar, interleaved = (
            gradient_of(x, sides, mode) for x in (upstream, interleave(upstream))
        )
    assert "filter_sparse" in ran
    assert_gradient(planar, upstream, mode)
    assert torch.equal(bits(planar), bits(interleaved))


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("mode", ["nearest-exact", "bilinear"])
@pytest.mark.parametrize("sides", [(700, 500), (31, 150_001)])
def test_large_sparse_gradients_join_up(isa, arrange, mode, sides):
    upstream = arrange(noise((1, 2, 7, sides[1] // 5)))
    with probe(isa):
        assert_gradient(gradient_of(upstream, sides, mode), upstream, mode)
