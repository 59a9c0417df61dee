"""Tests that take `device` run on the CPU and on the GPU; those marked `gpu` only there.

Without a GPU they are skipped, unless TVRESIZE_REQUIRE_GPU=1 turns that into a failure.
"""

import contextlib
import os

import hypothesis
import pytest
import torch
import torch._functorch.config
import torch._inductor.config
from support.kernels import AS_LARGE, EMULATED, probe

import tvresize_torch as tvr
from tvresize_torch import _C, capi
from tvresize_torch._enable import compiled, pillow, plans

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a CUDA device and a build with CUDA kernels")
    config.addinivalue_line(
        "markers", "every_plan: on the GPU, also with the kernels for large jobs"
    )
    config.addinivalue_line("markers", "big(gigabytes): needs that much free GPU memory")
    config.addinivalue_line("markers", "slow: compiles or exports a graph")
    config.addinivalue_line("markers", "soak: takes minutes, and runs only if -m names it")


def pytest_collection_modifyitems(config, items):
    if "soak" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("soak")])
        items[:] = [item for item in items if not item.get_closest_marker("soak")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (
        capi.cuda_architectures() and torch.cuda.is_available()
    ):
        refuse = pytest.fail if os.environ.get("TVRESIZE_REQUIRE_GPU") == "1" else pytest.skip
        refuse("needs a GPU and a build with CUDA kernels")
    if big := item.get_closest_marker("big"):
        torch.cuda.empty_cache()
        if torch.cuda.mem_get_info()[0] < big.args[0] << 30:
            pytest.skip(f"needs {big.args[0]} GB of free GPU memory")


def pytest_generate_tests(metafunc):
    if "device" not in metafunc.fixturenames:
        return
    devices = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
    if metafunc.definition.get_closest_marker("every_plan"):
        devices.append(
            "cpu-large" if EMULATED else pytest.param("cuda-large", marks=pytest.mark.gpu)
        )
    metafunc.parametrize("device", devices, indirect=True)


@pytest.fixture
def device(request):
    name, _, large = request.param.partition("-")
    with probe(AS_LARGE) if large else contextlib.nullcontext():
        yield name


@pytest.fixture
def default_dtype():
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture
def fresh_compiler():
    """The caches on disk don't notice a change to our fakes or gradients."""
    torch.compiler.reset()
    with (
        torch._inductor.config.patch(fx_graph_cache=False),
        torch._functorch.config.patch(enable_autograd_cache=False),
    ):
        yield


@pytest.fixture
def any_size(monkeypatch):
    """`enable` finds no call too small, and none to have too many channels."""
    monkeypatch.setattr(plans, "remembered", {})
    monkeypatch.setattr(compiled, "LEAST_WORK", {False: 1, True: 1})
    monkeypatch.setattr(pillow, "LEAST_PIXELS", 1)
    monkeypatch.setattr(pillow, "LEAST_COLUMNS", 1)
    _C.allow_any_size(True)
    yield
    _C.allow_any_size(False)


@pytest.fixture(autouse=True)
def disabled_afterwards():
    yield
    tvr.disable()


@pytest.fixture
def restore_thread_count():
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


@pytest.fixture
def eight_threads(restore_thread_count):
    torch.set_num_threads(8)
