"""Other people's models and transforms, unedited, with random weights."""

import subprocess
import sys

import pytest
import torch
from PIL import Image
from support import ROOT
from support.graphs import ours_in, recording
from support.tensors import noise
from torchvision import models

import tvresize_torch as tvr
from tvresize_torch._enable import compiled as in_graphs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_compiler")]


def deeplab():
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 8, stride=8))
    backbone = models._utils.IntermediateLayerGetter(backbone, {"0": "out"})
    model = models.segmentation.DeepLabV3(
        backbone, models.segmentation.deeplabv3.DeepLabHead(16, 5)
    )
    return model, lambda outputs: outputs["out"]


def mask_rcnn():
    backbone = torch.nn.Conv2d(3, 8, 8, stride=8)
    backbone.out_channels = 8
    model = models.detection.MaskRCNN(
        backbone,
        num_classes=3,
        min_size=80,
        rpn_anchor_generator=models.detection.rpn.AnchorGenerator([[32]], [[1.0]]),
        rpn_post_nms_top_n_test=3,
        box_detections_per_img=1,
    )
    return model, lambda outputs: [(each["boxes"], each["masks"]) for each in outputs]


def segformer():
    transformers = pytest.importorskip("transformers")
    config = transformers.SegformerConfig(
        num_encoder_blocks=2, depths=[1, 1], hidden_sizes=[8, 16], decoder_hidden_size=8
    )
    return transformers.SegformerForSemanticSegmentation(config), lambda outputs: outputs.logits


def dpt():
    transformers = pytest.importorskip("transformers")
    config = transformers.DPTConfig(
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        image_size=32,
        backbone_out_indices=[0, 1],
        neck_hidden_sizes=[8, 8],
        reassemble_factors=[2, 1],
        fusion_hidden_size=8,
        initializer_range=0.2,
    )
    return transformers.DPTForDepthEstimation(config), lambda outputs: outputs.predicted_depth


@pytest.mark.parametrize("make", [deeplab, mask_rcnn, segformer, dpt])
@torch.no_grad()
def test_models(make, device, any_size, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    # On a GPU, Inductor would keep these calls.
    monkeypatch.setattr(in_graphs, "FUSED_ON_A_GPU", frozenset())
    torch.manual_seed(0)
    model, select = make()
    model, images, graphs = model.eval().to(device), noise((1, 3, 64, 64), device=device), []
    expected = select(model(images))
    with tvr.enable() as calls:
        eager = select(model(images))
        assert calls.taken["interpolate"] > 0
        compiled = select(torch.compile(model, backend=recording(graphs))(images))
    assert ours_in(graphs) > 0
    for result in (eager, compiled):
        torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("deeplabv3_mobilenet_v3_large", {}),
        ("maskrcnn_resnet50_fpn", {"min_size": 256, "rpn_post_nms_top_n_test": 3}),
    ],
)
@torch.no_grad()
def test_whole_models_pass_the_thresholds(name, options):
    torch.manual_seed(0)
    model = models.get_model(name, weights_backbone=None, **options).eval()
    images = noise((1, 3, 200, 200)).sigmoid()
    expected = model(images)
    with tvr.enable() as calls:
        torch.testing.assert_close(model(images), expected, rtol=1e-3, atol=1e-3)
    assert calls.taken["interpolate"] > 0


def test_timms_evaluation_transform():
    transform = pytest.importorskip("timm.data").create_transform(224, interpolation="bicubic")
    with Image.open(ROOT / "examples" / "photo.jpg") as photo, tvr.enable() as calls:
        eager = transform(photo)
        compiled = torch.compile(transform, backend="aot_eager")(photo)
        assert calls.taken == {"pillow": 2}
        tvr.disable()
        assert torch.equal(eager, transform(photo)) and torch.equal(compiled, eager)


WITHOUT_US = """
import sys, torch
sys.modules["tvresize_torch"] = None
images, expected = torch.load("example.pt")
torch.testing.assert_close(torch.export.load("model.pt2").module()(images)["out"], expected)
"""


def test_an_exported_model_runs_without_our_package(any_size, tmp_path):
    model, images = deeplab()[0].eval(), noise((1, 3, 64, 64))
    torch.save((images, model(images)["out"].detach()), tmp_path / "example.pt")
    with tvr.enable():
        torch.export.save(torch.export.export(model, (images,)), tmp_path / "model.pt2")
    subprocess.run([sys.executable, "-c", WITHOUT_US], cwd=tmp_path, check=True)
