"""The programs in examples/."""

import subprocess
import sys

import pytest
from PIL import Image
from support import ROOT

from examples import PHOTO, classify


def demo(*arguments):
    command = [sys.executable, "-m", "examples.demo", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_demo_saves_the_photo_and_prints_both_times(tmp_path):
    run = demo("--output", tmp_path / "small.png")
    assert run.returncode == 0, run.stderr
    assert "us, torchvision" in run.stdout
    with Image.open(tmp_path / "small.png") as saved:
        assert saved.size == (335, 224)


def test_the_demo_names_a_file_that_it_cannot_read(tmp_path):
    (tmp_path / "notes.jpg").write_text("not a photo")
    run = demo(tmp_path / "notes.jpg", "--output", tmp_path / "small.png")
    assert run.returncode == 2
    assert "notes.jpg" in run.stderr
    assert not (tmp_path / "small.png").exists()


def test_the_classifier_gets_the_logits_of_its_own_pipeline(tmp_path, monkeypatch, capsys):
    timm = pytest.importorskip("timm")
    untrained = timm.create_model("resnet18.a1_in1k")  # the same pipeline, with no download
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: untrained)
    with Image.open(PHOTO) as photo:
        photo.rotate(90, expand=True).save(tmp_path / "upright.jpg")
    monkeypatch.setattr(sys, "argv", ["classify", str(PHOTO), str(tmp_path / "upright.jpg")])
    classify.main()
    assert capsys.readouterr().out.endswith("equal those from PIL: True\n")


def test_the_unedited_model_is_timed_both_ways():
    command = [sys.executable, "-m", "examples.unedited", "--side", "96", "--steps", "1"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "ms, with enable()" in run.stdout and "interpolate" in run.stdout
