"""`preprocess` on a canvas, with its channels, clips and `out`; and `letterbox`."""

import io
import itertools

import numpy as np
import pytest
import torch
from support.graphs import Call, needs_torchscript
from support.steps import Case, assert_same, assert_writes, on_canvas
from support.tensors import noise

import tvresize_torch as tvr

IMAGES = [noise((3, 20, 30), torch.uint8), noise((3, 17, 9), torch.uint8, seed=1)]


@pytest.mark.every_plan
@pytest.mark.parametrize("first", range(0, 400, 50))
def test_random_cases_equal_their_steps(device, first):
    for seed in range(first, first + 50):
        case = Case(seed, device)
        count, canvas = len(case.images), case.sides()
        sizes = [case.sides() for _ in range(count)]
        offsets = [
            [
                case.randint(-own - 1, side + 1) // case.choice([1, 4])
                for own, side in zip(size, canvas, strict=True)
            ]
            for size in sizes
        ]
        fill = case.choice([None, 114, [case.randrange(256) for _ in range(case.channels)]])
        memory_format = case.choice([torch.contiguous_format, torch.channels_last])
        keywords = {"canvas": canvas, "offsets": offsets, "fill": fill, **case.keywords}

        def ours(out, case=case, sizes=sizes, keywords=keywords, memory_format=memory_format):
            return tvr.preprocess(
                case.images, sizes, **keywords, memory_format=memory_format, out=out
            )

        assert_writes(ours, case, on_canvas(case.images, sizes, **keywords), device)


