"""What holds under any release. `make test-transformers` and `make test-pillow` try others."""

import pickle

import PIL
import pytest
from fusing import CROPPED, compare, photo, photos, reasons
from PIL import Image
from torchvision import models
from torchvision import transforms as v1

import tvresize_torch as tvr

IS_SIMD = ".post" in PIL.__version__


def test_a_preset_is_fused():
    preset = models.ResNet50_Weights.DEFAULT.transforms()
    fused = tvr.fuse(preset)
    assert all(compare(fused, preset, image) for image in photos(8))
    assert not fused.calls.passed


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic", "lanczos", "box", "hamming"])
def test_each_of_pillows_filters(mode):
    resize = v1.Resize((97, 61), v1.InterpolationMode(mode))
    for pipeline in [resize, v1.Compose([resize, v1.ToTensor()])]:
        fused = tvr.fuse(pipeline)
        for image in photos(4):
            compare(fused, pipeline, image)
            compare(fused, pipeline, image.convert("L"))
        is_known = not (IS_SIMD and mode in ("box", "hamming"))
        assert reasons(fused).get("Resize") == (
            None if is_known else f"no match gives this Pillow's {mode}"
        )


def test_preprocess_gives_the_installed_pillows_bytes():
    image, table = photo(300, 400), v1.PILToTensor()(Image.linear_gradient("L"))[0, :, 0]
    (ours,) = tvr.preprocess([image], (97, 61), lookup=table)
    assert ours.equal(v1.PILToTensor()(image.resize((61, 97), Image.BILINEAR)))


@pytest.mark.parametrize("name", ["CLIPImageProcessor", "CLIPImageProcessorPil"])
def test_a_processor_is_fused_if_it_has_a_back_end(name):
    transformers = pytest.importorskip("transformers")
    has_back_ends = tuple(map(int, transformers.__version__.split(".")[:2])) >= (5, 4)
    name = name if has_back_ends else name.replace("Pil", "Fast")
    processor = getattr(transformers, name)(**CROPPED)
    fused = pickle.loads(pickle.dumps(tvr.fuse(processor)))
    assert compare(fused, processor, list(photos(3)), return_tensors="pt") == has_back_ends
    reason = "it has neither of the back ends that transformers has had since 5.4"
    assert reasons(fused) == ({} if has_back_ends else {name: reason})
