"""`resize_nearest`: five coordinate rules times five roundings."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference
from support.tensors import DTYPES, noise

import tvresize_torch as tvr

COORDINATES = [
    "asymmetric",
    "half_pixel",
    "pytorch_half_pixel",
    "align_corners",
    "tf_half_pixel_for_nn",
]
ROUNDINGS = ["floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil"]
RULES = list(itertools.product(COORDINATES, ROUNDINGS))

# (source, output): whole factors, among them those with float32 ties; fractions; shrinking; 1.
WHOLE = [(7, 14), (5, 20), (9, 27), (14, 70), (11, 66), (13, 91), (6, 246)]
EXTENTS = [*WHOLE, (2, 55), (10, 15), (37, 53), (64, 16), (53, 20), (90, 7), (9, 1), (1, 6), (8, 8)]


def picks(source, output, coordinates, rounding):
    ramp = torch.arange(source).view(1, 1, source)
    result = tvr.resize_nearest(ramp, (1, output), coordinates=coordinates, rounding=rounding)
    return result.flatten().numpy()


@pytest.mark.parametrize(("coordinates", "rounding"), RULES)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "NCHW8c"])
def test_every_rule_in_every_layout(device, coordinates, rounding, layout):
    for (height, new_height), (width, new_width) in zip(EXTENTS, EXTENTS[::-1], strict=True):
        shape = {
            "NCHW": (2, 3, height, width),
            "NHWC": (2, height, width, 3),
            "NCHW8c": (2, 2, height, width, 8),
        }[layout]
        image = noise(shape, device=device)
        result = tvr.resize_nearest(
            image,
            (new_height, new_width),
            coordinates=coordinates,
            rounding=rounding,
            layout=layout,
        )
        assert result.is_contiguous()
        if layout != "NCHW":
            image, result = image.movedim(-1, -3), result.movedim(-1, -3)
        rows = reference.nearest_indices(height, new_height, coordinates, rounding)
        columns = reference.nearest_indices(width, new_width, coordinates, rounding)
        reference.assert_picked(result, image, rows, columns)


@pytest.mark.parametrize(
    "dtype", [*DTYPES[:-1], torch.uint32, torch.float8_e5m2, torch.complex64], ids=str
)
@settings(max_examples=30)
@given(
    rule=st.sampled_from(RULES),
    block=st.sampled_from([1, 2, 3, 4, 8, 16, 32]),
    sides=st.tuples(*[st.integers(1, 70)] * 4),
)
def test_bits_survive_in_blocks_of_any_width(device, dtype, rule, block, sides):
    raw = noise((2, 2, *sides[:2], block * dtype.itemsize), torch.uint8, device)
    image = raw.view(dtype)
    result = tvr.resize_nearest(
        image, sides[2:], coordinates=rule[0], rounding=rule[1], layout=f"NCHW{block}c"
    )
    indices = (reference.nearest_indices(sides[i], sides[i + 2], *rule) for i in range(2))
    reference.assert_picked(result.movedim(-1, -3), image.movedim(-1, -3), *indices)


@pytest.mark.parametrize(("coordinates", "rounding"), RULES)
def test_indices_beyond_float32s_integers(device, coordinates, rounding):
    source, output = 2**24 + 77, 5003
    ramp = torch.arange(source, dtype=torch.int32, device=device).view(1, 1, source)
    result = tvr.resize_nearest(ramp, (1, output), coordinates=coordinates, rounding=rounding)
    expected = reference.nearest_indices(source, output, coordinates, rounding)
    assert np.array_equal(result.flatten().cpu(), expected)


def test_the_five_roundings_differ():
    # The positions are 0, 0.25, 0.5, ... 2.75.
    assert {r: "".join(map(str, picks(3, 12, "asymmetric", r))) for r in ROUNDINGS} == {
        "floor": "000011112222",
        "ceil": "011112222222",
        "round": "000111222222",
        "round_prefer_floor": "000111122222",
        "round_prefer_ceil": "001111222222",
    }


def test_whole_factors_follow_float32_and_not_integer_division():
    assert picks(6, 246, "asymmetric", "floor")[41] == 0  # 41 * float32(1 / 41) is just under 1


@pytest.mark.parametrize(("coordinates", "rounding"), RULES)
def test_the_gradient_sums_each_pixels_copies(device, coordinates, rounding):
    image = noise((2, 2, 5, 23, 4), torch.float32, device).requires_grad_()
    rule = {"coordinates": coordinates, "rounding": rounding}
    result = tvr.resize_nearest(image, (35, 9), layout="NCHW4c", **rule)
    upstream = noise(result.shape, torch.int8, device).float()  # whole numbers add exactly
    rows, columns = (reference.nearest_indices(*pair, **rule) for pair in [(5, 35), (23, 9)])
    expected = torch.autograd.grad(image[:, :, rows][:, :, :, columns], image, upstream)
    assert torch.equal(torch.autograd.grad(result, image, upstream)[0], expected[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"coordinates": "centre"}, "coordinates must be one of"),
        ({"rounding": "nearest"}, "rounding must be one of"),
        ({"layout": "NCHW16c"}, r"needs shape \[N, C/16, H, W, 16\]"),
        ({"layout": "NCHWc"}, "layout must be"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        tvr.resize_nearest(torch.zeros(1, 2, 4, 4, 8), (8, 8), **arguments)


def onnx_runtime_picker(coordinates, rounding):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 11]>
        resize (float[1, 1, 1, w] x, int64[4] sizes) => (float[1, 1, 1, v] y)
            <float[0] nothing = {{}}> {{
            y = Resize<mode = "nearest", nearest_mode = "{rounding}",
                       coordinate_transformation_mode = "{coordinates}">(x, nothing, nothing, sizes)
        }}"""
    )
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def pick(source, output):
        ramp = np.arange(source, dtype=np.float32).reshape(1, 1, 1, source)
        return session.run(None, {"x": ramp, "sizes": np.array([1, 1, 1, output])})[0].ravel()

    return pick


@pytest.mark.parametrize(("coordinates", "rounding"), [r for r in RULES if r[1] != "round"])
def test_onnx_runtime_differs_only_on_boundaries(coordinates, rounding):
    """It divides by D/S where we multiply by S/D, so the last bit of a position can differ."""
    pick = onnx_runtime_picker(coordinates, rounding)
    for source, output in itertools.product(range(1, 33), range(1, 65)):
        ours, theirs = picks(source, output, coordinates, rounding), pick(source, output)
        differing = np.flatnonzero(ours != theirs)
        assert np.abs(ours - theirs).max() <= 1
        # Twice the exact position, as a fraction: a boundary is a whole or a half pixel.
        twice, over = {
            "asymmetric": (2 * differing * source, output),
            "align_corners": (2 * differing * (source - 1), max(output - 1, 1)),
            "tf_half_pixel_for_nn": ((2 * differing + 1) * source, output),
        }.get(coordinates, ((2 * differing + 1) * source - output, output))
        boundary = 0 if rounding in ("floor", "ceil") else over
        assert (twice % (2 * over) == boundary).all(), (source, output)
        ratio = max(source, output) / min(source, output)
        if coordinates != "align_corners" and ratio in (1, 2, 4, 8, 16, 32, 64):
            assert differing.size == 0


def test_a_conjugated_view(device):
    image = torch.view_as_complex(noise((2, 5, 6, 2), device=device))
    assert torch.equal(tvr.resize_nearest(image.conj(), 9), tvr.resize_nearest(image, 9).conj())
