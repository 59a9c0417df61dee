"""The programs in examples/."""

import re
import subprocess
import sys

import pytest
import torch
from PIL import Image
from support import ROOT

from examples import PHOTO, classify, demo, detect, embed, imagenet_loader


def run_demo(*arguments):
    command = [sys.executable, "-m", "examples.demo", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_demo_finds_equal_batches_and_prints_both_rates():
    run = run_demo()
    assert run.returncode == 0, run.stderr
    assert re.findall(r"(\w+) +loader = .* images a second", run.stdout) == ["before", "after"]
    assert "The batches are equal" in run.stdout and "Not fused" not in run.stdout


def test_the_demo_stops_at_batches_that_differ(monkeypatch):
    monkeypatch.setattr(demo.tvr, "fuse", lambda loader, _: (batch + 1 for batch in loader))
    monkeypatch.setattr(sys, "argv", ["demo", str(PHOTO.parent)])
    with pytest.raises(SystemExit, match="The batches differ"):
        demo.main()


def test_the_demo_names_a_file_that_it_cannot_read(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(PHOTO.read_bytes()[:5000])
    run = run_demo(tmp_path)
    assert run.returncode == 2
    assert "cut.jpg" in run.stderr and "Traceback" not in run.stderr


def test_the_demo_refuses_a_folder_without_photos(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["demo", str(tmp_path)])
    with pytest.raises(SystemExit):
        demo.main()
    assert f"{tmp_path} is not a folder with JPEG files" in capsys.readouterr().err


def test_the_classifier_gets_the_logits_of_its_own_pipeline(tmp_path, monkeypatch, capsys):
    timm = pytest.importorskip("timm")
    untrained = timm.create_model("resnet18.a1_in1k")  # the same pipeline, with no download
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: untrained)
    with Image.open(PHOTO) as photo:
        photo.rotate(90, expand=True).save(tmp_path / "upright.jpg")
    monkeypatch.setattr(sys, "argv", ["classify", str(PHOTO), str(tmp_path / "upright.jpg")])
    classify.main()
    assert capsys.readouterr().out.endswith("equal those from PIL: True\n")


def test_a_folder_becomes_embeddings(tmp_path, monkeypatch):
    timm = pytest.importorskip("timm")
    untrained = timm.create_model("resnet18.a1_in1k", num_classes=0).eval()
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: untrained)
    (tmp_path / "notes.txt").write_text("not a photo")
    with Image.open(PHOTO) as photo:
        photo.save(tmp_path / "a.JPG")
        photo.rotate(90).save(tmp_path / "b.png")
    monkeypatch.setattr(sys, "argv", ["embed", str(tmp_path), "--output", str(tmp_path / "all.pt")])
    embed.main()
    saved = torch.load(tmp_path / "all.pt")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(untrained))
    batch = torch.stack([transform(Image.open(path)) for path in saved["paths"]])
    assert len(batch) == 2
    assert torch.equal(
        saved["embeddings"], untrained(batch.to(untrained.conv1.weight.device)).cpu()
    )


def test_training_starts_from_the_same_loss_with_the_fused_loader(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train", "--steps", "1", "--batch", "2", "--workers", "0"])
    imagenet_loader.main()
    before, after = re.findall(r"images a second; loss (\S+) at first", capsys.readouterr().out)
    assert before == after


def test_the_detector_gets_the_input_of_its_own_processor():
    transformers = pytest.importorskip("transformers")
    with Image.open(PHOTO) as photo:
        images = [photo.resize((600, 400)), photo.resize((400, 500))]
    theirs = transformers.DetrImageProcessorPil()(images, return_tensors="pt")
    pixels, mask = detect.model_input(images, "cpu")
    torch.testing.assert_close(pixels, theirs["pixel_values"])
    assert torch.equal(mask.long(), theirs["pixel_mask"])


def test_the_detector_prints_boxes(monkeypatch, capsys):
    transformers = pytest.importorskip("transformers")
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4)
    config = transformers.DetrConfig(
        backbone_config=backbone, encoder_layers=1, decoder_layers=1, num_queries=3
    )
    untrained = transformers.DetrForObjectDetection(config)
    monkeypatch.setattr(transformers.DetrForObjectDetection, "from_pretrained", lambda _: untrained)
    monkeypatch.setattr(sys, "argv", ["detect", str(PHOTO), "--threshold", "0"])
    detect.main()
    printed = capsys.readouterr().out
    assert printed.startswith("photo.jpg: 3 found") and printed.count("%) at [") == 3


def test_the_unedited_model_is_timed_both_ways():
    command = [sys.executable, "-m", "examples.unedited", "--side", "96", "--steps", "1"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "ms, with enable()" in run.stdout and "interpolate" in run.stdout
