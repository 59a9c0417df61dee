"""A fused transform stands in for its original."""

import copy
import pickle

import pytest
import torch
from fusing import MEAN, STD, compare, photo, reasons
from support.graphs import Call, needs_torchscript
from support.tensors import noise
from torch import nn
from torch.utils.data import Subset
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import v2

import tvresize_torch as tvr
from tvresize_torch._fuse.calls import WATCHED

IMAGE = noise((3, 50, 60), torch.uint8)


def steps():
    floats = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    return [v2.Resize([20, 30]), v2.CenterCrop(16), *floats]


def test_it_is_a_module():
    assert compare(nn.Sequential(tvr.fuse(v2.Compose(steps()))), v2.Compose(steps()), IMAGE)


def test_attributes_are_the_originals_to_read_and_to_set():
    pipeline, preset = v1.Compose(steps()), models.ResNet50_Weights.DEFAULT.transforms()
    fused = tvr.fuse(pipeline)
    assert fused.transforms is pipeline.transforms and tvr.fuse(preset).mean == preset.mean
    fused.transforms = steps()[1:]
    assert len(pipeline.transforms) == 3 and compare(fused, pipeline, IMAGE)
    with pytest.raises(AttributeError, match="mean"):
        fused.mean  # noqa: B018


def test_it_hides_none_of_the_originals_public_attributes():
    pipeline = v1.Compose(steps())
    pipeline.fusion = pipeline.unfused = pipeline.additions = "the program's"
    fused = tvr.fuse(pipeline)
    assert fused.fusion == fused.unfused == fused.additions == "the program's"
    assert compare(fused, pipeline, IMAGE)


def test_a_models_state_and_mode_reach_the_original():
    def model(fuse):
        return nn.Sequential(fuse(nn.Sequential(*steps(), nn.Conv2d(3, 2, 1), nn.Dropout())))

    plain, ours = model(lambda x: x), model(tvr.fuse)
    ours.load_state_dict(plain.state_dict())
    assert list(ours.state_dict()) == list(plain.state_dict())
    assert compare(ours, plain, IMAGE) and compare(ours.eval(), plain.eval(), IMAGE)
    assert not ours[0].training and ours.double()[0][-2].weight.dtype == torch.float64
    assert len(ours[0]) == len(list(ours[0])) == 6


def test_a_function_has_a_mode_too():
    assert not tvr.fuse(torch.clone).eval().training


def test_a_plain_callables_own_switches_are_set():
    class Augment:
        training = train = True

        def __call__(self, image):
            return image + (self.training and self.train)

    for switch in (nn.Module.eval, lambda x: x.eval(), lambda x: setattr(x, "training", False)):
        fused = tvr.fuse(Augment())
        switch(fused)
        assert fused(0) == 0
    fused = tvr.fuse(Augment())
    fused.train = False
    assert fused(0) == 0


def test_a_shallow_copy_has_its_own_original():
    fused = tvr.fuse(v1.Compose(steps()))
    twin = copy.copy(fused)
    twin.transforms = []
    assert twin(IMAGE) is IMAGE and len(fused.transforms) == 4


def negated(module, inputs, result):
    return -result


def test_its_own_hooks_and_attributes_reach_batch_and_its_copies():
    pipeline = v1.Compose(steps())
    fused, expected = tvr.fuse(pipeline), -pipeline(IMAGE)
    fused.register_forward_hook(negated)
    fused.note = 7
    for one in (fused, copy.copy(fused), copy.deepcopy(fused), pickle.loads(pickle.dumps(fused))):
        assert torch.equal(one(IMAGE), expected) and torch.equal(one.batch([IMAGE])[0], expected)
        assert one.note == 7


def test_a_sequential_may_be_edited():
    fused = tvr.fuse(nn.Sequential(*steps(), nn.ReLU(), nn.ReLU()))
    del fused[-1]
    assert type(fused.pop(-1)) is nn.ReLU
    fused.append(nn.Conv2d(3, 2, 1))
    assert list(fused.state_dict()) == ["4.weight", "4.bias"]


def test_batch_takes_a_dataset():
    assert len(tvr.fuse(v2.Compose(steps())).batch(Subset([IMAGE] * 3, [0, 2]))) == 2


@pytest.mark.parametrize("last", [[], [torch.Tensor.detach_]])
def test_the_result_is_no_view(last):
    fused = tvr.fuse(v2.Compose([*steps(), *last]))
    assert fused(IMAGE).detach_().requires_grad_().is_leaf
    assert fused.batch([IMAGE]).detach_().is_contiguous()


def test_vmap_runs_the_original():
    pipeline, images = v2.Compose(steps()[1:]), torch.stack([IMAGE, ~IMAGE])
    fused = tvr.fuse(pipeline)
    assert not compare(torch.vmap(fused), torch.vmap(pipeline), images)
    assert reasons(fused) == {"Compose": WATCHED}


@pytest.mark.parametrize("container", [v2.Compose, lambda x: nn.Sequential(*x)])
def test_compile_and_export_run_the_original(container, fresh_compiler, device):
    pipeline = container(steps())
    fused, expected = tvr.fuse(pipeline, device), pipeline(IMAGE).to(device)
    compiled = torch.compile(nn.Sequential(fused), fullgraph=True, backend="eager")
    assert torch.equal(compiled(IMAGE), expected)
    assert torch.equal(torch.compile(fused, fullgraph=True, backend="eager")(IMAGE), expected)
    program = torch.export.export(Call(fused), (IMAGE,))
    assert torch.equal(program.module()(IMAGE), expected) and "tvresize" not in str(program.graph)


@pytest.mark.parametrize("place", [lambda fused: fused, nn.Sequential], ids=["root", "child"])
@pytest.mark.parametrize(
    "original",
    [nn.Sequential(nn.Conv2d(3, 2, 1), nn.ReLU()), nn.Conv2d(3, 2, 1), v1.Compose([torch.relu])],
)
def test_fx_traces_the_original(original, place):
    traced, image = torch.fx.symbolic_trace(place(tvr.fuse(original))), IMAGE - 99.0
    assert torch.equal(traced(image), original(image))


def test_the_meta_device_runs_the_original():
    fused = tvr.fuse(v2.Compose(steps()))
    assert fused(IMAGE.to("meta")).shape == fused.batch([IMAGE.to("meta")])[0].shape == (3, 16, 16)
    with torch.device("meta"):
        made_there = tvr.fuse(v2.Compose(steps()))
        assert made_there(torch.empty(3, 50, 60, dtype=torch.uint8)).is_meta
    assert compare(made_there, v2.Compose(steps()), IMAGE)


@needs_torchscript
def test_torchscript_gets_the_original():
    pipeline = nn.Sequential(v1.CenterCrop([16]), v1.ConvertImageDtype(torch.float32))
    assert torch.equal(torch.jit.script(tvr.fuse(pipeline))(IMAGE), pipeline(IMAGE))
    with pytest.raises(RuntimeError, match="would drop fuse's device"):
        torch.jit.script(tvr.fuse(pipeline, "cpu"))


def test_a_global_hook_sees_every_step():
    fused, seen = tvr.fuse(v2.Compose([v2.PILToTensor(), *steps()])), []
    with nn.modules.module.register_module_forward_hook(lambda step, *_: seen.append(type(step))):
        fused(photo(50, 60))
    assert seen[:5] == [type(step) for step in fused.transforms]
