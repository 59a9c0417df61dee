"""Tests that take `device` run on the CPU and on the GPU; those marked `gpu` only there.

Without a GPU they are skipped, unless TVRESIZE_REQUIRE_GPU=1 turns that into a failure.
"""

import os

import hypothesis
import pytest
import torch

from tvresize_torch import capi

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


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (
        capi.cuda_architectures() and torch.cuda.is_available()
    ):
        refuse = pytest.fail if os.environ.get("TVRESIZE_REQUIRE_GPU") == "1" else pytest.skip
        refuse("needs a GPU and a build with CUDA kernels")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)
