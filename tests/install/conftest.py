import os

import pytest

STEERING = ["TVRESIZE_CUDA", "TORCH_CUDA_ARCH_LIST", "CUDA_HOME", "CXX", "CXXFLAGS"]
OUTER_MAKE = ["MAKEFLAGS", "MAKELEVEL"]


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in STEERING + OUTER_MAKE:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write_script(tmp_path):
    def write(name, body):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    return write


@pytest.fixture
def set_gpus(write_script, monkeypatch):
    def install(*capabilities):
        listing = "".join(f"GPU {i}: card\\n" for i in range(len(capabilities)))
        answer = "".join(f"{each}\\n" for each in capabilities)
        body = f'case $1 in --list-gpus) printf "{listing}";; *) printf "{answer}";; esac'
        script = write_script("bin/nvidia-smi", body)
        monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)

    return install
