"""Exported graphs hold standard Resize nodes, and ONNX Runtime agrees with us on them."""

import pytest
import torch
from support import DATA
from support.graphs import Call
from support.tensors import FILTERS, interleave, noise
from torch.export import Dim

import tvresize_torch as tvr

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")

pytestmark = pytest.mark.slow

PLAIN_MODES = [("nearest", False), ("nearest-exact", False), *FILTERS[:4]]


def export(function, image, **options):
    table = tvr.onnx_translations()
    program = torch.onnx.export(
        Call(function).eval(), (image,), custom_translation_table=table, verbose=False, **options
    )
    onnx.checker.check_model(program.model_proto, full_check=True)
    assert {node.domain for node in program.model_proto.graph.node} == {""}
    return program.model_proto


def assert_agrees(model, function, image, atol=2e-5):
    """ONNX Runtime works out positions in float32, so an integer may round the other way."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    results = session.run(None, {session.get_inputs()[0].name: image.numpy()})
    for i, (result, expected) in enumerate(zip(results, function(image), strict=True)):
        result = torch.from_numpy(result)
        torch.testing.assert_close(result, expected, rtol=0, atol=atol, msg=f"{i}: {{}}".format)


def count_resizes(model):
    return sum(node.op_type == "Resize" for node in model.graph.node)


def test_a_float_resize_is_one_node():
    model = export(lambda image: tvr.resize(image, (7, 9)), noise((2, 3, 17, 23)))
    assert [node.op_type for node in model.graph.node] == ["Resize"]


def test_every_mode():
    def function(image):
        results = []
        for mode, antialias in PLAIN_MODES:
            for size in [(7, 9), (40, 31), (1, 50), (17, 5)]:
                results.append(tvr.resize(image, size, mode, antialias=antialias))
            for factor in [2, (0.75, 1.375), (1.03, 2.5)]:
                results.append(tvr.interpolate(image, None, factor, mode, antialias=antialias))
        for mode in ["bilinear", "bicubic"]:
            for size in [(7, 30), (1, 9)]:
                results.append(tvr.interpolate(image, size, mode=mode, align_corners=True))
        return results

    image = noise((2, 3, 17, 23))
    model = export(function, image)
    assert count_resizes(model) == len(function(image))
    assert_agrees(model, function, image)


def ranks_that_torch_has(volume):
    line, image = volume[:, :, 0, 0], volume[:, :, 0]
    return [
        tvr.interpolate(line, scale_factor=1.7, mode="linear"),
        tvr.interpolate(line, 5, mode="area"),
        tvr.interpolate(image, (3, 4), mode="area"),
        tvr.interpolate(volume, scale_factor=2),
        tvr.interpolate(volume, (7, 3, 11), mode="trilinear", align_corners=True),
        tvr.interpolate(volume, scale_factor=(1.2, 1.75, 0.7), mode="trilinear"),
    ]


@pytest.mark.parametrize("route", ["inference mode", "program"])
def test_other_ranks_and_area_need_no_table(route):
    volume = noise((2, 3, 4, 6, 9))
    model = Call(ranks_that_torch_has).eval()
    if route == "program":
        model = torch.export.export(model, (volume,))
        assert "resample" in model.graph_module.code
    with torch.inference_mode(route == "inference mode"):
        program = torch.onnx.export(model, (volume,), verbose=False)
    assert_agrees(program.model_proto, ranks_that_torch_has, volume)


def test_lines_and_volumes_that_torch_lacks():
    def function(volume):
        return [
            tvr.interpolate(volume[:, :, 0, 0], 4, mode="linear", antialias=True),
            tvr.interpolate(volume, (2, 9, 4), mode="trilinear", antialias=True),
            tvr.interpolate(volume, scale_factor=(1.125, 1.75, 0.75), mode="tricubic"),
            tvr.interpolate((volume * 99).long(), scale_factor=2),
            tvr.interpolate(volume, scale_factor=1.75, mode="trilinear"),
        ]

    dynamic = [dict.fromkeys([2, 3, 4], Dim.DYNAMIC)]
    model = export(function, noise((2, 3, 4, 6, 9)), dynamic_shapes=dynamic)
    for sides in [(4, 6, 9), (9, 5, 14)]:
        assert_agrees(model, function, noise((2, 3, *sides)))


def test_a_side_that_float32_would_round_up():
    def function(image):
        return [tvr.interpolate(image, scale_factor=(0.29, 1), mode="bilinear")]

    image = noise((1, 1, 100, 4))
    assert function(image)[0].shape[2] == 28
    assert_agrees(export(function, image), function, image, atol=1e-4)


def test_nearest_conventions():
    roundings = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
    coordinates = ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
    pairs = [(c, r) for c in coordinates for r in roundings]
    pairs += [("tf_half_pixel_for_nn", "floor"), ("tf_half_pixel_for_nn", "round_prefer_floor")]

    def function(image):
        return [
            tvr.resize_nearest(image, size, coordinates=c, rounding=r)
            for c, r in pairs
            for size in [(32, 9), (1, 36)]  # ties, at positions that float32 holds exactly
        ]

    image = noise((1, 2, 8, 18))
    assert_agrees(export(function, image), function, image, atol=0)


@pytest.mark.parametrize(("mode", "centre"), [("nearest", 0), ("nearest-exact", 1)])
def test_nearest_differs_only_on_boundaries(mode, centre):
    size, dynamic = 46, [{3: Dim.DYNAMIC}]
    model = export(
        lambda row: tvr.resize(row, (1, size), mode), noise((1, 1, 1, 9)), dynamic_shapes=dynamic
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for width in range(2, 300):
        row = torch.arange(float(width)).view(1, 1, 1, -1)
        theirs = torch.from_numpy(session.run(None, {"image": row.numpy()})[0])
        on_boundary = (2 * torch.arange(size) + centre) * width % (2 * size) == 0
        assert ((theirs - tvr.resize(row, (1, size), mode)).abs() <= on_boundary).all()


def test_ranks_and_layouts():
    def function(image):
        return [
            tvr.resize(image, (5, 7)),
            tvr.resize(image[0, 0], 6, "bicubic"),
            tvr.resize(image[0], (2, 5), layout="NHWC"),
            tvr.resize_nearest(image, (6, 18), layout="NCHW11c"),
            torch.ops.tvresize.resize(image, (5, 6), antialias=False),
        ]

    image = noise((2, 2, 3, 9, 11))
    assert_agrees(export(function, image), function, image)


@pytest.mark.parametrize(
    ("dtype", "atol"), [(torch.uint8, 1), (torch.int16, 1), (torch.float16, 2**-9)], ids=str
)
def test_filters_keep_the_dtype(dtype, atol):
    def function(image):
        return [tvr.resize(image, (7, 40), "bicubic")]

    image = noise((3, 17, 23), dtype)
    assert_agrees(export(function, image), function, image, atol)


def test_nearest_keeps_every_value():
    def function(mask):
        dtypes = [torch.int64, torch.int32, torch.int16, torch.uint8, torch.float64]
        masks = [mask > 0, *(mask.to(dtype) for dtype in dtypes)]
        return [tvr.resize(mask, (7, 40), "nearest") for mask in masks]

    mask = noise((2, 17, 23), torch.int64) >> 11
    assert_agrees(export(function, mask), function, mask, atol=0)


def test_dynamic_sides():
    def function(image):
        return [
            tvr.resize(image, (7, 9)),
            tvr.resize(image, 10, max_size=12),
            tvr.interpolate(image, scale_factor=1.5, mode="bicubic"),
            tvr.interpolate(tvr.interpolate(image, 4), image.shape[2:], mode="bilinear"),
            tvr.preprocess(image, 12, center_crop=8, mean=0.5),
            *tvr.letterbox(image, 16, fill=2),
        ]

    dynamic = [{0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC}]
    model = export(function, noise((2, 3, 17, 23)), dynamic_shapes=dynamic)
    for shape in [(2, 3, 17, 23), (3, 3, 31, 13)]:
        assert_agrees(model, function, noise(shape))


def test_batches():
    def function(image):
        images = [image, image[:, 2:, 5:]]
        steps = {"boxes": [(-2, 3, 12, 16), (1, 1, 9, 30)], "flip": [True, False]}
        statistics = {"mean": [0.5, 0.4, 0.3], "std": 0.25}
        return [
            *tvr.resize_batch(images, [(7, 9), (20, 11)], "bicubic"),
            *tvr.resize_batch([image.permute(1, 2, 0)], 8, layout="HWC"),
            tvr.preprocess(images, 10, center_crop=(12, 7), **steps, **statistics),
            tvr.preprocess(torch.stack([image, -image]), (6, 7), flip=[False, True]),
        ]

    image = noise((3, 17, 23))
    assert_agrees(export(function, image), function, image)


def test_canvases_and_patches():
    def function(image):
        images, clip = [image, image[:, 2:, 5:]], torch.stack([image, -image, 2 * image])
        placed = {"canvas": (8, 9), "offsets": [(-2, 3), (1, -1)], "flip": [True, False]}
        return [
            tvr.preprocess(images, [(7, 9), (20, 4)], **placed, mean=0.5, channels=(2, 0)),
            *tvr.letterbox(clip[None], 12, fill=[1, 2, 3], std=2, scale=False),
            *tvr.patchify(images, [(8, 4), (4, 12)], 2, merge=2, frames=2),
            *tvr.patchify([clip], (6, 9), 3, frames=2, order="HWC", pad_to=13),
        ]

    image = noise((3, 17, 23))
    assert_agrees(export(function, image), function, image)


def test_preprocess_scales_integers():
    def function(image):
        return [tvr.preprocess(image, (7, 9), layout="NHWC", dtype=torch.float16)]

    image = noise((2, 17, 23, 3), torch.uint8)
    assert_agrees(export(function, image), function, image, atol=1 / 255 + 2**-11)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: tvr.resize(x, 4, "lanczos"), "lanczos"),
        (lambda x: tvr.resize_nearest(x, 4, rounding="round"), "rounding 'round'"),
        (
            lambda x: tvr.resize_nearest(x, 4, coordinates="tf_half_pixel_for_nn", rounding="ceil"),
            "tf_half_pixel_for_nn",
        ),
        (
            lambda x: tvr.interpolate(x, 4, mode="bilinear", align_corners=True, antialias=True),
            "align_corners",
        ),
        (lambda x: tvr.resize(x, 4, "box"), "box"),
        (lambda x: tvr.interpolate(x.byte(), 4, mode="area"), "area"),
        (lambda x: tvr.resize(x, 4, "nearest", match="pillow"), "match"),
        (lambda x: tvr.resize_batch([x[0].byte()], 4, match="torchvision"), "match"),
        (lambda x: tvr.preprocess(x.byte(), 4, match="pillow-11.3"), "match"),
    ],
)
def test_what_onnx_lacks_is_named(function, words):
    with pytest.raises(torch.onnx.OnnxExporterError, match=f"Resize cannot express .*{words}"):
        export(function, noise((1, 3, 8, 8)))


@pytest.mark.parametrize("shape", [(256,), (3, 256)])
def test_a_lookup(shape):
    table, image = noise(shape), noise((2, 3, 8, 12), torch.uint8)

    def function(image):
        return [tvr.preprocess(image, 4, interpolation="nearest", center_crop=5, lookup=table)]

    assert_agrees(export(function, image), function, image, atol=0)


def test_a_side_that_float32_would_round_down():
    def function(image):
        cases = [(image, 1.05), (image[..., :100, :75], 0.53)]
        return [tvr.interpolate(x, scale_factor=factor, mode="bilinear") for x, factor in cases]

    image = noise((1, 1, 360, 250))
    assert [result.shape[2:] for result in function(image)] == [(378, 262), (53, 39)]
    assert_agrees(export(function, image), function, image, atol=3e-4)


def test_a_dynamic_side_that_keeps_its_size_is_copied():
    def function(image):
        return [tvr.interpolate(image, scale_factor=(1.03125, 2), mode="bilinear")]

    dynamic = [{2: Dim.DYNAMIC, 3: Dim.DYNAMIC}]
    model = export(function, noise((1, 1, 40, 9)), dynamic_shapes=dynamic)
    for height in (17, 40):
        assert_agrees(model, function, noise((1, 1, height, 5)))


def test_bicubic_resamples_a_kept_side_when_the_other_changes():
    def function(interpolate):
        factors = (37.1 / 37, 50.1 / 37)
        return lambda image: [interpolate(image, scale_factor=factors, mode="bicubic")]

    image = noise((1, 2, 37, 37))
    model = export(function(tvr.interpolate), image)
    assert_agrees(model, function(torch.nn.functional.interpolate), image, atol=1e-4)


def test_a_stored_program_of_volumes_needs_no_table():
    stored = torch.export.load(DATA / "format_2" / "programs" / "resample_nd.pt2")
    model = torch.onnx.export(stored, verbose=False).model_proto
    assert_agrees(model, lambda image: [stored.module()(image)], interleave(noise((2, 3, 8, 9))))