@pytest.mark.every_plan
@pytest.mark.parametrize("first", range(0, 100, 50))
def test_random_letterboxes_equal_their_steps(device, first):
    for seed in range(first, first + 50):
        case = Case(seed, device)
        bounds, enlarge, multiple = case.sides(), case.often(0.5), case.choice([None, 1, 8])
        align, keywords = case.choice(["center", "top-left"]), {**case.keywords, "fill": 114}
        sizes = []
        for i, image in enumerate(case.images):
            h, w = keywords["boxes"][i][2:] if "boxes" in keywords else image.shape[-2:]
            r = min(bounds[0] / h, bounds[1] / w, 1e9 if enlarge else 1)
            sizes.append((max(round(h * r), 1), max(round(w * r), 1)))
        canvas = np.array(bounds)
        if multiple:
            canvas = -(-np.max(sizes, 0) // multiple) * multiple
        offsets = (canvas - sizes) // 2 * (align == "center")
        batch, boxes = tvr.letterbox(
            case.images, bounds, align=align, enlarge=enlarge, multiple=multiple, **keywords
        )
        assert_same(
            batch, on_canvas(case.images, sizes, canvas.tolist(), offsets.tolist(), **keywords)
        )
        assert boxes.is_cpu
        assert_same(boxes, torch.from_numpy(np.hstack([offsets, sizes])))


def test_a_letterbox_rounds_ties_to_even_and_keeps_a_pixel():
    images = [torch.ones(1, 5, 8), torch.ones(1, 8, 7), torch.ones(1, 1, 100)]
    assert tvr.letterbox(images, 4)[1].tolist() == [[1, 0, 2, 4], [0, 0, 4, 4], [1, 0, 1, 4]]


def test_a_saved_letterbox_rounds_as_python_does():
    dynamic = [dict.fromkeys([0, 2, 3], torch.export.Dim.DYNAMIC)]
    call = Call(lambda image: tvr.letterbox(image, (24, 40), fill=114))
    file = io.BytesIO()
    torch.export.save(
        torch.export.export(call, (noise((2, 3, 30, 70)),), dynamic_shapes=dynamic), file
    )
    file.seek(0)
    loaded = torch.export.load(file).module()
    for h, w in itertools.product(range(2, 100), [16, 48, 80, 112, 176, 400]):
        r = min(24 / h, 40 / w)
        sides = [max(round(side * r), 1) for side in (h, w)]
        for function in (call, loaded):
            assert function(torch.zeros(3, 3, h, w))[1][:, 2:].tolist() == [sides] * 3


@needs_torchscript
@pytest.mark.parametrize(
    "call", [lambda x: tvr.letterbox(x, 4), lambda x: tvr.patchify(x, (4, 4), 2)]
)
def test_a_trace_cannot_hold_boxes_or_grids(call):
    with pytest.raises(RuntimeError, match="as constants; use torch"):
        torch.jit.trace(call, noise((2, 3, 8, 8)))


def test_tiles_are_one_image_at_negative_offsets(device):
    image, corners = IMAGES[0].to(device), [(0, 0), (0, -16), (-16, 0), (-16, -16)]
    tiles = tvr.preprocess([image] * 4, (32, 32), canvas=16, offsets=corners, dtype=torch.uint8)
    whole = tvr.resize(image, (32, 32))
    assert_same(tiles, whole.unfold(1, 16, 16).unfold(2, 16, 16).flatten(1, 2).transpose(0, 1))


def test_offsets_may_be_as_far_as_an_int32_goes(device):
    images = [image.to(device) for image in IMAGES]
    far = [(-(2**31), 2**31 - 1), (2**31 - 1, -(2**31))]
    batch = tvr.preprocess(images, 9, canvas=4, offsets=far, flip=[1, 1], fill=7, scale=False)
    assert_same(batch, torch.full((2, 3, 4, 4), 7.0))


def test_sizes_of_their_own_may_share_a_centre_crop():
    batch = tvr.preprocess(IMAGES, np.array([(9, 12), (8, 7)]), center_crop=6)
    for result, image, size in zip(batch, IMAGES, [(9, 12), (8, 7)], strict=True):
        assert_same(result, tvr.preprocess([image], size, center_crop=6)[0])


def test_without_scale_integers_round_toward_zero_and_saturate(device):
    values = torch.tensor([[-1.75, -0.5, 2.75, 300]], device=device)
    result = tvr.preprocess([values], (1, 4), dtype=torch.int8, scale=False)
    assert result.flatten().tolist() == [-1, 0, 2, 127]


def test_clips_keep_their_channels_innermost_if_asked():
    clips = noise((2, 4, 3, 8, 9), torch.uint8)
    result = tvr.preprocess(clips, (5, 6), memory_format=torch.channels_last)
    assert result.shape == (2, 4, 3, 5, 6)
    assert result.movedim(2, -1).is_contiguous()


@pytest.mark.parametrize("stacked", [False, True])
def test_expanded_clips_are_read_rightly(device, stacked):
    clips = noise((2, 1, 3, 8, 9), torch.uint8, device).expand(-1, 4, -1, -1, -1)
    result = tvr.preprocess(clips if stacked else list(clips), (5, 6), dtype=torch.uint8)
    assert_same(result, tvr.resize(clips.contiguous(), (5, 6)))


def test_out_counts_as_changed_and_may_be_negated():
    out = torch.zeros(2, 3, 4, 4, dtype=torch.complex64).conj().imag
    assert out.is_neg()
    version = out._version
    assert_same(tvr.preprocess(IMAGES, (4, 4), out=out), tvr.preprocess(IMAGES, (4, 4)))
    assert out._version > version


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"offsets": [(0, 0)] * 2}, ValueError, "offsets needs a canvas"),
        ({"fill": 0}, ValueError, "fill needs a canvas"),
        ({"canvas": 4, "center_crop": 4}, ValueError, "canvas excludes center_crop"),
        ({"canvas": (4, 0)}, ValueError, "canvas must be a positive"),
        ({"canvas": ()}, ValueError, "canvas must be a positive"),
        ({"canvas": 4.0}, TypeError, "canvas takes integers"),
        ({"canvas": 4, "offsets": [(0, 0)]}, ValueError, "offsets has 1 entries for 2"),
        ({"canvas": 4, "offsets": [(0, 0), (1,)]}, ValueError, "image 1: offsets needs"),
        ({"canvas": 4, "offsets": [(0, 0), (2**31, 0)]}, ValueError, "image 1: offsets must"),
        ({"canvas": 4, "fill": 256}, ValueError, "fill: 256 is not a value of .* uint8"),
        ({"canvas": 4, "fill": 0.5}, ValueError, "fill: 0.5 is not a value"),
        ({"canvas": 4, "fill": float("nan")}, ValueError, "fill: nan is not a value"),
        ({"canvas": 4, "fill": [1, 2]}, ValueError, "fill has 2 values"),
        ({"canvas": 4, "fill": "grey"}, TypeError, "fill must be a number"),
        ({"channels": (0, 1, 3)}, ValueError, "channels must hold indices of the 3"),
        ({"channels": (-1, 0, 1)}, ValueError, "channels must hold"),
        ({"channels": ()}, ValueError, "channels must hold"),
        ({"channels": 3}, TypeError, "channels takes an index for each"),
        ({"channels": (0, 1), "mean": [0, 0, 0]}, ValueError, "mean has 3 values"),
        ({"scale": 255}, TypeError, "scale must be True or False"),
        ({"scale": False, "lookup": torch.ones(256)}, ValueError, "lookup excludes"),
        ({"size": [(4, 4), (4, 5)]}, ValueError, "image 1: comes out as 4x5"),
        ({"size": [(4, 4), (0, 5)], "canvas": 4}, ValueError, "image 1: size must"),
        ({"size": [(4, 4)] * 2, "max_size": 9}, ValueError, "max_size does not apply"),
        ({"size": (4, 5)}, ValueError, r"out must have shape \[2, 3, 4, 5\], got \[2, 3, 4, 4\]"),
        ({"dtype": torch.float16}, ValueError, "out has dtype float32"),
        ({"device": "meta"}, ValueError, "out is on cpu"),
        ({"device": "gpu"}, ValueError, "device 'gpu'"),
        ({"device": "cuda:99"}, ValueError, "no such GPU"),
        ({"device": 1.0}, TypeError, "device must be"),
        ({"out": np.zeros((2, 3, 4, 4))}, TypeError, "out must be a tensor"),
        ({"out": torch.zeros(4).expand(2, 3, 4, 4)}, ValueError, "share memory"),
        ({"out": torch.zeros(2, 3, 4, 4, requires_grad=True)}, RuntimeError, "gradients"),
        ({"images": [IMAGES[0], IMAGES[1][None]]}, ValueError, "image 1: .* image 0 is a still"),
        ({"images": [IMAGES[0][None], IMAGES[1]]}, ValueError, "image 1: .* image 0 is a clip"),
        (
            {"images": [torch.ones(2, 3, 4, 4), torch.ones(1, 3, 4, 4)]},
            ValueError,
            "image 1: has 1 frames",
        ),
    ],
)
def test_a_bad_call_is_refused_and_writes_nothing(keywords, error, message):
    out = torch.full((2, 3, 4, 4), 77.0)
    with pytest.raises(error, match=message):
        tvr.preprocess(**{"images": IMAGES, "size": (4, 4), "out": out, **keywords})
    assert (out == 77).all()


def test_out_must_not_overlap_an_image():
    memory = noise((3, 3, 4, 4))
    with pytest.raises(ValueError, match="image 1: out overlaps"):
        tvr.preprocess([memory[0], memory[1]], (4, 4), out=memory[1:])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"align": "centre"}, "align must be"),
        ({"multiple": 0}, "multiple must be"),
        ({"size": (4, 4, 4)}, "size must be a positive side"),
        ({"images": [IMAGES[0], IMAGES[1][:, :0]]}, "image 1: needs a positive height"),
    ],
)
def test_a_bad_letterbox_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        tvr.letterbox(**{"images": IMAGES, "size": 4, **keywords})


@pytest.mark.gpu
@pytest.mark.parametrize("pinned", [False, True])
def test_a_cuda_graph_replays_it(pinned):
    images = [image.pin_memory() if pinned else image.cuda() for image in IMAGES]
    keywords = {"fill": 114, "channels": (2, 1, 0), "match": "pillow", "device": "cuda"}
    out = tvr.letterbox(images, 16, **keywords)[0]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tvr.letterbox(images, 16, **keywords, out=out)
    images[0].bitwise_not_()
    out.zero_()
    graph.replay()
    assert_same(out, tvr.letterbox(images, 16, **keywords)[0])
